#include "q7/affine.h"

#include <cmath>
#include <functional>

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "core/affine_tensor.h"
#include "formats/checkpoint/checkpoint_file.h"
#include "support/cases.h"
#include "support/networks.h"
#include "support/scratch.h"

namespace q7::test {
namespace {

using affine::FloatTensor;
using affine::QuantizedTensor;
using affine::Quantizer;
using affine::Type;
using nlohmann::json;

/// One of PyTorch's recordings: settings, inputs, and results to compare with.
class AffineCase {
 public:
  explicit AffineCase(const std::string& path)
      : folder(path),
        facts(json::parse(read_file(path + "/case.json"))),
        params(facts["params"]),
        arrays_(read_arrays(path + "/tensors.npz")) {}

  [[nodiscard]] bool has(const std::string& name) const { return arrays_.contains(name); }
  [[nodiscard]] const Array& array(const std::string& name) const { return arrays_.at(name); }

  [[nodiscard]] Type type() const {
    const std::map<std::string, Type> types{{"quint8", Type::quint8},
                                            {"qint8", Type::qint8},
                                            {"qint32", Type::qint32},
                                            {"quint4x2", Type::quint4x2}};
    return types.at(params.value("dtype", "quint8"));
  }

  [[nodiscard]] FloatTensor floats(const std::string& name) const {
    return {array(name).dimensions, array(name).floats()};
  }

  [[nodiscard]] Quantizer quantizer(const std::string& prefix) const {
    if (!has(prefix + "scales"))
      return {type(),
              {params.at(prefix + "scale").get<double>()},
              {params.at(prefix + "zero_point").get<double>()}};
    const Array& zero_points = array(prefix + "zero_points");
    return {type(), array(prefix + "scales").values(), zero_points.values(),
            params.value("axis", 0), zero_points.type == ElementType::float32};
  }

  [[nodiscard]] QuantizedTensor quantized(const std::string& name,
                                          const std::string& prefix) const {
    const std::vector<double> values = array(name).values();
    return {array(name).dimensions, {values.begin(), values.end()}, quantizer(prefix)};
  }

  [[nodiscard]] affine::Weights weights(const std::string& ending = "") const {
    affine::Weights result{quantized("w" + ending, "w" + ending + "_")};
    Quantizer& quantizer = result.weights.quantizer;
    quantizer.type = Type::qint8;
    if (!params.value("per_channel", false)) quantizer.axis.reset();
    if (has("bias" + ending)) result.bias = array("bias" + ending).floats();
    return result;
  }

  void expect_values(const std::string& name, const std::vector<double>& values,
                     bool exact = false) const {
    CAPTURE(name);
    const std::vector<double> expected = array(name).values();
    REQUIRE(values.size() == expected.size());
    const double one_step = facts["match"] == "one_step" ? 1 : 0;
    const double tolerance = exact ? 0 : facts.value("tolerance", one_step);
    int wrong = 0;
    for (std::size_t i = 0; i < values.size(); ++i)
      wrong += std::abs(values[i] - expected[i]) <= tolerance ? 0 : 1;
    CHECK(wrong == 0);
  }

  template <class AnyTensor>
  void expect(const std::string& name, const AnyTensor& tensor, bool exact = false) const {
    CHECK(tensor.sizes == array(name).dimensions);
    expect_values(name, {tensor.values.begin(), tensor.values.end()}, exact);
  }

  void expect_output(const QuantizedTensor& output) const {
    expect("y", params.value("relu", false) ? affine::relu(output) : output);
    if (!has("y_scale")) return;
    expect_values("y_scale", output.quantizer.scales);
    expect_values("y_zero_point", output.quantizer.zero_points);
  }

  std::string folder;
  json facts;
  json params;

