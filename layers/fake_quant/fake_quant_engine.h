// The fake-quant layers on a whole network.
#pragma once

#include <map>
#include <memory>

#include "engine/engine.h"
#include "network/network.h"
#include "network/tensor_store.h"
#include "q7/fake_quant.h"

namespace q7 {

/// The float parameters of the layers that have them, by layer number.
using FloatParameters = std::map<int, fake_quant::Parameters>;

/// What the layer's float output is multiplied by to give the accelerator's integers.
double output_scale(const Layer& layer);

class FakeQuantEngine final : public Engine {
 public:
  /// A layer runs on its float parameters if it has any, as in training, and otherwise on the
  /// network's integers. Both arguments must outlive the engine.
  FakeQuantEngine(const Network& network, const FloatParameters& parameters)
      : network_(network), parameters_(parameters), tensors_(network) {}

  void forward(Tensor<double> input);
  [[nodiscard]] const Tensor<double>& output(int layer) const { return tensors_[layer]; }

  void run(std::span<const std::int8_t> input) override;
  /// Throws std::logic_error if a value is no whole number of steps: nothing is rounded here.
  void read(int layer, std::span<std::int32_t> output) const override;
  [[nodiscard]] std::unique_ptr<Engine> spawn() const override;

 private:
  [[nodiscard]] Tensor<double> compute(const Layer& layer) const;

  const Network& network_;
  const FloatParameters& parameters_;
  TensorStore<double> tensors_;
};

}  // namespace q7
