// What each chip has and can do. Code asks for a capability, never for the chip's name.
#pragma once

#include <array>
#include <string_view>

#include "q7/error.h"

namespace q7 {

// The same on both devices.
constexpr int kProcessors = 64;
constexpr int kQuadrants = 4;
constexpr int kProcessorsPerQuadrant = 16;
/// Four processors share a data memory; each owns one byte lane of its 32-bit words.
constexpr int kLanes = 4;
constexpr int kDataMemories = kProcessors / kLanes;
constexpr int kMemoriesPerQuadrant = kDataMemories / kQuadrants;
/// A kernel word holds one 3x3 kernel of 8-bit weights.
constexpr int kKernelWordBytes = 9;
/// Kernel memory is built of banks of this many words.
constexpr int kKernelBankWords = 1024;
constexpr int kMaxChannels = 1024;
constexpr int kMaxStreamingLayers = 8;

enum class LayerKind { passthrough, convolution, depthwise };

/// Faults that the vendor's generator blocks or works around.
struct Errata {
  bool padded_multipass_conv1d = false;
  bool pooled_multipass_passthrough = false;
  bool multipass_elementwise = false;
  bool elementwise_with_bias = false;
  bool multipass_read_gap = false;
  bool average_after_elementwise = false;
  bool unpadded_stream_end = false;
  bool streaming_passthrough = false;
  bool streaming_bias = false;
  bool flatten_bias = false;
};

/// How the geometry and stream registers describe a layer's scan.
enum class ScanStyle {
  padded_size,   ///< By the size of the padded frame; the hardware derives the addresses.
  address_steps  ///< By the last pool window and the address steps between windows.
};

struct RegisterMap;

struct Device {
  std::string_view name;
  int number = 0;  ///< The vendor's tools also call the device by this.

  int layers = 0;
  int max_side = 0;  ///< Rows or columns of a layer's input or output.
  int max_dilation = 0;
  int max_write_increment = 0;
  int data_memory_bytes = 0;             ///< In each of the 16 memories.
  int kernel_words = 0;                  ///< Per processor.
  int first_processor_kernel_words = 0;  ///< In the first processor of each quadrant.
  int bias_entries = 0;                  ///< Per quadrant.
  int line_buffer_words = 0;
  int flash_bytes = 0;
  int sram_bytes = 0;
  int cpu_mhz = 0;
  int accelerator_mhz = 0;  ///< At its fastest.
  /// Our fit to the vendor's published timings, on top of the MAX78000's cycle formulas.
  int pipeline_cycles_per_pixel = 0;

  bool binary_weights = false;
  bool depthwise = false;
  bool bypass = false;
  bool pool_dilation = false;
  bool jumps = false;
  bool read_gap = false;
  bool speed_ups = false;       ///< `calcx4` and `readahead`.
  bool register_clear = false;  ///< The TEST register can clear the layer registers.
  bool coupled_fifos = false;
  bool pll = false;
  ScanStyle scan_style = ScanStyle::padded_size;
  Errata errata;

  const RegisterMap* registers = nullptr;

  [[nodiscard]] constexpr int kernel_words_of(int processor) const {
    return processor % kProcessorsPerQuadrant == 0 ? first_processor_kernel_words : kernel_words;
  }
};

extern const Device kMax78000;
extern const Device kMax78002;
inline constexpr std::array kDevices{&kMax78000, &kMax78002};

/// By name in any case, or by number. Throws Error.
const Device& find_device(std::string_view name, const SourceLocation& where = {});

/// A processor handles one channel at a time, so more than 64 channels take several passes.
struct Passes {
  int count = 1;
  int processors = 0;
};

Passes passes_for(int channels);

}  // namespace q7
