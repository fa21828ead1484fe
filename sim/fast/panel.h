// The one job of a vector kernel. Every operator is reduced to it: for each pixel of a list, the
// dot products of a few blocks of output channels with bytes found at fixed offsets in a frame.
//
// Files built for a particular instruction set include this header. It therefore defines no
// function: the linker could pick their copy for a CPU that cannot run it.
#pragma once

#include <cstdint>

namespace q7::fast {

/// Output channels come in blocks: one 512-bit vector of sums.
constexpr int kBlockChannels = 16;
/// Input bytes come in groups: what one lane of a dot-product instruction takes.
constexpr int kGroupBytes = 4;
constexpr int kBlockBytes = kBlockChannels * kGroupBytes;

struct PixelOffsets {
  std::int32_t source;  ///< In bytes, into the frame.
  std::int32_t target;  ///< In values, into the output.
};

/// Takes a sum, which already holds the half that rounds it, to its output.
struct OutputStage {
  bool wide;
  int right_shift;
  int left_shift;
  bool absolute;
  std::int8_t lowest;  ///< 0 for ReLU.
};

struct Panel {
  const std::uint8_t* frame;
  const PixelOffsets* pixels;
  int pixel_count;
  const std::int32_t* group_offsets;
  int group_count;
  int blocks;
  const std::int8_t* weights;        ///< [group][block][channel][byte], aligned to a block.
  const std::int32_t* initial_sums;  ///< [block][channel]
  /// No two neighbouring products of a group can sum to more than 16 bits hold.
  bool pairs_fit_16_bits;
  OutputStage stage;
  void* output;  ///< Of the first channel; int8, or int32 if wide.
};

void run_panel_portable(const Panel& panel);
void run_panel_avx2(const Panel& panel);
void run_panel_avx512_vnni(const Panel& panel);

}  // namespace q7::fast
