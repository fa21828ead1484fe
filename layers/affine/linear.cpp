#include <algorithm>
#include <cmath>
#include <numeric>

#include "affine/products.h"

namespace q7::affine {
namespace {

/// PyTorch widens a dynamic range whose scale would be less.
constexpr float kLeastDynamicScale = 6.1e-5F;

Dimensions linear_output_sizes(Dimensions input, const Weights& weights) {
  const Dimensions& matrix = weights.weights.sizes;
  if (matrix.size() != 2 || input.empty() || input.back() != matrix[1])
    refuse_sizes("a linear layer's weights are", matrix,
                 "give outputs x inputs, to match the last axis of " + to_string(input));
  require_valid(weights, matrix[0]);
  input.back() = matrix[0];
  return input;
}

std::vector<std::int64_t> linear_sums(const QuantizedTensor& input, const Weights& weights,
                                      const Dimensions& output_sizes) {
  const std::vector<std::int32_t> values = centred(input);
  const std::vector<std::int32_t> matrix = centred(weights.weights);
  const std::size_t outputs = output_sizes.back();
  const std::size_t inputs = input.sizes.back();
  std::vector<std::int64_t> sums(checked_count(output_sizes));
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const std::span row = std::span(values).subspan(i / outputs * inputs, inputs);
    sums[i] = std::inner_product(row.begin(), row.end(), matrix.data() + i % outputs * inputs,
                                 std::int64_t{0});
  }
  return sums;
}

/// The least and the largest value, with 0 between them.
std::pair<float, float> bounds_around_zero(const FloatTensor& input) {
  Observer observer({});
  observer.observe(input);
  if (observer.minimum().empty()) return {0, 0};
  return {std::min(observer.minimum()[0], 0.0F), std::max(observer.maximum()[0], 0.0F)};
}

}  // namespace

QuantizedTensor linear(const QuantizedTensor& input, const Weights& weights,
                       const Quantizer& output) {
  require_valid(input);
  const Dimensions sizes = linear_output_sizes(input.sizes, weights);
  return requantize(linear_sums(input, weights, sizes), sizes, static_cast<int>(sizes.size()) - 1,
                    input, weights, output);
}

Quantizer dynamic_quantizer(const FloatTensor& input, bool reduce_range) {
  const int highest = reduce_range ? 127 : 255;
  auto [low, high] = bounds_around_zero(input);
  double scale = (double{high} - low) / highest;
  if (static_cast<float>(scale) == 0 || std::isinf(1 / static_cast<float>(scale))) scale = 0.1;
  if (scale < kLeastDynamicScale) {
    const float widest = kLeastDynamicScale * static_cast<float>(highest);
    const float factor = kLeastDynamicScale / static_cast<float>(scale);
    const bool is_one_sided = low == 0 || high == 0;
    if (low != 0) low = is_one_sided ? -widest : low * factor;
    if (high != 0) high = is_one_sided ? widest : high * factor;
    scale = kLeastDynamicScale;
  }
  const bool from_low = std::abs(high / scale) - std::abs(low / scale) < highest;
  const double zero_point = std::nearbyint(from_low ? -low / scale : highest - high / scale);
  return {Type::quint8,
          {static_cast<float>(scale)},
          {static_cast<double>(saturate(zero_point, {0, highest}))}};
}

FloatTensor dynamic_linear(const FloatTensor& input, const Weights& weights, bool reduce_range) {
  QuantizedTensor levels{.sizes = input.sizes, .quantizer = dynamic_quantizer(input, reduce_range)};
  const Uniform grid(levels.quantizer);
  // Unlike `quantize`, this adds the zero point before rounding.
  for (const float value : input.values)
    levels.values.push_back(saturate(
        std::nearbyint(std::fma(value, 1 / grid.scale, static_cast<float>(grid.zero_point))),
        grid.range));

  FloatTensor output{.sizes = linear_output_sizes(input.sizes, weights)};
  for (const std::int64_t sum : linear_sums(levels, weights, output.sizes)) {
    const std::size_t channel = output.values.size() % output.sizes.back();
    output.values.push_back(std::fma(static_cast<float>(sum),
                                     product_scale(grid.scale, weights, channel),
                                     weights.bias.empty() ? 0 : weights.bias[channel]));
  }
  return output;
}

}  // namespace q7::affine