 private:
  std::map<std::string, Array> arrays_;
};

void check_quantize(const AffineCase& c) {
  const QuantizedTensor quantized = affine::quantize(c.floats("x"), c.quantizer(""));
  c.expect("q", quantized);
  c.expect("dequantized", affine::dequantize(quantized));
  if (c.has("packed"))
    CHECK(affine::pack_nibbles(affine::integers_of(quantized).bytes) == c.array("packed").bytes);
}

void check_fake_quantize(const AffineCase& c) {
  const affine::Range levels{c.params["quant_min"], c.params["quant_max"]};
  c.expect("y", affine::fake_quantize(c.floats("x"), c.quantizer(""), levels));
  c.expect("grad_x", affine::fake_quantize_backward(c.floats("x"), c.quantizer(""), levels,
                                                    c.floats("grad_y")));
}

void check_observer(const AffineCase& c) {
  using Scheme = affine::Observer::Scheme;
  affine::Observer::Options options{.type = c.type(), .reduce_range = c.params["reduce_range"]};
  const std::string scheme = c.params["qscheme"];
  if (scheme.ends_with("symmetric")) options.scheme = Scheme::symmetric;
  if (scheme.ends_with("float_qparams")) options.scheme = Scheme::float_zero_points;
  if (c.params.contains("ch_axis")) options.axis = c.params["ch_axis"].get<int>();
  if (!c.params["quant_min"].is_null())
    options.levels = affine::Range{c.params["quant_min"], c.params["quant_max"]};
  if (c.params.contains("averaging_constant"))
    options.averaging_constant = c.params["averaging_constant"].get<float>();

  affine::Observer observer(options);
  const FloatTensor batches = c.floats("batches");
  const std::int64_t size = std::ssize(batches.values) / batches.sizes[0];
  for (auto first = batches.values.begin(); first != batches.values.end(); first += size)
    observer.observe({{batches.sizes.begin() + 1, batches.sizes.end()}, {first, first + size}});
  c.expect_values("min", {observer.minimum().begin(), observer.minimum().end()});
  c.expect_values("max", {observer.maximum().begin(), observer.maximum().end()});
  c.expect_values("scale", observer.quantizer().scales);
  c.expect_values("zero_point", observer.quantizer().zero_points);
}

affine::Geometry geometry_of(const json& params, bool transposed) {
  const auto list = [&](const char* key) { return params.value(key, std::vector<int>{}); };
  return {list("stride"),         list("padding"),           list("dilation"),
          list("output_padding"), params.value("groups", 1), transposed};
}

void check_convolution(const AffineCase& c) {
  const bool transposed = c.facts["op"].get<std::string>().starts_with("conv_transpose");
  c.expect_output(affine::convolve(c.quantized("x", "x_"), c.weights(),
                                   geometry_of(c.params, transposed), c.quantizer("y_")));
}

void check_linear(const AffineCase& c) {
  c.expect_output(affine::linear(c.quantized("x", "x_"), c.weights(), c.quantizer("y_")));
}

void check_dynamic_linear(const AffineCase& c) {
  const bool reduce_range = c.params["reduce_range"];
  const Quantizer chosen = affine::dynamic_quantizer(c.floats("x"), reduce_range);
  c.expect_values("x_scale", chosen.scales);
  c.expect_values("x_zero_point", chosen.zero_points);
  c.expect("y", affine::dynamic_linear(c.floats("x"), c.weights(), reduce_range));
}

void check_add(const AffineCase& c) {
  c.expect_output(affine::add(c.quantized("a", "a_"), c.quantized("b", "b_"), c.quantizer("y_")));
}

void check_scalar(const AffineCase& c) {
  const auto operation =
      c.facts["op"] == "add_scalar" ? affine::add_scalar : affine::multiply_scalar;
  c.expect_output(operation(c.quantized("x", "x_"), c.params["scalar"]));
}

void check_batch_norm(const AffineCase& c) {
  const affine::BatchNorm norm{c.array("mean").floats(), c.array("var").floats(),
                               c.array("weight").floats(), c.array("bias").floats(),
                               c.params["eps"]};
  c.expect_output(affine::batch_norm(c.quantized("x", "x_"), norm, c.quantizer("y_")));
}

std::vector<int> for_both_axes(int value) { return {value, value}; }

void check_pool(const AffineCase& c) {
  const auto pool = c.facts["op"] == "max_pool2d" ? affine::max_pool : affine::average_pool;
  c.expect_output(pool(c.quantized("x", "x_"), for_both_axes(c.params["kernel_size"]),
                       for_both_axes(c.params["stride"])));
}

void check_recurrent(const AffineCase& c) {
  const bool is_lstm = c.has("c");
  affine::RecurrentState state{c.floats("h"), is_lstm ? c.floats("c") : FloatTensor{}};
  const FloatTensor output = (is_lstm ? affine::dynamic_lstm : affine::dynamic_gru)(
      c.floats("x"), {c.weights("_ih"), c.weights("_hh")}, state);
  c.expect(c.has("y") ? "y" : "h_out", output);
  c.expect("h_out", state.hidden);
  if (is_lstm) c.expect("c_out", state.cell);
}

void check_attention(const AffineCase& c) {
  const auto projection = [&](const std::string& name) {
    return affine::Attention::Projection{c.weights("_" + name), c.quantizer(name + "_")};
  };
  const auto mask = [&](const std::string& name) -> std::optional<FloatTensor> {
    if (!c.has(name)) return std::nullopt;
    FloatTensor hidden = c.floats(name);
    std::ranges::replace(hidden.values, 1.0F, -HUGE_VALF);
    return hidden;
  };
  const auto input = [&](const std::string& name) {
    const auto [weights, output] = projection(name.substr(0, 1));
    QuantizedTensor tensor = c.quantized(name, "x_");
    c.expect("proj_" + name.substr(0, 1), affine::linear(tensor, weights, output), true);
    return tensor;
  };
  const affine::AttentionResult result =
      affine::attend(input("query"), input("key"), input("value"),
                     {c.params["num_heads"], projection("q"), projection("k"), projection("v"),
                      projection("out"), c.quantizer("context_"), c.quantizer("weights_")},
                     {mask("attn_mask"), mask("key_padding_mask")});
  c.expect("context", result.context);
  c.expect("weights", result.probabilities);
  c.expect("y", result.output);
}

/// Runs a chain of modules on the tensors of a saved state dict.
class SavedModel {
 public:
  SavedModel(const std::string& path, FloatTensor input)
      : real(std::move(input)), checkpoint_(read_checkpoint(path)) {}

