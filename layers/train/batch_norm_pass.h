// One batch's way through a batch norm, forward and back. Both work in place.
#pragma once

#include <vector>

#include "train/batch.h"
#include "train/weights.h"

namespace q7::train {

class BatchNormPass {
 public:
  /// While `learning`, it uses the batch's statistics and updates the running ones of `norm`.
  BatchNormPass(fake_quant::BatchNorm& norm, bool learning) : norm_(norm), learning_(learning) {}

  void forward(Batch& sums);
  /// Adds the gradients of the scale and the offset to `sums`.
  void backward(Batch& gradients, WeightGradients& sums) const;

 private:
  fake_quant::BatchNorm& norm_;
  bool learning_;
  Batch normalised_;
  std::vector<double> inverse_deviations_;
};

}  // namespace q7::train
