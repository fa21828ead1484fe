#include "network/network.h"

#include <algorithm>

#include "core/layer.h"
#include "core/text.h"

namespace q7 {
namespace {

std::string describe_pool(const Pool& pool) {
  std::string stride = fmt::format("stride {}", pool.stride.rows);
  if (pool.window.area() == 1) return stride;
  return fmt::format("{} pool {}x{} with {}", pool.kind == PoolKind::max ? "max" : "average",
                     pool.window.rows, pool.window.columns, stride);
}

void describe_operator(const Layer& layer, const Convolution& conv,
                       std::vector<std::string>& parts) {
  std::string text = fmt::format("{}{}", conv.depthwise ? "depthwise " : "", to_string(conv.op));
  if (conv.op == Operator::conv1d) {
    text += fmt::format(" {}", conv.kernel_size);
  } else if (conv.op != Operator::linear) {
    text += fmt::format(" {0}x{0}", conv.kernel_size);
  }
  parts.push_back(text);
  if (conv.dilation > 1) parts.push_back(fmt::format("dilation {}", conv.dilation));
  if (layer.parameters->weight_bits < 8)
    parts.push_back(fmt::format("{}-bit weights", layer.parameters->weight_bits));
  if (conv.activation != Activation::none)
    parts.emplace_back(conv.activation == Activation::relu ? "ReLU" : "Abs");
  if (conv.wide) parts.emplace_back("32-bit output");
}

}  // namespace

std::string operations_of(const Layer& layer) {
  std::vector<std::string> parts;
  if (layer.pools() && layer.pool_first) parts.push_back(describe_pool(layer.pool));
  if (layer.input.operands > 1)
    parts.push_back(fmt::format("{} of {}", to_string(layer.elementwise), layer.input.operands));
  if (layer.pools() && !layer.pool_first) parts.push_back(describe_pool(layer.pool));
  if (layer.flatten) parts.emplace_back("flatten");
  if (layer.conv) describe_operator(layer, *layer.conv, parts);
  if (layer.shift_channels)
    parts.push_back(fmt::format("channels moved by {}", *layer.shift_channels));
  return parts.empty() ? "copy" : joined(parts, ", ");
}

std::string kind_of(const Layer& layer) {
  if (layer.conv && !layer.shift_channels)
    return std::string(layer.conv->depthwise ? "depthwise" : to_string(layer.conv->op));
  if (layer.input.operands > 1) return std::string(to_string(layer.elementwise));
  return layer.pools() ? "pool" : "copy";
}

std::string describe(const Layer& layer) {
  return fmt::format("{}: {} -> {}, {}", layer.id.label(), to_string(layer.input.shape),
                     to_string(layer.output), operations_of(layer));
}

bool Layer::has_nonzero_bias() const {
  return parameters && std::ranges::any_of(parameters->bias, [](int bias) { return bias != 0; });
}

bool Network::is_output(int number) const { return std::ranges::count(outputs, number) > 0; }

Shape Network::shape_of(int source) const {
  if (source == kNetworkInput) return input;
  if (source == kDataBuffer) return data_buffer ? data_buffer->shape : Shape{};
  return layers[source].output;
}

}  // namespace q7