  void apply(const json& step) {
    const std::string op = step["op"];
    name_ = step.value("name", "") + ".";
    if (op == "quantize") {
      levels_ = affine::quantize(real, output());
    } else if (op == "conv2d") {
      levels_ =
          affine::convolve(levels_, weights("weight", "bias"), geometry_of(step, false), output());
    } else if (op == "max_pool2d") {
      levels_ = affine::max_pool(levels_, for_both_axes(step["kernel_size"]),
                                 for_both_axes(step["stride"]));
    } else if (op == "batch_norm") {
      levels_ = affine::batch_norm(levels_,
                                   {stored("running_mean"), stored("running_var"), stored("weight"),
                                    stored("bias"), step["eps"]},
                                   output());
    } else if (op == "flatten") {
      levels_.sizes = {levels_.sizes[0], std::ssize(levels_.values) / levels_.sizes[0]};
    } else if (op == "linear") {
      levels_ = affine::linear(levels_, packed_weights(), output());
    } else if (op == "dequantize") {
      real = affine::dequantize(levels_);
    } else if (op == "dynamic_linear") {
      real = affine::dynamic_linear(real, packed_weights(), step["reduce_range"]);
    } else {
      REQUIRE(op == "relu");
      for (float& value : real.values) value = std::max(value, 0.0F);
    }
    if (step.value("relu", false)) levels_ = affine::relu(levels_);
  }

  FloatTensor real;

 private:
  [[nodiscard]] std::vector<float> stored(const std::string& key) const {
    return floats_under(checkpoint_, name_ + key);
  }
  [[nodiscard]] Quantizer output() const {
    return {Type::quint8, {stored("scale").at(0)}, {stored("zero_point").at(0)}};
  }
  [[nodiscard]] affine::Weights weights(const std::string& key, const std::string& bias) const {
    return {checkpoint_.find_affine(name_ + key).value_or(QuantizedTensor{}), stored(bias)};
  }
  [[nodiscard]] affine::Weights packed_weights() const {
    return weights("_packed_params._packed_params.0", "_packed_params._packed_params.1");
  }

