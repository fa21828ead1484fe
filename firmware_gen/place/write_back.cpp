#include "place/write_back.h"

#include <algorithm>
#include <array>

#include "lower/occupancy.h"

namespace q7 {
namespace {

LayerDescription describe_inserted(const Layer& layer) {
  LayerDescription described{.operands = layer.input.operands};
  if (!layer.conv) return described;
  described.op = layer.conv->op;
  described.shift_channels = layer.shift_channels;
  described.out_channels = layer.output.channels;
  return described;
}

PlacementKeys keys_of(const LayerPlacement& place) {
  return {place.inputs,
          place.outputs,
          place.in_offset,
          place.out_offset,
          place.read_gap,
          place.write_gap,
          place.chw,
          place.streaming,
          place.calcx4,
          place.readahead,
          place.tcalc || place.readahead ? std::optional(place.tcalc) : std::nullopt,
          place.bias_quadrants};
}

void state_sizes(const Layer& layer, LayerDescription& described) {
  const Gather& input = layer.input;
  const bool reads_buffer = input.sources[0] == kDataBuffer;
  if (reads_buffer || described.in_crop.head + described.in_crop.tail > 0)
    described.in_dim = {input.shape.rows, input.shape.columns};
  if (reads_buffer || input.join == Along::pixels || (layer.flatten && !described.sources.empty()))
    described.in_channels = layer.conv ? layer.conv->in_channels : input.shape.channels;
}

/// The number that a layer of the description has once the others are inserted.
int renumbered(const Network& network, int number) {
  return std::ranges::find_if(network.layers,
                              [&](const Layer& layer) {
                                return !layer.id.inserted && layer.id.described_number() == number;
                              })
      ->id.number;
}

struct Obstacle {
  std::string_view what;
  bool (*applies)(const Network&, const HardwareLayer&);
};

bool has_idle_processors(const HardwareLayer& hw) {
  return hw.in_passes.count * hw.in_passes.processors != hw.in_channels();
}

constexpr std::array<Obstacle, 7> kObstacles{{
    {"it has no `shift_channels`",
     [](const Network&, const HardwareLayer& hw) { return hw.layer->shift_channels.has_value(); }},
    {"it takes no `bypass` with a checkpoint",
     [](const Network&, const HardwareLayer& hw) { return hw.layer->bypass; }},
    {"it stacks only sources with equal channel counts",
     [](const Network& network, const HardwareLayer& hw) {
       const std::vector<int>& sources = hw.layer->input.sources;
       return std::ranges::any_of(sources, [&](int source) {
         return network.shape_of(source).channels != network.shape_of(sources[0]).channels;
       });
     }},
    {"it cannot reshape or crop what it stacks or combines",
     [](const Network&, const HardwareLayer& hw) {
       const Gather& input = hw.layer->input;
       return input.sources.size() > 1 && input.join == Along::channels &&
              (input.shape.rows != input.joined.rows ||
               input.shape.columns != input.joined.columns);
     }},
    {"it miscounts the channels of `input` among several sources",
     [](const Network&, const HardwareLayer& hw) {
       return hw.layer->input.sources.size() > 1 &&
              std::ranges::count(hw.layer->input.sources, kNetworkInput) > 0;
     }},
    {"it misplaces narrow or flattened weights when the last pass is not full",
     [](const Network&, const HardwareLayer& hw) {
       return hw.kind == LayerKind::convolution && has_idle_processors(hw) &&
              (hw.weight_bits < 8 || hw.layer->flatten);
     }},
    {"its cnn_unload() misreads an output that has a `write_gap`",
     [](const Network& network, const HardwareLayer& hw) {
       return hw.place.write_gap > 0 &&
              std::ranges::count(network.outputs, hw.layer->id.number) > 0;
     }},
}};

bool has_unread_quadrant(const HardwareNetwork& hardware) {
  ProcessorMap read = hardware.layers.back().place.outputs;
  for (const HardwareLayer& hw : hardware.layers) read.bits |= hw.place.inputs.bits;
  return std::ranges::any_of(hardware.quadrants,
                             [&](int quadrant) { return read.in_quadrant(quadrant).empty(); });
}

}  // namespace

Description placed_description(const Description& original, const PlacedNetwork& placed) {
  const Network& network = placed.network;
  Description result = original;
  result.layers.clear();
  for (const Layer& layer : network.layers) {
    LayerDescription& described = result.layers.emplace_back(
        layer.id.inserted ? describe_inserted(layer)
                          : original.layers[layer.id.described_number()]);
    described.id = layer.id;
    if (described.weight_source)
      described.weight_source = renumbered(network, *described.weight_source);
    // These hold for a layer that never runs; the others get theirs below.
    described.sources.clear();
    described.next = std::nullopt;
    described.placement.processors = ProcessorMap{1};
  }
  for (std::size_t step = 0; step < network.order.size(); ++step) {
    const Layer& layer = network.layers[network.order[step]];
    LayerDescription& described = result.layers[layer.id.number];
    if (layer.input.sources != std::vector{step == 0 ? kNetworkInput : network.order[step - 1]})
      described.sources = layer.input.sources;
    if (step + 1 < network.order.size()) described.next = network.order[step + 1];
    described.placement = keys_of(placed.placement.layers[layer.id.number]);
    state_sizes(layer, described);
  }
  if (result.data_buffer && placed.placement.data_buffer) {
    result.data_buffer->processors = placed.placement.data_buffer->processors;
    result.data_buffer->offset = placed.placement.data_buffer->offset;
  }
  return result;
}

VendorNeeds vendor_needs(const PlacedNetwork& placed) {
  const Network& network = placed.network;
  const HardwareNetwork hardware = placed.lowered();
  const Occupancy occupancy(hardware);
  VendorNeeds needs{{fmt::format("--device {}", network.device->name)}};
  if (hardware.fifo) needs.options.emplace_back("--fifo");
  if (network.avg_pool_rounding) needs.options.emplace_back("--avg-pool-rounding");
  if (network.data_buffer || std::ranges::count(occupancy.works_in_place(), true) > 0)
    needs.options.emplace_back("--overlap-data");
  if (network.data_buffer) needs.options.emplace_back("--zero-sram");

  for (const Obstacle& obstacle : kObstacles) {
    const auto layer = std::ranges::find_if(
        hardware.layers, [&](const HardwareLayer& hw) { return obstacle.applies(network, hw); });
    if (layer != hardware.layers.end())
      needs.obstacles.push_back(
          fmt::format("{} (layer {})", obstacle.what, layer->layer->id.number));
  }
  if (has_unread_quadrant(hardware))
    needs.obstacles.emplace_back("it does not power a quadrant that layers only write to");
  if (network.order.size() < network.layers.size())
    needs.obstacles.emplace_back("it cannot skip a layer");
  return needs;
}

}  // namespace q7
