// What one layer learns.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "q7/fake_quant.h"

namespace q7::train {

/// The width of weights in the float stage, where nothing is rounded.
constexpr int kFloatBits = 0;

/// Adam's running means of a gradient and of its square.
struct Moments {
  std::vector<float> mean;
  std::vector<float> square;
};

struct Weights {
  std::string name;  ///< What its keys in a checkpoint start with.
  Convolution conv;
  fake_quant::Parameters parameters;
  std::optional<fake_quant::BatchNorm> batch_norm;  ///< Only in the float stage.
  std::map<std::string, Moments> moments;           ///< By the ending of the key.
  int described_bits = 0;  ///< The description's `quantization`, which outranks any policy.

  [[nodiscard]] bool quantized() const { return parameters.weight_bits != kFloatBits; }
};

/// By the number of the layer that owns them.
using WeightsByLayer = std::map<int, Weights>;

/// Those that do not exist are empty.
struct WeightGradients {
  std::vector<double> weights;
  std::vector<double> bias;
  std::vector<double> scale;
  std::vector<double> offset;
};

}  // namespace q7::train
