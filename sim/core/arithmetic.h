// The accelerator's number rules, shared by the integer engines.
#pragma once

#include <algorithm>
#include <cstdint>

#include "q7/layer.h"

namespace q7 {

/// A product of two Q7 numbers has seven fraction bits more than the output.
constexpr int kFractionBits = 7;
/// The bias joins the sum at the scale of a product, whatever the weight width.
constexpr int kBiasScale = 1 << kFractionBits;
constexpr int kMaxTotalShift = 15;

constexpr int clip8(std::int64_t value) {
  return static_cast<int>(std::clamp<std::int64_t>(value, -128, 127));
}

/// Ties go up: -2.5 becomes -2, unlike std::round. Needs bits >= 1.
constexpr std::int64_t round_shift(std::int64_t sum, int bits) {
  return (sum + (std::int64_t{1} << (bits - 1))) >> bits;
}
static_assert(round_shift(-5, 1) == -2);

/// Turns an accumulator into an 8-bit output. The activation sees the rounded, clipped value.
constexpr int requantize(std::int64_t sum, int total_shift, Activation activation) {
  const int bits = kFractionBits - total_shift;
  const int value = clip8(bits > 0 ? round_shift(sum, bits) : sum * (std::int64_t{1} << -bits));
  if (activation == Activation::relu) return std::max(value, 0);
  if (activation == Activation::abs) return clip8(value < 0 ? -value : value);
  return value;
}

/// The averaging unit works on the magnitude, so both of its modes are symmetric about zero.
constexpr int average(int sum, int count, bool round) {
  const int magnitude = sum < 0 ? -sum : sum;
  const int mean = round ? (2 * magnitude + count) / (2 * count) : magnitude / count;
  return sum < 0 ? -mean : mean;
}

/// Takes in one more operand. Clip once, after the last.
constexpr int combine_unclipped(Elementwise operation, int so_far, int operand) {
  switch (operation) {
    case Elementwise::add:
      return so_far + operand;
    case Elementwise::sub:
      return so_far - operand;
    case Elementwise::bit_or:
      return so_far | operand;
    case Elementwise::bit_xor:
      return so_far ^ operand;
  }
  return so_far;
}

}  // namespace q7
