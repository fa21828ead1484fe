#include "reference/reference_engine.h"

#include <algorithm>

#include "network/tensor_store.h"
#include "reference/operators.h"

namespace q7 {
namespace {

using reference::Values;

Values compute(const Layer& layer, std::vector<Values> operands) {
  const Values values = reference::operator_input(layer, std::move(operands));
  return layer.conv ? reference::convolve(*layer.conv, *layer.parameters, values) : values;
}

class ReferenceEngine final : public Engine {
 public:
  explicit ReferenceEngine(const Network& network) : network_(network), tensors_(network) {}

  void run(std::span<const std::int8_t> input) override {
    tensors_[kNetworkInput] = Values(network_.input, {input.begin(), input.end()});
    for (const int number : network_.order) {
      const Layer& layer = network_.layers[number];
      tensors_.store(layer, compute(layer, tensors_.operands(layer.input)));
    }
  }

  void read(int layer, std::span<std::int32_t> output) const override {
    std::ranges::copy(tensors_[layer].values(), output.begin());
  }

  [[nodiscard]] std::unique_ptr<Engine> spawn() const override {
    return make_reference_engine(network_);
  }

 private:
  const Network& network_;
  TensorStore<std::int32_t> tensors_;
};

}  // namespace

std::unique_ptr<Engine> make_reference_engine(const Network& network) {
  return std::make_unique<ReferenceEngine>(network);
}

}  // namespace q7
