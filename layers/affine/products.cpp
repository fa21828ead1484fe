#include "affine/products.h"

#include <cmath>

namespace q7::affine {

std::vector<std::int32_t> centred(const QuantizedTensor& tensor) {
  if (tensor.quantizer.type == Type::qint32 || tensor.quantizer.float_zero_points)
    refuse({}, "the input of a convolution or linear layer is qint32, or has float zero points",
           "quantize it to quint8, with one zero point");
  const ChannelIndex channel_at(tensor.sizes, tensor.quantizer.axis);
  std::vector<std::int32_t> values = tensor.values;
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] -= static_cast<std::int32_t>(tensor.quantizer.zero_points[channel_at(i)]);
  return values;
}

void require_valid(const Weights& weights, std::int64_t outputs) {
  require_valid(weights.weights);
  const Quantizer& quantizer = weights.weights.quantizer;
  if (quantizer.type != Type::qint8 || quantizer.float_zero_points ||
      quantizer.axis.value_or(0) != 0)
    refuse({}, "the weights are not quantized as an operator takes them",
           "use qint8 with whole zero points, per tensor or along axis 0");
  if (!weights.bias.empty() && std::ssize(weights.bias) != outputs)
    refuse({}, fmt::format("the bias has {} values for {} outputs", weights.bias.size(), outputs),
           "give one for each output channel, or none");
}

float product_scale(float input_scale, const Weights& weights, std::size_t channel) {
  const Quantizer& quantizer = weights.weights.quantizer;
  return input_scale * static_cast<float>(quantizer.scales[quantizer.axis ? channel : 0]);
}

QuantizedTensor requantize(std::span<const std::int64_t> sums, Dimensions sizes, int channel_axis,
                           const QuantizedTensor& input, const Weights& weights,
                           const Quantizer& output) {
  const Uniform from(input.quantizer);
  const Uniform to(output);
  const ChannelIndex channel_at(sizes, channel_axis);
  QuantizedTensor result{std::move(sizes), std::vector<std::int32_t>(sums.size()), output};
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const float step = product_scale(from.scale, weights, channel_at(i));
    auto sum = static_cast<float>(sums[i]);
    if (!weights.bias.empty()) {
      const float bias = weights.bias[channel_at(i)];
      sum = weights.weights.quantizer.axis ? sum + bias / step : std::fma(bias, 1 / step, sum);
    }
    result.values[i] = to.level_at(sum * (step / to.scale));
  }
  return result;
}

}  // namespace q7::affine
