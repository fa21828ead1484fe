#include <algorithm>
#include <cmath>
#include <functional>

#include "affine/steps.h"

namespace q7::affine {

QuantizedTensor relu(QuantizedTensor input) {
  const Uniform grid(input);
  for (std::int32_t& value : input.values) value = std::max(value, grid.zero_point);
  return input;
}

QuantizedTensor add(const QuantizedTensor& left, const QuantizedTensor& right,
                    const Quantizer& output) {
  if (left.sizes != right.sizes)
    refuse_sizes(fmt::format("the operands are {} and", to_string(left.sizes)), right.sizes,
                 "operands need equal sizes");
  FloatTensor sum = dequantize(left);
  std::ranges::transform(sum.values, dequantize(right).values, sum.values.begin(), std::plus());
  return quantize(sum, output);
}

// Moving the zero point adds the scalar. Where it would leave the range, the scale grows instead.
QuantizedTensor add_scalar(QuantizedTensor input, double scalar) {
  const Uniform from(input);
  double& scale = input.quantizer.scales[0];
  const double moved = from.zero_point - std::nearbyint(scalar / scale);
  const double zero_point = saturate(moved, from.range);
  input.quantizer.zero_points[0] = zero_point;
  if (zero_point == moved) return input;

  const double lowest = from.range.lowest;
  const double highest = from.range.highest;
  scale = (moved < lowest ? highest - moved : moved - lowest) / (highest - lowest) * scale;
  const Uniform to(input.quantizer);
  const float factor = from.scale * (1 / to.scale);
  for (std::int32_t& value : input.values)
    value = to.level_at(static_cast<float>(value - moved) * factor);
  return input;
}

QuantizedTensor multiply_scalar(QuantizedTensor input, double scalar) {
  const Uniform grid(input);
  if (scalar == 0)
    return {input.sizes, std::vector<std::int32_t>(input.values.size()), {input.quantizer.type}};
  input.quantizer.scales[0] *= std::abs(scalar);
  require_valid(input.quantizer, input.sizes);
  if (scalar > 0) return input;
  const std::int32_t mirror = grid.range.lowest + grid.range.highest;
  input.quantizer.zero_points[0] = mirror - grid.zero_point;
  for (std::int32_t& value : input.values) value = mirror - value;
  return input;
}

QuantizedTensor batch_norm(const QuantizedTensor& input, const BatchNorm& norm,
                           const Quantizer& output) {
  const Uniform from(input);
  const Uniform to(output);
  for (const std::vector<float>* values : {&norm.mean, &norm.variance, &norm.scale, &norm.offset})
    if (input.sizes.size() < 2 || std::ssize(*values) != input.sizes[1])
      refuse_sizes("a batch norm's input is", input.sizes,
                   "give a mean, variance, scale and offset for each index of axis 1");

  const double output_scale = output.scales[0];
  const double scale_ratio = input.quantizer.scales[0] / output_scale;
  const ChannelIndex channel_at(input.sizes, 1);
  QuantizedTensor result{input.sizes, input.values, output};
  for (std::size_t i = 0; i < result.values.size(); ++i) {
    const std::size_t channel = channel_at(i);
    const float inverse = 1 / std::sqrt(norm.variance[channel] + static_cast<float>(norm.epsilon));
    const float gain = inverse * norm.scale[channel];
    const float offset = norm.offset[channel] - norm.mean[channel] * inverse * norm.scale[channel];
    const auto steps = static_cast<float>(std::int64_t{input.values[i]} - from.zero_point);
    result.values[i] = to.level_at(std::fma(static_cast<float>(gain * scale_ratio), steps,
                                            static_cast<float>(offset / output_scale)));
  }
  return result;
}

}  // namespace q7::affine
