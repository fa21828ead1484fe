#include "q7/fake_quant.h"

#include <algorithm>
#include <cmath>

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "support/cases.h"
#include "support/networks.h"
#include "support/scratch.h"

namespace q7::test {
namespace {

using Json = nlohmann::json;
using Arrays = std::map<std::string, Array>;

/// One recorded layer, under the names of its Python arguments.
class RecordedLayer {
 public:
  explicit RecordedLayer(const std::string& folder)
      : facts_(Json::parse(read_file(folder + "/case.json"))),
        layer_(facts_["layer"]),
        op_(layer_["op"]),
        arrays_(read_arrays(folder + "/tensors.npz")) {
    if (facts_.contains("common"))
      arrays_.merge(read_arrays(folder + "/../" + facts_["common"].get<std::string>()));
  }

  void check() const {
    if (arrays_.contains("weight")) check_parameters();
    std::vector<double> scaled;
    const std::vector<Tensor<double>> inputs = samples();
    const std::size_t operands = layer_.value("operands", 1);
    const std::size_t batch = inputs.size() / operands;
    std::map<std::string, std::vector<double>> gradients;
    for (std::size_t sample = 0; sample < batch; ++sample) {
      std::vector<Tensor<double>> own(operands);
      for (std::size_t k = 0; k < operands; ++k) own[k] = inputs[k * batch + sample];
      const Tensor<double> output = forward(own);
      for (const double value : output.values())
        scaled.push_back(value * facts_["output_scale"].get<double>());
      if (arrays_.contains("grad_input")) backward(own, output.shape(), sample, gradients);
    }
    CHECK(scaled == arrays_.at("output_int").values());
    for (const std::string name : {"grad_input", "grad_weight", "grad_bias"})
      if (arrays_.contains(name)) check_close(name, gradients[name]);
  }

 private:
  [[nodiscard]] std::vector<float> floats(const std::string& name) const {
    return arrays_.contains(name) ? arrays_.at(name).floats() : std::vector<float>{};
  }

  [[nodiscard]] std::vector<Tensor<double>> samples() const {
    Dimensions axes = arrays_.at("input").dimensions;
    axes.erase(axes.begin(), axes.begin() + (layer_.contains("operands") ? 2 : 1));
    axes.resize(3, 1);
    const Shape shape{static_cast<int>(axes[0]), static_cast<int>(axes[1]),
                      static_cast<int>(axes[2])};
    const std::vector<double> values = arrays_.at("input").values();
    std::vector<Tensor<double>> result;
    for (auto start = values.begin(); start != values.end(); start += shape.size())
      result.emplace_back(shape, std::vector(start, start + shape.size()));
    return result;
  }

  [[nodiscard]] Extent extent(const char* key) const {
    const Json& value = layer_[key];
    if (value.is_array()) return {value[0], value[1]};
    return {value, op_.ends_with("1d") ? 1 : value.get<int>()};
  }

  [[nodiscard]] Convolution convolution() const {
    const std::map<std::string, Operator> operators{{"conv1d", Operator::conv1d},
                                                    {"conv2d", Operator::conv2d},
                                                    {"convtranspose2d", Operator::conv_transpose2d},
                                                    {"linear", Operator::linear}};
    const Json& activation = layer_["activation"];
    const Activation named = activation == "ReLU" ? Activation::relu : Activation::abs;
    return {.op = operators.at(op_),
            .in_channels = layer_["in_channels"],
            .out_channels = layer_["out_channels"],
            .kernel_size = layer_.value("kernel_size", 1),
            .padding = layer_.value("padding", 0),
            .dilation = layer_.value("dilation", 1),
            .depthwise = layer_.value("groups", 1) > 1,
            .activation = activation.is_null() ? Activation::none : named,
            .wide = layer_["wide"]};
  }

  [[nodiscard]] fake_quant::Parameters parameters() const {
    return {floats("weight"), floats("bias"), layer_["weight_bits"], layer_["shift_quantile"]};
  }

  void check_parameters() const {
    const QuantizedParameters quantized = fake_quant::quantize(parameters());
    CHECK(std::ranges::equal(quantized.weights, floats("weight_int")));
    CHECK(std::ranges::equal(quantized.bias, floats("bias_int")));
    CHECK(quantized.total_shift() == facts_["total_shift"].get<int>());
    CHECK(fake_quant::output_scale(convolution(), quantized.weight_bits) ==
          facts_["output_scale"].get<double>());
    if (!arrays_.contains("weight_unfolded")) return;
    const fake_quant::Parameters folded = fake_quant::fold_batch_norm(
        convolution(), {floats("weight_unfolded"), floats("bias_unfolded")},
        {floats("bn_running_mean"), floats("bn_running_var"), floats("bn_weight"),
         floats("bn_bias"), layer_["eps"]});
    CHECK(folded.weights == floats("weight"));
    CHECK(folded.bias == floats("bias"));
  }