  Checkpoint checkpoint_;
  QuantizedTensor levels_;
  std::string name_;
};

void check_state_dict(const AffineCase& c) {
  SavedModel model(c.folder + "/" + c.params["file"].get<std::string>(), c.floats("x"));
  for (const json& step : c.params["chain"]) model.apply(step);
  c.expect("y", model.real);
}

TEST_CASE("the affine operators give PyTorch's recorded results") {
  const std::map<std::string, void (*)(const AffineCase&)> checks{
      {"quantize", check_quantize},
      {"quantize_per_channel", check_quantize},
      {"fake_quantize", check_fake_quantize},
      {"fake_quantize_per_channel", check_fake_quantize},
      {"observer", check_observer},
      {"conv1d", check_convolution},
      {"conv2d", check_convolution},
      {"conv_transpose1d", check_convolution},
      {"conv_transpose2d", check_convolution},
      {"linear", check_linear},
      {"dynamic_linear", check_dynamic_linear},
      {"add", check_add},
      {"add_scalar", check_scalar},
      {"mul_scalar", check_scalar},
      {"batch_norm", check_batch_norm},
      {"max_pool2d", check_pool},
      {"avg_pool2d", check_pool},
      {"dynamic_lstm_cell", check_recurrent},
      {"dynamic_gru_cell", check_recurrent},
      {"dynamic_lstm", check_recurrent},
      {"attention", check_attention},
      {"state_dict", check_state_dict}};
  const std::vector<std::string> folders = case_folders("affine");
  CHECK(folders.size() >= 76);
  for (const std::string& folder : folders) {
    CAPTURE(folder);
    const AffineCase recorded(folder);
    checks.at(recorded.facts["op"])(recorded);
  }
}

TEST_CASE("infinities saturate, and NaN is refused") {
  CHECK(affine::quantize({{2}, {HUGE_VALF, -HUGE_VALF}}, {Type::qint32}).values ==
        std::vector{2147483647, -2147483647 - 1});
  CHECK_MENTIONS(refusal([] { affine::quantize({{1}, {std::nanf("")}}, {}); }), "NaN");
}

TEST_CASE("affine arguments that do not fit together are refused") {
  const QuantizedTensor image{{1, 1, 2, 2}, {1, 2, 3, 4}};
  const affine::Weights kernel{{{1, 1, 1, 1}, {1}, {Type::qint8}}};
  const affine::Weights matrix{{{1, 3}, {1, 1, 1}, {Type::qint8}}};
  affine::RecurrentState state{{{1, 1}, {0}}};
  const std::vector<std::pair<std::function<void()>, std::string_view>> faults{
      {[] { affine::dequantize({{3}, {1, 2}}); }, "of 3 has 2 values"},
      {[] { affine::dequantize({{1}, {256}}); }, "holds 256"},
      {[] { affine::quantize({{1}, {1}}, {.axis = 1}); }, "no axis 1"},
      {[] { affine::quantize({{1}, {1}}, {.scales = {-1}}); }, "scale -1"},
      {[] { affine::Observer({.levels = affine::Range{0, 300}}); }, "from 0 to 300"},
      {[&] { affine::convolve(image, kernel, {.groups = 2}, {}); }, "2 groups"},
      {[&] { affine::convolve(image, kernel, {.stride = {0, 1}}, {}); }, "stride is 0x1"},
      {[&] { affine::convolve(image, {kernel.weights, {1, 2}}, {}, {}); }, "bias has 2 values"},
      {[&] { affine::linear(image, matrix, {}); }, "weights are 1x3"},
      {[&] { affine::max_pool(image, {3, 3}, {}); }, "gives no output"},
      {[&] { affine::batch_norm(image, {}, {}); }, "batch norm's input"},
      {[&] { affine::add(image, kernel.weights, {}); }, "operands are"},
      {[&] { affine::dynamic_gru({{1, 3}, {0, 0, 0}}, {matrix, matrix}, state); }, "3 rows"},
      {[&] { affine::attend(image, image, image, {}); }, "length x batch x features"}};
  for (const auto& fault : faults) CHECK_MENTIONS(refusal(fault.first), fault.second);
}

}  // namespace
}  // namespace q7::test
