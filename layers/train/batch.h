#pragma once

#include <numeric>
#include <vector>

#include "q7/tensor.h"

namespace q7::train {

using Batch = std::vector<Tensor<double>>;

/// The values of one channel.
template <class AnyTensor>
auto plane(AnyTensor& tensor, int channel) {
  return tensor.values().subspan(channel * tensor.shape().pixels(), tensor.shape().pixels());
}

inline double sum_of(const Batch& batch, int channel) {
  double sum = 0;
  for (const Tensor<double>& sample : batch)
    sum += std::reduce(plane(sample, channel).begin(), plane(sample, channel).end());
  return sum;
}

}  // namespace q7::train
