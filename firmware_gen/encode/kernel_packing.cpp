#include "encode/kernel_packing.h"

#include <algorithm>

#include "core/math.h"

namespace q7 {
namespace {

constexpr int kWordBits = 8 * kKernelWordBytes;

/// A processor's kernels are ordered by output, then by input pass. Narrow ones are bundled: each
/// byte holds the same tap of several.
struct Geometry {
  explicit Geometry(const HardwareLayer& hw)
      : depthwise(hw.kind == LayerKind::depthwise),
        taps(hw.kernel.area()),
        bundle(8 / hw.weight_bits),
        outputs(depthwise ? 1 : hw.out_channels()),
        per_output(hw.in_passes.count * hw.flattened_pixels()),
        dummy_outputs(depthwise ? 0 : hw.place.outputs.lowest() % kLanes) {}

  bool depthwise;
  int taps;
  int bundle;
  int outputs;
  int per_output;
  int dummy_outputs;  ///< In the lanes below the first output processor.
};

/// With `calcx4` the outputs are dealt out to four banks, which lie one after another here.
std::vector<int> stored_slots(const HardwareLayer& hw) {
  if (hw.kind == LayerKind::depthwise) return {0};
  std::vector<int> slots = hw.output_slots();
  if (hw.place.calcx4)
    for (int& slot : slots) slot = slot % 4 * (hw.out_channels() / 4) + slot / 4;
  return slots;
}

void mark_loaded(std::vector<bool>& loaded, int first_byte, int bytes) {
  if (bytes == 0) return;
  const int end = ceil_div(first_byte + bytes, kKernelWordBytes);
  if (std::ssize(loaded) < end) loaded.resize(end);
  std::fill(loaded.begin() + first_byte / kKernelWordBytes, loaded.begin() + end, true);
}

/// The padding that the vendor's generator loads along with the kernels. It has no effect on any
/// result, but it takes room and so decides the addresses of later layers.
class Padding {
 public:
  Padding(const HardwareLayer& hw, int rank, std::vector<bool>& loaded)
      : hw_(hw), geometry_(hw), rank_(rank), loaded_(loaded) {}

  /// Returns the words from the layer's start to this processor's end.
  int mark(int reserved_words) {
    const int lead_in =
        geometry_.dummy_outputs * (hw_.layer->flatten ? 1 : geometry_.taps * hw_.in_passes.count);
    cursor_ = round_down(lead_in, kKernelWordBytes);
    advance(lead_in % kKernelWordBytes / geometry_.bundle);
    if (geometry_.depthwise) {
      bundle_of_outputs(0);
    } else {
      for (int pass = 0; pass < hw_.out_passes.count; ++pass) output_pass(pass);
    }
    const int tail_end = (reserved_words + geometry_.dummy_outputs) * kKernelWordBytes;
    advance(std::max(tail_end - cursor_, 0));
    return ceil_div(cursor_, kKernelWordBytes);
  }

 private:
  void advance(int bytes) {
    mark_loaded(loaded_, cursor_, bytes);
    cursor_ += bytes;
  }

  void output_pass(int pass) {
    const int bundle = geometry_.bundle;
    const int steps = ceil_div(hw_.out_passes.processors, hw_.layer->flatten ? 1 : bundle);
    const ProcessorMap map = hw_.place.outputs;
    int processor = map.lowest();
    for (int step = 0; step < steps; ++step, processor += bundle) {
      for (; processor < map.highest() && (map.bits >> processor & ((1U << bundle) - 1)) == 0;
           processor += bundle)
        cursor_ = round_down(cursor_, kKernelWordBytes) + kKernelWordBytes;
      bundle_of_outputs((pass * steps + step) * bundle);
    }
  }

  void bundle_of_outputs(int first) {
    const int real = std::clamp(geometry_.outputs - first, 0, geometry_.bundle);
    if (hw_.layer->flatten) {
      advance(real == 0 ? 1 / geometry_.bundle
                        : ceil_div(real * geometry_.per_output, geometry_.bundle));
      return;
    }
    for (int pass = 0; pass < hw_.in_passes.count; ++pass) {
      const bool idle = real == 0 || pass * hw_.in_passes.processors + rank_ >= hw_.in_channels();
      advance(idle ? geometry_.taps / geometry_.bundle : geometry_.taps);
    }
  }

  const HardwareLayer& hw_;
  Geometry geometry_;
  int rank_;
  std::vector<bool>& loaded_;
  int cursor_ = 0;
};

int stored_bits(int weight, const HardwareLayer& hw) {
  if (hw.layer->binary_weights) return weight < 0 ? 1 : 0;
  return weight & ((1 << hw.weight_bits) - 1);
}

/// The last tap comes first. A processor that idles in the last pass gets kernels of zeros.
void store_weights(const HardwareLayer& hw, int rank, const std::vector<int>& slots,
                   PackedKernels::Processor& processor) {
  const Geometry geometry(hw);
  const int pixels = hw.flattened_pixels();
  for (int output = 0; output < geometry.outputs; ++output) {
    for (int i = 0; i < geometry.per_output; ++i) {
      const int kernel = slots[output] * geometry.per_output + i;
      const int start = kernel / geometry.bundle * geometry.taps;
      mark_loaded(processor.loaded, start, geometry.taps);
      processor.bytes.resize(processor.loaded.size() * kKernelWordBytes);
      const int channel = i % hw.in_passes.count * hw.in_passes.processors + rank;
      if (channel >= hw.in_channels()) continue;
      const int source =
          ((output * hw.in_channels() + channel) * pixels + i / hw.in_passes.count) * geometry.taps;
      const int shift = kernel % geometry.bundle * hw.weight_bits;
      for (int tap = 0; tap < geometry.taps; ++tap) {
        std::uint8_t& byte = processor.bytes[start + geometry.taps - 1 - tap];
        byte = static_cast<std::uint8_t>(byte | stored_bits(hw.kernels[source + tap], hw) << shift);
      }
    }
  }
}

int kernel_count(const HardwareLayer& hw) {
  return hw.computed_outputs() * Geometry(hw).per_output;
}

int reserved_words(const HardwareLayer& hw) {
  const Geometry geometry(hw);
  const int stored = kernel_count(hw) - geometry.dummy_outputs * geometry.per_output;
  const int slack_bits = stored % geometry.bundle * geometry.taps * (geometry.bundle - 1);
  return ceil_div(stored * geometry.taps * hw.weight_bits + slack_bits, kWordBits);
}

}  // namespace

int kernel_footprint(const HardwareLayer& hw) {
  std::vector<bool> loaded;
  return Padding(hw, 0, loaded).mark(reserved_words(hw));
}

PackedKernels pack_kernels(const HardwareLayer& hw) {
  PackedKernels packed{.count = kernel_count(hw), .reserved_words = reserved_words(hw)};
  const std::vector<int> slots = stored_slots(hw);
  int length = packed.reserved_words;
  for (const int number : hw.place.inputs.members()) {
    const int rank = static_cast<int>(packed.processors.size());
    PackedKernels::Processor processor{.number = number};
    const int end = Padding(hw, rank, processor.loaded).mark(length);
    if (hw.layer->flatten) length = end;
    store_weights(hw, rank, slots, processor);
    packed.processors.push_back(std::move(processor));
  }
  return packed;
}

}  // namespace q7
