#include "train/conv_pass.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fake_quant/grid.h"

namespace q7::train {
namespace {

using fake_quant::kStepsPerUnit;

/// The float stage divides a batch norm's result by 4, so that most of it lies within -1..1.
constexpr double kNormGain = 0.25;
constexpr double kNormMomentum = 0.1;
constexpr double kWideLimit = 1 << 15;

template <class AnyTensor>
auto plane(AnyTensor& tensor, int channel) {
  return tensor.values().subspan(channel * tensor.shape().pixels(), tensor.shape().pixels());
}

double sum_of(const Batch& batch, int channel) {
  double sum = 0;
  for (const Tensor<double>& sample : batch)
    sum += std::reduce(plane(sample, channel).begin(), plane(sample, channel).end());
  return sum;
}

double dot(const Batch& left, const Batch& right, int channel) {
  double sum = 0;
  for (std::size_t i = 0; i < left.size(); ++i)
    sum += std::transform_reduce(plane(left[i], channel).begin(), plane(left[i], channel).end(),
                                 plane(right[i], channel).begin(), 0.0);
  return sum;
}

double count_of(const Batch& batch) {
  return static_cast<double>(std::ssize(batch) * batch[0].shape().pixels());
}

void blend(float& running, double value) {
  running = static_cast<float>(running + kNormMomentum * (value - running));
}

}  // namespace

ConvPass::ConvPass(Weights& weights, const Convolution& conv, const Shape& input, bool learning)
    : weights_(weights),
      conv_(conv),
      learning_(learning),
      integers_(weights.quantized() ? fake_quant::quantize(weights.parameters)
                                    : QuantizedParameters{}),
      correlation_(conv, input, effective(weights.parameters.weights, integers_.weights)) {}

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
  normalise(outputs);
  slopes_.resize(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) slopes_[i] = finish(outputs[i]);
  return outputs;
}

void ConvPass::normalise(Batch& sums) {
  if (!weights_.batch_norm) return;
  fake_quant::BatchNorm& norm = *weights_.batch_norm;
  const double count = count_of(sums);
  normalised_ = sums;
  for (int channel = 0; channel < conv_.out_channels; ++channel) {
    const double mean = learning_ ? sum_of(sums, channel) / count : norm.mean[channel];
    const double variance = learning_
                                ? std::max(dot(sums, sums, channel) / count - mean * mean, 0.0)
                                : norm.variance[channel];
    if (learning_) {
      blend(norm.mean[channel], mean);
      blend(norm.variance[channel], variance * count / std::max(count - 1, 1.0));
    }
    const double inverse = inverse_deviations_.emplace_back(1 / std::sqrt(variance + norm.epsilon));
    const double scale = norm.scale.empty() ? kNormGain : kNormGain * norm.scale[channel];
    const double offset = norm.offset.empty() ? 0 : kNormGain * norm.offset[channel];
    for (std::size_t i = 0; i < sums.size(); ++i) {
      for (double& value : plane(normalised_[i], channel)) value = (value - mean) * inverse;
      std::ranges::transform(plane(normalised_[i], channel), plane(sums[i], channel).begin(),
                             [&](double value) { return value * scale + offset; });
    }
  }
}

void ConvPass::normalise_backward(Batch& gradients, WeightGradients& sums) const {
  if (!weights_.batch_norm) return;
  const fake_quant::BatchNorm& norm = *weights_.batch_norm;
  sums.scale.resize(norm.scale.size());
  sums.offset.resize(norm.offset.size());
  const double count = count_of(gradients);
  for (int channel = 0; channel < conv_.out_channels; ++channel) {
    const double total = sum_of(gradients, channel);
    const double along = dot(gradients, normalised_, channel);
    if (!norm.scale.empty()) sums.scale[channel] += kNormGain * along;
    if (!norm.offset.empty()) sums.offset[channel] += kNormGain * total;
    const double factor =
        kNormGain * inverse_deviations_[channel] * (norm.scale.empty() ? 1 : norm.scale[channel]);
    const double mean = total / count;
    const double slope = along / count;
    for (std::size_t i = 0; i < gradients.size(); ++i)
      std::ranges::transform(plane(gradients[i], channel), plane(normalised_[i], channel),
                             plane(gradients[i], channel).begin(),
                             [&](double gradient, double value) {
                               return factor * (gradient - mean - value * slope);
                             });
  }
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
  normalise_backward(gradients, sums);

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
