#include "train/batch_norm_pass.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fake_quant/grid.h"

namespace q7::train {
namespace {

constexpr double kGain = fake_quant::kNormGain;
constexpr double kNormMomentum = 0.1;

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

void BatchNormPass::forward(Batch& sums) {
  const double count = count_of(sums);
  normalised_ = sums;
  for (int channel = 0; channel < sums[0].shape().channels; ++channel) {
    const double mean = learning_ ? sum_of(sums, channel) / count : norm_.mean[channel];
    const double variance = learning_
                                ? std::max(dot(sums, sums, channel) / count - mean * mean, 0.0)
                                : norm_.variance[channel];
    if (learning_) {
      blend(norm_.mean[channel], mean);
      blend(norm_.variance[channel], variance * count / std::max(count - 1, 1.0));
    }
    const double inverse =
        inverse_deviations_.emplace_back(1 / std::sqrt(variance + norm_.epsilon));
    const double scale = norm_.scale.empty() ? kGain : kGain * norm_.scale[channel];
    const double offset = norm_.offset.empty() ? 0 : kGain * norm_.offset[channel];
    for (std::size_t i = 0; i < sums.size(); ++i) {
      for (double& value : plane(normalised_[i], channel)) value = (value - mean) * inverse;
      std::ranges::transform(plane(normalised_[i], channel), plane(sums[i], channel).begin(),
                             [&](double value) { return value * scale + offset; });
    }
  }
}

void BatchNormPass::backward(Batch& gradients, WeightGradients& sums) const {
  sums.scale.resize(norm_.scale.size());
  sums.offset.resize(norm_.offset.size());
  const double count = count_of(gradients);
  for (int channel = 0; channel < gradients[0].shape().channels; ++channel) {
    const double total = sum_of(gradients, channel);
    const double along = dot(gradients, normalised_, channel);
    if (!norm_.scale.empty()) sums.scale[channel] += kGain * along;
    if (!norm_.offset.empty()) sums.offset[channel] += kGain * total;
    const double factor =
        kGain * inverse_deviations_[channel] * (norm_.scale.empty() ? 1 : norm_.scale[channel]);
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

}  // namespace q7::train
