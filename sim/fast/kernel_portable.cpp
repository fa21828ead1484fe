#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "fast/tile.h"

namespace q7::fast {
namespace {

/// The compiler's generic 128-bit vectors, which it maps to whatever the CPU has.
struct Portable {
  using Sums = std::uint32_t __attribute__((vector_size(16)));
  using Signed = std::int32_t __attribute__((vector_size(16)));
  using Bytes = std::int8_t __attribute__((vector_size(16)));
  using Halves = std::int16_t __attribute__((vector_size(16)));
  using UnsignedHalves = std::uint16_t __attribute__((vector_size(16)));

  static constexpr int kMaxVectors = 2;
  static constexpr int kTileSums = 8;
  static constexpr bool kUnsignedInput = false;
  static constexpr bool kNeedsChains = false;

  static Sums broadcast(const std::uint8_t* bytes) {
    std::uint32_t group = 0;
    std::memcpy(&group, bytes, sizeof group);
    return Sums{} + group;
  }

  /// A vector's four channels are one group.
  static Sums repeat(const std::uint8_t* bytes) { return broadcast(bytes); }
  static Sums in_channel_order(Sums sums) { return sums; }

  static Halves high_bytes(Sums groups) { return reinterpret_cast<Halves>(groups) >> 8; }
  static Halves low_bytes(Sums groups) { return high_bytes(groups << 8); }

  static Sums dot(Sums sums, Sums input, Sums weights) {
    // Two products add up to -32512 to 32768, which this offset makes an unsigned 16-bit number.
    constexpr std::uint16_t kOffset = 32512;
    const auto pairs = reinterpret_cast<Sums>(
        reinterpret_cast<UnsignedHalves>(low_bytes(input) * low_bytes(weights)) +
        reinterpret_cast<UnsignedHalves>(high_bytes(input) * high_bytes(weights)) + kOffset);
    return sums + (pairs & 0xffff) + (pairs >> 16) - 2 * kOffset;
  }

  static Bytes narrow(Signed a, Signed b, Signed c, Signed d, int shift) {
    const auto sums = std::bit_cast<std::array<std::int32_t, 16>>(std::array{a, b, c, d});
    std::array<std::int8_t, 16> bytes{};
    for (std::size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = static_cast<std::int8_t>(std::clamp(sums[i] >> shift, -128, 127));
    return std::bit_cast<Bytes>(bytes);
  }
};

}  // namespace

constinit const Kernel kPortableKernel = kernel_for<Portable>("portable");

}  // namespace q7::fast