  [[nodiscard]] std::optional<Elementwise> elementwise() const {
    using enum Elementwise;
    const std::map<std::string, Elementwise> operations{
        {"add", add}, {"sub", sub}, {"or", bit_or}, {"xor", bit_xor}};
    return operations.contains(op_) ? std::optional(operations.at(op_)) : std::nullopt;
  }

  [[nodiscard]] Pool pool() const {
    if (layer_["pooling"].is_null()) return {};
    return {layer_["pooling"] == "Max" ? PoolKind::max : PoolKind::average, extent("pool_size"),
            extent("pool_stride"), extent("pool_dilation"), layer_["avg_pool_rounding"]};
  }

  [[nodiscard]] Tensor<double> forward(const std::vector<Tensor<double>>& operands) const {
    if (const auto operation = elementwise()) return fake_quant::combine(*operation, operands);
    const Tensor<double> values = fake_quant::pool(pool(), operands[0]);
    return arrays_.contains("weight") ? fake_quant::convolve(convolution(), parameters(), values)
                                      : values;
  }

  /// Adds one sample's share to the gradients of the whole batch.
  void backward(const std::vector<Tensor<double>>& operands, const Shape& output,
                std::size_t sample, std::map<std::string, std::vector<double>>& sums) const {
    const auto add = [&](const std::string& name, std::span<const double> values,
                         std::size_t first) {
      if (arrays_.contains(name)) sums[name].resize(arrays_.at(name).size());
      for (const double value : values) sums[name].at(first++) += value;
    };
    const std::vector<double> all = arrays_.at("grad_output").values();
    const std::span own = std::span(all).subspan(sample * output.size(), output.size());
    std::vector gradients{Tensor<double>(output, {own.begin(), own.end()})};
    if (arrays_.contains("weight")) {
      const auto [input, weights, bias] = fake_quant::convolve_backward(
          convolution(), parameters(), fake_quant::pool(pool(), operands[0]), gradients[0]);
      add("grad_weight", weights, 0);
      add("grad_bias", bias, 0);
      gradients[0] = input;
    }
    const auto operation = elementwise();
    gradients = operation
                    ? fake_quant::combine_backward(*operation, operands, gradients[0])
                    : std::vector{fake_quant::pool_backward(pool(), operands[0], gradients[0])};
    for (std::size_t k = 0; k < gradients.size(); ++k)
      add("grad_input", gradients[k].values(),
          k * arrays_.at("grad_input").size() / gradients.size() +
              sample * gradients[k].values().size());
  }

  void check_close(const std::string& name, const std::vector<double>& found) const {
    const std::vector<double> wanted = arrays_.at(name).values();
    REQUIRE(found.size() == wanted.size());
    double largest = 0;
    double error = 0;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      largest = std::max(largest, std::abs(wanted[i]));
      error = std::max(error, std::abs(found[i] - wanted[i]));
    }
    CHECK_MESSAGE(error <= 1e-6 * largest, name);
  }

  Json facts_;
  Json layer_;
  std::string op_;
  Arrays arrays_;
};

TEST_CASE("every recorded layer gives the hardware's values exactly, and PyTorch's gradients") {
  for (const std::string& folder : case_folders("fake-quant")) {
    CAPTURE(folder);
    RecordedLayer(folder).check();
  }
}

TEST_CASE("the quantizer's worked examples") {
  CHECK(fake_quant::quantize({{0.3F, -0.2F, 1.0F / 512, -1.0F / 512}, {-0.1F}}) ==
        QuantizedParameters{{77, -51, 1, 0}, {-26}, 8, -1});
  CHECK(fake_quant::quantize({{0.5F, -0.5F}}) == QuantizedParameters{{127, -128}, {}, 8, -1});
  CHECK(fake_quant::quantize({{0.3F, -0.11F, 0.02F}, {0.2F}, 4}) ==
        QuantizedParameters{{5, -2, 0}, {3}, 4, -1});
}

TEST_CASE("the smallest and largest floats keep the shift in range") {
  CHECK(fake_quant::quantize({{1e-44F}}).total_shift() == -15);
  CHECK(fake_quant::quantize({{3e38F, -3e38F}, {}, 2}) == QuantizedParameters{{1, -2}, {}, 2, 9});
}

TEST_CASE("arguments that do not fit are refused") {
  const Tensor<double> input({1, 2, 2});
  CHECK_MENTIONS(refusal([] { fake_quant::quantize({{std::nanf("")}}); }), "not a finite number");
  CHECK_MENTIONS(refusal([] { fake_quant::quantize({{1}, {}, 3}); }), "3 bits");
  CHECK_MENTIONS(refusal([&] { fake_quant::pool({.window = {3, 3}}, input); }), "past the input");
  CHECK_MENTIONS(refusal([&] {
                   fake_quant::combine(Elementwise::add, std::vector{input, input.flattened()});
                 }),
                 "equal shapes");
}

}  // namespace
}  // namespace q7::test
