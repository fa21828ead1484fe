#include <algorithm>
#include <cmath>

#include "affine/steps.h"

namespace q7::affine {
namespace {

/// Rounded, but not yet limited. Only PyTorch's fake quantization fuses a float zero point.
std::vector<float> unclipped_levels(const FloatTensor& input, const Quantizer& quantizer,
                                    bool fused) {
  require_valid(input);
  require_valid(quantizer, input.sizes);
  const ChannelIndex channel_at(input.sizes, quantizer.axis);
  std::vector<float> levels(input.values.size());
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const float value = input.values[i];
    const float inverse = 1 / static_cast<float>(quantizer.scales[channel_at(i)]);
    const auto zero_point = static_cast<float>(quantizer.zero_points[channel_at(i)]);
    if (quantizer.float_zero_points) {
      levels[i] = std::nearbyint(fused ? std::fma(value, inverse, zero_point)
                                       : value * inverse + zero_point);
    } else {
      levels[i] = std::nearbyint(value * inverse) + zero_point;
    }
  }
  return levels;
}

/// A quantizer's type does not limit fake quantization, nor its zero points.
std::vector<float> fake_levels(const FloatTensor& input, Quantizer quantizer, Range levels) {
  if (levels.lowest > levels.highest)
    refuse({}, fmt::format("the levels run from {} to {}", levels.lowest, levels.highest),
           "give the lowest first");
  quantizer.type = Type::qint32;
  return unclipped_levels(input, quantizer, true);
}

}  // namespace

QuantizedTensor quantize(const FloatTensor& input, const Quantizer& quantizer) {
  QuantizedTensor output{.sizes = input.sizes, .quantizer = quantizer};
  const Range range = range_of(quantizer.type);
  for (const float level : unclipped_levels(input, quantizer, false))
    output.values.push_back(saturate(level, range));
  return output;
}

FloatTensor dequantize(const QuantizedTensor& input) {
  require_valid(input);
  const Quantizer& quantizer = input.quantizer;
  const ChannelIndex channel_at(input.sizes, quantizer.axis);
  const bool in_double = quantizer.axis && !quantizer.float_zero_points;
  FloatTensor output{input.sizes, std::vector<float>(input.values.size())};
  for (std::size_t i = 0; i < input.values.size(); ++i) {
    const double scale = quantizer.scales[channel_at(i)];
    const double steps = input.values[i] - quantizer.zero_points[channel_at(i)];
    output.values[i] = in_double ? static_cast<float>(steps * scale)
                                 : static_cast<float>(steps) * static_cast<float>(scale);
  }
  return output;
}

FloatTensor fake_quantize(const FloatTensor& input, const Quantizer& quantizer, Range levels) {
  FloatTensor output{input.sizes, fake_levels(input, quantizer, levels)};
  const ChannelIndex channel_at(input.sizes, quantizer.axis);
  for (std::size_t i = 0; i < output.values.size(); ++i) {
    const auto scale = static_cast<float>(quantizer.scales[channel_at(i)]);
    const double steps = saturate(output.values[i], levels) - quantizer.zero_points[channel_at(i)];
    output.values[i] = quantizer.float_zero_points ? static_cast<float>(steps * scale)
                                                   : static_cast<float>(steps) * scale;
  }
  return output;
}

FloatTensor fake_quantize_backward(const FloatTensor& input, const Quantizer& quantizer,
                                   Range levels, const FloatTensor& output_gradient) {
  require_valid(output_gradient);
  if (output_gradient.sizes != input.sizes)
    refuse_sizes("the gradient is", output_gradient.sizes,
                 "give it the input's sizes, " + to_string(input.sizes));
  const std::vector<float> unclipped = fake_levels(input, quantizer, levels);
  FloatTensor gradient = output_gradient;
  for (std::size_t i = 0; i < unclipped.size(); ++i)
    if (saturate(unclipped[i], levels) != double{unclipped[i]}) gradient.values[i] = 0;
  return gradient;
}

}  // namespace q7::affine
