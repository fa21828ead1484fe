#include <algorithm>
#include <array>
#include <bit>

#include "core/arithmetic.h"
#include "fast/tile.h"

namespace q7::fast {
namespace {

struct Portable {
  /// Unsigned, because a partial sum may wrap around on its way to the right result.
  using Sums = std::array<std::uint32_t, kBlockChannels>;
  using Weights = const std::int8_t*;

  static Weights load(const std::int8_t* packed) { return packed; }

  static Sums load_sums(const std::int32_t* values) {
    Sums sums{};
    std::copy_n(values, sums.size(), sums.begin());
    return sums;
  }

  static void store_sums(const Sums& sums, std::int32_t* output) {
    std::ranges::copy(sums, output);
  }

  static void accumulate(Sums& sums, std::int32_t group, Weights weights) {
    const auto bytes = std::bit_cast<std::array<std::uint8_t, kGroupBytes>>(group);
    for (std::uint32_t& sum : sums) {
      sum += bytes[0] * weights[0] + bytes[1] * weights[1] + bytes[2] * weights[2] +
             bytes[3] * weights[3];
      weights += kGroupBytes;
    }
  }

  static void store(const Sums& sums, const OutputStage& stage, std::int8_t* output) {
    for (const std::uint32_t sum : sums) {
      const int value = clip8(scale<Portable>(static_cast<std::int32_t>(sum), stage));
      *output++ = static_cast<std::int8_t>(std::max<int>(value, stage.lowest));
    }
  }
};

}  // namespace

void run_panel_portable(const Panel& panel) { run_tiles<Portable, 1, 2>(panel); }

}  // namespace q7::fast
