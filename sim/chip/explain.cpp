#include "chip/explain.h"

#include <algorithm>

#include "chip/decode/write_targets.h"
#include "core/layer.h"
#include "core/text.h"
#include "timing/cycles.h"

namespace q7 {
namespace {

using Parts = std::vector<std::string>;

std::string by(Extent extent) { return fmt::format("{}x{}", extent.rows, extent.columns); }

std::string pooling(const Pool& pool) {
  std::string text = pool.window.area() == 1
                         ? "subsample"
                         : fmt::format("{} pool {}", pool.kind == PoolKind::max ? "max" : "average",
                                       by(pool.window));
  if (pool.dilation.area() > 1) text += " dilation " + by(pool.dilation);
  text += fmt::format(" stride {}", pool.stride.rows);
  return pool.kind == PoolKind::average && pool.round_average ? text + " rounded" : text;
}

std::string convolution(const DecodedLayer& layer) {
  const ScanShape& scan = layer.scan;
  return fmt::format("{}{}{} {} pad {}", layer.kind == LayerKind::depthwise ? "depthwise " : "",
                     scan.transposed ? "upsampled " : "", layer.conv1d ? "conv1d" : "conv2d",
                     layer.conv1d ? std::to_string(scan.kernel.rows) : by(scan.kernel),
                     scan.pad.rows);
}

std::string operation(const DecodedLayer& layer) {
  const ScanShape& scan = layer.scan;
  Parts parts{fmt::format("{}x{} -> {}x{}", layer.channels(), by(scan.in),
                          layer.kind == LayerKind::convolution ? scan.outputs : layer.channels(),
                          by(scan.output()))};
  if (scan.pool.window.area() > 1 || scan.pool.stride.area() > 1)
    parts.push_back(pooling(scan.pool));
  if (scan.operands > 1)
    parts.insert(scan.pool_first ? parts.end() : parts.begin() + 1,
                 fmt::format("{} of {} operands", to_string(layer.elementwise), scan.operands));
  if (scan.convolves) {
    parts.push_back(convolution(layer));
    parts.push_back(layer.wide ? "32-bit output" : fmt::format("shift {}", layer.shift));
    if (layer.activation != Activation::none)
      parts.emplace_back(layer.activation == Activation::relu ? "ReLU" : "Abs");
  }
  if (parts.size() == 1) parts.emplace_back("copy");
  return joined(parts, ", ");
}

std::string reads(const DecodedLayer& layer, bool from_fifo) {
  const ScanShape& scan = layer.scan;
  Parts parts{
      fmt::format("{} at {:#06x}", to_string(layer.processors), layer.read_pointer * kLanes),
      scan.chw ? "CHW" : "HWC"};
  if (scan.passes > 1) parts.push_back(fmt::format("{} passes", scan.passes));
  if (layer.steps.pixel > std::int64_t{scan.passes} * scan.operands)
    parts.push_back(fmt::format("a pixel every {} words", layer.steps.pixel));
  if (from_fifo) parts.emplace_back("from the FIFO");
  if (layer.ring > 0) parts.push_back("streaming through a ring of " + counted(layer.ring, "word"));
  if (scan.readahead) parts.emplace_back("reading ahead");
  return joined(parts, ", ");
}

std::string kernels(const DecodedLayer& layer) {
  const KernelFetch& fetch = layer.kernels;
  if (fetch.bypass) return "bypassed: every weight is 1";
  return fmt::format("{} each, {}, in words {}-{}{}", fetch.count,
                     fetch.binary ? "binary" : fmt::format("{}-bit", fetch.bits),
                     layer.first_kernel_byte() / kKernelWordBytes,
                     (layer.first_kernel_byte() + layer.kernel_bytes() - 1) / kKernelWordBytes,
                     fetch.calcx4 ? " of each of 4 banks" : "");
}

std::string biases(const DecodedLayer& layer) {
  Parts parts;
  for (int quadrant = 0; quadrant < kQuadrants; ++quadrant)
    if (const std::optional<int> first = layer.biases.at(quadrant))
      parts.push_back(fmt::format("quadrant {} from entry {}", quadrant, *first));
  return joined(parts, ", ");
}

std::string writes(const RegisterState& registers, DecodedLayer layer) {
  // The first pass shows every processor, and a faulty count may be huge.
  layer.scan.outputs = std::clamp(layer.scan.outputs, 0, kProcessors);
  ProcessorMap processors;
  std::optional<int> offset;
  for (const std::optional<WriteTarget>& target : write_targets(registers, layer)) {
    if (!target || target->memory >= kDataMemories) continue;
    const auto lane = layer.wide ? target->offset % kLanes : target->lane;
    processors.bits |= std::uint64_t{1} << (target->memory * kLanes + static_cast<int>(lane));
    offset = offset.value_or(target->base * kLanes);
  }
  if (!offset) return {};
  return fmt::format("{} at {:#06x}, a pixel every {}{}", to_string(processors), *offset,
                     counted(layer.pixel_distance, "word"), layer.broadcast ? ", broadcast" : "");
}

}  // namespace

std::vector<Explanation> explain(const RegisterState& registers, const Schedule& schedule) {
  std::vector<Explanation> explanations;
  for (const DecodedLayer& layer : schedule.layers) {
    Explanation explanation{
        layer.index,
        operation(layer),
        {{"reads", reads(layer, explanations.empty() && !schedule.feeding.empty())},
         {"kernels", layer.scan.convolves ? kernels(layer) : ""},
         {"bias", biases(layer)},
         {"writes", writes(registers, layer)}},
        layer_cycles(layer.scan, *registers.device)};
    std::erase_if(explanation.details, [](const auto& detail) { return detail.second.empty(); });
    explanations.push_back(std::move(explanation));
  }
  return explanations;
}

}  // namespace q7
