#include <arm_neon.h>

#include "fast/tile.h"

namespace q7::fast {
namespace {

struct NeonDot {
  using Sums = std::uint32_t __attribute__((vector_size(16)));
  using Signed = std::int32_t __attribute__((vector_size(16)));
  using Bytes = std::int8_t __attribute__((vector_size(16)));

  static constexpr int kMaxVectors = 4;
  static constexpr int kTileSums = 24;
  static constexpr bool kUnsignedInput = false;
  static constexpr bool kNeedsChains = false;

  /// Only the first group is loaded: the product takes it for every lane.
  static int8x8_t broadcast(const std::uint8_t* bytes) {
    return vld1_s8(reinterpret_cast<const std::int8_t*>(bytes));
  }

  /// A vector's four channels are one group.
  static int8x8_t repeat(const std::uint8_t* bytes) { return broadcast(bytes); }
  static Sums in_channel_order(Sums sums) { return sums; }

  static Sums dot(Sums sums, int8x8_t input, Sums weights) {
    return reinterpret_cast<Sums>(vdotq_lane_s32(reinterpret_cast<int32x4_t>(sums),
                                                 reinterpret_cast<int8x16_t>(weights), input, 0));
  }

  static Bytes narrow(Signed a, Signed b, Signed c, Signed d, int shift) {
    const auto words = [shift](Signed low, Signed high) {
      return vqmovn_high_s32(vqmovn_s32(reinterpret_cast<int32x4_t>(low >> shift)),
                             reinterpret_cast<int32x4_t>(high >> shift));
    };
    return reinterpret_cast<Bytes>(vqmovn_high_s16(vqmovn_s16(words(a, b)), words(c, d)));
  }
};

}  // namespace

constinit const Kernel kNeonDotKernel = kernel_for<NeonDot>("neon-dot");

}  // namespace q7::fast
