// One batch's way through one convolution, forward and back.
#pragma once

#include <vector>

#include "train/correlation.h"
#include "train/weights.h"

namespace q7::train {

using Batch = std::vector<Tensor<double>>;

/// Rounding passes a gradient unchanged. A clip blocks it where it changed the rounded value.
class ConvPass {
 public:
  /// While `learning`, a batch norm uses the batch's statistics and updates its running ones.
  ConvPass(Weights& weights, const Convolution& conv, const Shape& input, bool learning);

  Batch forward(Batch inputs);
  /// Returns the gradient of the inputs, and adds to `sums`.
  Batch backward(Batch gradients, WeightGradients& sums);

 private:
  [[nodiscard]] std::vector<float> effective(const std::vector<float>& values,
                                             const std::vector<std::int8_t>& integers) const;
  void normalise(Batch& sums);
  void normalise_backward(Batch& gradients, WeightGradients& sums) const;
  /// Returns the output's slope with respect to each sum.
  Tensor<double> finish(Tensor<double>& sums) const;
  void add_straight_through(const std::vector<float>& values, const std::vector<double>& gradient,
                            std::vector<double>& sum) const;

  Weights& weights_;
  Convolution conv_;
  bool learning_;
  QuantizedParameters integers_;
  Correlation correlation_;
  Batch inputs_;
  Batch slopes_;
  Batch normalised_;
  std::vector<double> inverse_deviations_;
};

}  // namespace q7::train
