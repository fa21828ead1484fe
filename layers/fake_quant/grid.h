// The grids that values and weights lie on, and the steps that forward and backward share.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "q7/layer.h"

namespace q7::fake_quant {

/// 8-bit data, seen as real numbers.
constexpr double kStepsPerUnit = 128;
/// The float stage scales a batch norm's result, so that most of it lies within -1..1.
constexpr float kNormGain = 0.25F;

inline double clip_to_range(double value) { return std::clamp(value, -1.0, 127 / kStepsPerUnit); }
inline double round_to_grid(double value) {
  return std::floor(value * kStepsPerUnit + 0.5) / kStepsPerUnit;
}

/// The float32 steps are part of the definition.
class WeightGrid {
 public:
  WeightGrid(int weight_bits, int shift)
      : half_range_(std::ldexp(1.0F, weight_bits - 1)), scale_(std::ldexp(half_range_, -shift)) {}

  [[nodiscard]] float nearest(float value) const {
    return std::clamp(rounded(value), -half_range_, half_range_ - 1);
  }
  [[nodiscard]] bool holds(float value) const { return nearest(value) == rounded(value); }

 private:
  [[nodiscard]] float rounded(float value) const { return std::floor(value * scale_ + 0.5F); }

  float half_range_;
  float scale_;
};

/// Where each output's window starts in the input, and its values from there, row by row.
struct PoolWindows {
  PoolWindows(const Pool& settings, const Shape& input);

  std::vector<int> starts;
  std::vector<int> offsets;
};

Tensor<double> pool_unrounded(const Pool& settings, const Tensor<double>& input);
Tensor<double> combine_unclipped(Elementwise operation, std::span<const Tensor<double>> operands);

}  // namespace q7::fake_quant
