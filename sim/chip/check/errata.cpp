// Warns where silicon is thought to differ from the ideal result that the model gives.
#include <algorithm>

#include "chip/check/check.h"

namespace q7 {
namespace {

std::string_view stream_erratum(const DecodedLayer& layer, const DecodedLayer* previous,
                                bool ends_chain, const Errata& errata) {
  const ScanShape& scan = layer.scan;
  const bool at_stream = scan.streaming || (previous != nullptr && previous->scan.streaming);
  // On a single pixel, it is a linear layer, which works.
  if (at_stream && scan.convolves && !layer.conv1d && scan.kernel.area() == 1 && scan.in.area() > 1)
    return "a 1x1 convolution in or right after a stream";
  if (errata.unpadded_stream_end && ends_chain && scan.pad.area() == 0)
    return "a last streaming layer without padding";
  if (errata.streaming_passthrough && scan.streaming && !scan.convolves)
    return "a streaming layer without a convolution";
  return {};
}

std::string_view operand_erratum(const DecodedLayer& layer, const DecodedLayer* previous,
                                 const Errata& errata) {
  const ScanShape& scan = layer.scan;
  const bool has_bias = std::ranges::any_of(layer.biases, &std::optional<int>::has_value);
  if (errata.average_after_elementwise && scan.pool.window.area() > 1 &&
      scan.pool.kind == PoolKind::average && previous != nullptr && previous->scan.operands > 1)
    return "average pooling right after an element-wise layer";
  if (errata.elementwise_with_bias && scan.operands > 1 && has_bias &&
      layer.kind == LayerKind::convolution)
    return "an element-wise operation with a bias";
  if (scan.operands > 2 && !scan.pool_first) return "pooling after combining more than 2 operands";
  return {};
}

std::string_view multipass_erratum(const DecodedLayer& layer, const Errata& errata) {
  const ScanShape& scan = layer.scan;
  if (scan.passes == 1) return {};
  if (errata.multipass_elementwise && scan.operands > 1 && scan.operands * scan.passes > 4)
    return "an element-wise operation in several passes";
  if (errata.pooled_multipass_passthrough && !scan.convolves && scan.pool.window.area() > 1 &&
      scan.pooled.area() > 1)
    return "pooling in several passes without a convolution";
  if (errata.padded_multipass_conv1d && layer.conv1d && scan.pad.rows > 0)
    return "a padded conv1d in several passes";
  if (errata.multipass_read_gap && layer.steps.pixel > std::int64_t{scan.passes} * scan.operands)
    return "a read gap in several passes";
  return {};
}

}  // namespace

void check_errata(const RegisterState& registers, const Schedule& schedule, Findings& findings) {
  const Errata& errata = registers.device->errata;
  for (std::size_t i = 0; i < schedule.layers.size(); ++i) {
    const DecodedLayer& layer = schedule.layers[i];
    const DecodedLayer* previous = i == 0 ? nullptr : &schedule.layers[i - 1];
    for (const std::string_view erratum :
         {stream_erratum(layer, previous, i + 1 == schedule.chain_length, errata),
          operand_erratum(layer, previous, errata), multipass_erratum(layer, errata)})
      if (!erratum.empty())
        findings.add("W4",
                     fmt::format("layer {}: the {} is thought to miscompute {}", layer.index,
                                 registers.device->name, erratum),
                     "the model gives the ideal result; `q7 generate` avoids this case");
  }
}

}  // namespace q7
