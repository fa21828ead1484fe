#include "fake_quant/fake_quant_engine.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "fake_quant/grid.h"

namespace q7 {

double output_scale(const Layer& layer) {
  return layer.conv ? fake_quant::output_scale(*layer.conv, layer.parameters->weight_bits)
                    : fake_quant::kStepsPerUnit;
}

Tensor<double> FakeQuantEngine::compute(const Layer& layer) const {
  std::vector<Tensor<double>> operands = tensors_.operands(layer.input);
  const auto combine = [&] {
    if (operands.size() > 1) operands = {fake_quant::combine(layer.elementwise, operands)};
  };
  if (!layer.pool_first) combine();
  if (layer.pools())
    for (Tensor<double>& operand : operands) operand = fake_quant::pool(layer.pool, operand);
  combine();
  if (!layer.conv) return operands[0];

  const Tensor<double> input = layer.flatten ? operands[0].flattened() : std::move(operands[0]);
  const auto trained = parameters_.find(layer.id.number);
  if (trained != parameters_.end())
    return fake_quant::convolve(*layer.conv, trained->second, input);
  return fake_quant::convolve_quantized(*layer.conv, *layer.parameters, input);
}

void FakeQuantEngine::forward(Tensor<double> input) {
  tensors_[kNetworkInput] = std::move(input);
  for (const int number : network_.order)
    tensors_.store(network_.layers[number], compute(network_.layers[number]));
}

void FakeQuantEngine::run(std::span<const std::int8_t> input) {
  forward(fake_quant::to_real({network_.input, {input.begin(), input.end()}}));
}

void FakeQuantEngine::read(int layer, std::span<std::int32_t> output) const {
  const Layer& source = network_.layers[layer];
  const double scale = output_scale(source);
  std::ranges::transform(tensors_[layer].values(), output.begin(), [&](double value) {
    const double steps = value * scale;
    if (steps != std::floor(steps))
      throw std::logic_error(source.id.label() + ": a fake-quant output is off its grid");
    return static_cast<std::int32_t>(steps);
  });
}

std::unique_ptr<Engine> FakeQuantEngine::spawn() const {
  return std::make_unique<FakeQuantEngine>(network_, parameters_);
}

}  // namespace q7
