#include "calibrate/source_engine.h"

#include <algorithm>
#include <cmath>

#include "fake_quant/grid.h"

namespace q7::calibration {

double magnitude_of(std::span<const double> values) {
  double magnitude = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) return HUGE_VAL;
    magnitude = std::max({magnitude, value, value * (-127.0 / 128)});
  }
  return magnitude;
}

SourceEngine::SourceEngine(const SourceModel& model)
    : model_(model),
      tensors_(model.network),
      sums_(model.layers.size()),
      combined_(model.layers.size()) {
  for (const Layer& layer : model.network.layers)
    if (layer.conv)
      correlations_.try_emplace(layer.id.number, *layer.conv,
                                layer.flatten ? Shape{layer.conv->in_channels} : layer.pooled,
                                model.layers[layer.id.number].parameters.weights);
}

void SourceEngine::run(std::span<const float> input) {
  tensors_[kNetworkInput] = {model_.network.input, {input.begin(), input.end()}};
  for (const int number : model_.network.order) {
    const Layer& layer = model_.network.layers[number];
    Tensor<double> values = pool_and_combine(layer);
    if (layer.flatten) values = values.flattened();
    tensors_[number] = layer.conv ? convolve(layer, *layer.conv, values) : std::move(values);
  }
}

Tensor<double> SourceEngine::pool_and_combine(const Layer& layer) {
  std::vector<Tensor<double>> operands = tensors_.operands(layer.input);
  const auto combine = [&] {
    if (operands.size() == 1) return;
    operands = {fake_quant::combine_unclipped(layer.elementwise, operands)};
    combined_[layer.id.number] = magnitude_of(operands[0].values());
  };
  if (!layer.pool_first) combine();
  if (layer.pools())
    for (Tensor<double>& operand : operands)
      operand = fake_quant::pool_unrounded(layer.pool, operand);
  combine();
  return std::move(operands[0]);
}

Tensor<double> SourceEngine::convolve(const Layer& layer, const Convolution& conv,
                                      const Tensor<double>& input) {
  const int number = layer.id.number;
  Tensor<double> values = correlations_.at(number).forward(input);
  const std::vector<float>& bias = model_.layers[number].parameters.bias;
  const std::int64_t pixels = layer.output.pixels();
  for (int channel = 0; channel < std::ssize(bias); ++channel)
    for (double& value : values.values().subspan(channel * pixels, pixels)) value += bias[channel];
  sums_[number] = values;
  for (double& value : values.values()) value = activated(value, conv.activation);
  return values;
}

}  // namespace q7::calibration
