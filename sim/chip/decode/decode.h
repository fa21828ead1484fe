// Turns a layer's registers into a plain description. Beyond this, nothing depends on the device.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "chip/decode/register_state.h"
#include "device/processor_map.h"
#include "timing/scan_shape.h"

namespace q7 {

/// Distances in the input, in words; in bytes if it is CHW.
struct ReadSteps {
  std::int64_t pixel = 0;
  std::int64_t line = 0;
  std::int64_t window = 0;      ///< To the next pool window.
  std::int64_t window_row = 0;  ///< To the next row of windows.
};

/// The kernel pointer counts in eighths of an 8-bit kernel.
struct KernelFetch {
  int first = 0;
  int count = 0;  ///< In each processor.
  int phase = 0;  ///< Bytes added to each address.
  int bits = 8;
  ProcessorMap enabled;
  bool binary = false;
  bool bypass = false;
  bool calcx4 = false;
};

struct DecodedLayer {
  int index = 0;
  LayerKind kind = LayerKind::passthrough;
  ScanShape scan;
  std::array<bool, kQuadrants> takes_part{};
  ProcessorMap processors;

  int read_pointer = 0;
  ReadSteps steps;
  Elementwise elementwise = Elementwise::add;
  int ring = 0;  ///< Its length in words; 0 if the input is a whole frame.

  KernelFetch kernels;
  /// The first entry in each quadrant that adds a bias.
  std::array<std::optional<int>, kQuadrants> biases;
  bool conv1d = false;
  bool broadcast = false;
  /// With the fast FIFO in all quadrants, each computes every fourth output alone.
  bool split_by_quadrant = false;
  int slots = 1;

  int shift = 0;
  Activation activation = Activation::none;
  bool wide = false;
  int pixel_distance = 0;  ///< Between the results of neighbouring output pixels, in words.

  [[nodiscard]] int words_per_result() const { return wide ? kLanes : 1; }
  /// The values that one step reads: each active processor's passes, side by side.
  [[nodiscard]] int channels() const { return processors.count() * scan.passes; }
  /// The active processors below this one in its own quadrant.
  [[nodiscard]] int rank_of(int processor) const;
  /// The kernel-memory bytes that it reads in each processor; with `calcx4`, in each bank.
  [[nodiscard]] std::int64_t first_kernel_byte() const;
  [[nodiscard]] std::int64_t kernel_bytes() const;
};

DecodedLayer decode_layer(const RegisterState& registers, int index, bool streaming);

}  // namespace q7
