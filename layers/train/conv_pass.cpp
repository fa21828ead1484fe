#include "train/conv_pass.h"

#include <algorithm>
#include <cmath>

#include "fake_quant/grid.h"

namespace q7::train {
namespace {

using fake_quant::kStepsPerUnit;

constexpr double kWideLimit = 1 << 15;

}  // namespace

ConvPass::ConvPass(Weights& weights, const Convolution& conv, const Shape& input, bool learning)
    : weights_(weights),
      conv_(conv),
      integers_(weights.quantized() ? fake_quant::quantize(weights.parameters)
                                    : QuantizedParameters{}),
      correlation_(conv, input, effective(weights.parameters.weights, integers_.weights)) {
  if (weights.batch_norm) batch_norm_.emplace(*weights.batch_norm, learning);
}

std::vector<float> ConvPass::effective(const std::vector<float>& values,
                                       const std::vector<std::int8_t>& integers) const {
  if (!weights_.quantized()) return values;
  const float step = std::ldexp(1.0F, 1 - integers_.weight_bits);
  std::vector<float> result(integers.begin(), integers.end());
  for (float& value : result) value *= step;
  return result;
}

Batch ConvPass::forward(Batch inputs) {
  inputs_ = std::move(inputs);
  const std::vector<float> bias = effective(weights_.parameters.bias, integers_.bias);
  Batch outputs;
  for (const Tensor<double>& input : inputs_) {
    Tensor<double>& sums = outputs.emplace_back(correlation_.forward(input));
    for (int channel = 0; channel < std::ssize(bias); ++channel)
      for (double& sum : plane(sums, channel)) sum += bias[channel];
  }
  if (batch_norm_) batch_norm_->forward(outputs);
  slopes_.resize(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) slopes_[i] = finish(outputs[i]);
  return outputs;
}

Tensor<double> ConvPass::finish(Tensor<double>& sums) const {
  Tensor<double> slopes(sums.shape());
  const bool rounds = weights_.quantized() && !conv_.wide;
  const double gain = rounds ? std::ldexp(1.0, integers_.output_shift) : 1;
  const double wide_limit = weights_.quantized() ? HUGE_VAL : kWideLimit;
  const double lowest = conv_.wide ? -wide_limit : -1;
  const double highest = conv_.wide ? wide_limit : 127 / kStepsPerUnit;
  // An activation's slope goes by the sign of the sum before rounding.
  const double at_zero = conv_.activation == Activation::none ? 1 : 0;
  const double below_zero = conv_.activation == Activation::abs ? -1 : at_zero;
  double* slope = slopes.values().data();
  for (double& sum : sums.values()) {
    const double sign = sum < 0 ? below_zero : 1;
    const double value = sign * (rounds ? fake_quant::round_to_grid(sum * gain) : sum);
    const double clipped = std::min(std::max(value, lowest), highest);
    *slope++ = (sum == 0 ? at_zero : sign) * (clipped == value ? gain : 0);
    sum = clipped;
  }
  return slopes;
}

Batch ConvPass::backward(Batch gradients, WeightGradients& sums) {
  for (std::size_t i = 0; i < gradients.size(); ++i)
    std::ranges::transform(gradients[i].values(), slopes_[i].values(),
                           gradients[i].values().begin(), std::multiplies());
  if (batch_norm_) batch_norm_->backward(gradients, sums);

  std::vector<double> bias(weights_.parameters.bias.size());
  for (int channel = 0; channel < std::ssize(bias); ++channel)
    bias[channel] = sum_of(gradients, channel);
  for (std::size_t i = 0; i < gradients.size(); ++i)
    gradients[i] = correlation_.backward(inputs_[i], gradients[i]);
  add_straight_through(weights_.parameters.weights, correlation_.weight_gradient(), sums.weights);
  add_straight_through(weights_.parameters.bias, bias, sums.bias);
  return gradients;
}

void ConvPass::add_straight_through(const std::vector<float>& values,
                                    const std::vector<double>& gradient,
                                    std::vector<double>& sum) const {
  const fake_quant::WeightGrid grid(integers_.weight_bits, integers_.output_shift);
  const double slope = std::ldexp(1.0, -integers_.output_shift);
  sum.resize(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    if (!weights_.quantized() || grid.holds(values[i])) sum[i] += slope * gradient[i];
}

}  // namespace q7::train
