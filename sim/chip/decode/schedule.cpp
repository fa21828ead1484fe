#include "chip/decode/schedule.h"

#include <algorithm>

#include "timing/cycles.h"

namespace q7 {
namespace {

std::optional<int> successor(const RegisterState& registers, int index) {
  const LayerFields& fields = registers.fields();
  const LayerRegisters& own = registers.of(index);
  if (own.has(fields.stop)) return std::nullopt;
  if (own.has(fields.jump)) return own.get(fields.next_layer);
  // A jump may pass over the final layer, so only equality ends the run.
  if (index == registers.quadrants[0].final_layer()) return std::nullopt;
  return index + 1;
}

bool joins_chain(const RegisterState& registers, const Schedule& schedule, int index) {
  return registers.mode(ctrl::kStreaming) && schedule.chain_length == schedule.layers.size() &&
         std::cmp_equal(index, schedule.chain_length) && index < kMaxStreamingLayers &&
         (index == 0 || registers.of(index).has(registers.fields().stream_start));
}

void find_feeding_quadrants(const RegisterState& registers, Schedule& schedule) {
  const LayerFields& fields = registers.fields();
  schedule.frame_words = registers.of(0).get(fields.frame);
  for (int quadrant = 0; quadrant < kQuadrants; ++quadrant)
    if (registers.running.at(quadrant) &&
        (registers.quadrants.at(quadrant).ctrl & ctrl::kFifoInput) != 0 &&
        registers.of(schedule.layers.front().index, quadrant).has(fields.processors))
      schedule.feeding.push_back(quadrant);
}

}  // namespace

std::int64_t Schedule::cycles(const Device& device) const {
  std::int64_t sum = kStartCycles;
  for (const DecodedLayer& layer : layers) sum += layer_cycles(layer.scan, device);
  return sum;
}

Schedule decode_schedule(const RegisterState& registers, Findings& findings) {
  Schedule schedule;
  for (std::optional<int> index = registers.quadrants[0].first_layer(); index;
       index = successor(registers, *index)) {
    if (*index >= registers.device->layers) {
      findings.add("D11",
                   fmt::format("the sequence of layers runs on to layer {}; the {} has {}", *index,
                               registers.device->name, registers.device->layers),
                   "check the final layer in LAYERS, and any jump in NEXT");
      break;
    }
    if (std::ranges::count(schedule.layers, *index, &DecodedLayer::index) > 0) {
      findings.add("D11",
                   fmt::format("layer {} leads back to layer {}, so the inference never ends",
                               schedule.layers.back().index, *index),
                   "check its NEXT register, which `next_sequence` sets");
      break;
    }
    const bool streaming = joins_chain(registers, schedule, *index);
    schedule.layers.push_back(decode_layer(registers, *index, streaming));
    if (streaming) ++schedule.chain_length;
  }
  if (!schedule.layers.empty()) find_feeding_quadrants(registers, schedule);
  return schedule;
}

}  // namespace q7
