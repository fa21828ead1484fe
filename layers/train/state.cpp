#include "train/state.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "convert/convert.h"
#include "core/layer.h"
#include "network/weight_keys.h"

namespace q7::train {
namespace {

std::string progress_key(std::string_view name) {
  return fmt::format("{}.{}", kTrainingStateKey, name);
}

void check_trainable(const Description& description, const Network& network, Report& report) {
  for (const LayerDescription& layer : description.layers)
    if (layer.binds_weights() && layer.output_shift)
      LayerReport(layer.id, report)
          .error("output_shift", "its `output_shift` would replace the one that training derives")
          .help("drop `output_shift`");
  if (network.data_buffer)
    report
        .error(network.data_buffer->where.start,
               "a network with a data buffer cannot be trained here")
        .help("train it in PyTorch");
  for (const Layer& layer : network.layers)
    if (layer.bypass || layer.shift_channels || layer.binary_weights)
      LayerReport(layer.id, report)
          .error("operation",
                 "`bypass`, `shift_channels` and binary weights have no training layer")
          .help("give it ordinary weights; train the description as it was before `q7 place`");
  for (const Layer& layer : network.layers)
    if (std::ranges::count(network.order, layer.id.number) == 0)
      LayerReport(layer.id, report)
          .error("operation", "it never runs, so it cannot be trained")
          .help("drop the layer");
  report.throw_if_errors();
}

/// Uniform, with a variance that keeps the size of the values through a ReLU.
std::vector<float> initial_weights(const Convolution& conv, std::mt19937_64& random) {
  std::vector<float> weights(weight_count(conv));
  const double bound = std::sqrt((conv.activation == Activation::relu ? 6.0 : 3.0) *
                                 conv.out_channels / static_cast<double>(weights.size()));
  for (float& weight : weights)
    weight = static_cast<float>(bound * (std::ldexp(static_cast<double>(random() >> 11), -52) - 1));
  return weights;
}

std::string key_name(const LayerIdentity& layer, const WeightsByLayer& others) {
  std::string name = layer.name.empty() ? fmt::format("layer{}", layer.number) : layer.name;
  while (std::ranges::any_of(others, [&](const auto& other) { return other.second.name == name; }))
    name += '_';
  return name;
}

Dimensions dimensions_of(const Convolution& conv) {
  Dimensions dimensions{conv.out_channels, conv.depthwise ? 1 : conv.in_channels};
  if (conv.op == Operator::conv_transpose2d && !conv.depthwise)
    std::swap(dimensions[0], dimensions[1]);
  if (conv.op != Operator::linear)
    dimensions.resize(conv.op == Operator::conv1d ? 3 : 4, conv.kernel_size);
  return dimensions;
}

std::vector<float> progress_values(const Checkpoint& checkpoint, const std::string& name,
                                   std::size_t count) {
  std::vector<float> values = floats_under(checkpoint, progress_key(name));
  if (values.size() != count ||
      !std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    refuse(in_file(checkpoint.file), "it holds no state of `q7 train` for this network",
           "start from it with `--weights`, in place of `--resume`, and name another `--output`");
  return values;
}

}  // namespace

void fold_batch_norm(Weights& weights) {
  if (weights.batch_norm)
    weights.parameters =
        fake_quant::fold_batch_norm(weights.conv, weights.parameters, *weights.batch_norm);
  weights.batch_norm.reset();
  std::erase_if(weights.moments, [](const auto& entry) { return entry.first.starts_with(".bn."); });
}

State fresh_state(const Description& description, const Network& network, bool batch_norm,
                  std::uint64_t seed, Report& report) {
  check_trainable(description, network, report);
  std::mt19937_64 random(seed);
  State state;
  for (const Layer& layer : network.layers) {
    if (!layer.conv) continue;
    const std::optional<int> source = description.layers[layer.id.number].weight_source;
    const int owner = state.owners[layer.id.number] =
        source ? state.owners.at(*source) : layer.id.number;
    if (source) {
      // Each use would need statistics of its own, and only one set can be folded in.
      state.weights.at(owner).batch_norm.reset();
      continue;
    }
    const std::vector<float> zeros(layer.parameters->bias.size());
    const std::vector<float> ones(zeros.size(), 1);
    Weights weights{key_name(layer.id, state.weights),
                    *layer.conv,
                    {initial_weights(*layer.conv, random), zeros, kFloatBits}};
    // With one value for each channel, a small batch has no statistics to speak of.
    if (batch_norm && !zeros.empty() && !layer.wide() && layer.output.pixels() > 1)
      weights.batch_norm = {zeros, ones, ones, zeros};
    weights.described_bits = description.layers[owner].quantization.value_or(WeightFormat{0}).bits;
    state.weights[owner] = std::move(weights);
  }
  if (state.weights.empty())
    refuse(network.where.start, "the network has no weights to train",
           "add a convolution or a linear layer");
  return state;
}

void load_weights(const Description& description, const Checkpoint& checkpoint, bool batch_norm,
                  State& state) {
  Report ignored;
  const KeyAssignment assignment = assign_weight_keys(description, checkpoint, ignored);
  const auto is_quantized = [&](const std::optional<WeightKeys>& keys) {
    return keys && stored_weight_bits(checkpoint, *keys);
  };
  const bool quantized = std::ranges::any_of(assignment.layers, is_quantized);
  for (auto& [number, weights] : state.weights) {
    const WeightKeys keys = assignment.layers[number].value_or(WeightKeys{});
    weights.name = keys.weight.ends_with(".op.weight") ? keys.prefix() : keys.module();
    weights.parameters = float_parameters(checkpoint, keys, quantized ? 8 : kFloatBits);
    weights.batch_norm = keys.has_batch_norm(checkpoint)
                             ? std::optional(stored_batch_norm(checkpoint, keys))
                             : std::nullopt;
    const bool without_bias = description.layers[number].ignore_bias;
    const auto uses =
        std::ranges::count(state.owners, number, [](const auto& entry) { return entry.second; });
    if (!batch_norm || quantized || without_bias || uses > 1) fold_batch_norm(weights);
    if (without_bias) weights.parameters.bias.clear();
  }
}

void load_progress(const Checkpoint& checkpoint, State& state) {
  const auto count = [&](const std::string& name) {
    const double value = stored_number(checkpoint, progress_key(name)).value_or(-1);
    if (value < 0 || value > INT32_MAX)
      refuse(in_file(checkpoint.file), "`q7 train` did not write it",
             "start from it with `--weights`, and name another `--output`");
    return static_cast<int>(value);
  };
  state.epochs = count("epochs");
  state.steps = count("steps");
  for (auto& entry : state.weights) {
    Weights& weights = entry.second;
    for_each_parameter(weights, [&](const std::string& ending, const std::vector<float>& values,
                                    auto /*gradient*/) {
      weights.moments[ending] = {
          progress_values(checkpoint, weights.name + ending + ".exp_avg", values.size()),
          progress_values(checkpoint, weights.name + ending + ".exp_avg_sq", values.size())};
    });
  }
}

Checkpoint to_checkpoint(const State& state) {
  Checkpoint checkpoint{.epoch = state.epochs - 1};
  const auto set = [&](const std::string& key, const std::vector<float>& values) {
    if (!values.empty()) checkpoint.set(key, Array::of_floats({std::ssize(values)}, values));
  };
  for (const auto& entry : state.weights) {
    const Weights& weights = entry.second;
    for_each_parameter(weights, [&](const std::string& ending, const std::vector<float>& values,
                                    auto /*gradient*/) { set(weights.name + ending, values); });
    checkpoint.set(weights.name + ".op.weight",
                   Array::of_floats(dimensions_of(weights.conv), weights.parameters.weights));
    set(weights.name + ".weight_bits", {static_cast<float>(weights.parameters.weight_bits)});
    set(weights.name + ".shift_quantile", {weights.parameters.shift_quantile});
    if (weights.batch_norm) {
      set(weights.name + ".bn.running_mean", weights.batch_norm->mean);
      set(weights.name + ".bn.running_var", weights.batch_norm->variance);
    }
    for (const auto& [ending, moments] : weights.moments) {
      set(progress_key(weights.name + ending + ".exp_avg"), moments.mean);
      set(progress_key(weights.name + ending + ".exp_avg_sq"), moments.square);
    }
  }
  set(progress_key("epochs"), {static_cast<float>(state.epochs)});
  set(progress_key("steps"), {static_cast<float>(state.steps)});
  return checkpoint;
}

}  // namespace q7::train
