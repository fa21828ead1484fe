// A layer must write to memory that exists and is powered.
#include "chip/check/check.h"
#include "chip/decode/write_targets.h"
#include "chip/run/memories.h"

namespace q7 {

void check_targets(const RegisterState& registers, const Schedule& schedule, Findings& findings) {
  for (const DecodedLayer& layer : schedule.layers) {
    for (const std::optional<WriteTarget>& target : write_targets(registers, layer)) {
      if (!target) continue;
      const int quadrant = target->memory / kMemoriesPerQuadrant;
      if (quadrant >= kQuadrants) {
        findings.add("D5",
                     fmt::format("layer {} writes to data memory {}; the last is {}", layer.index,
                                 target->memory, kDataMemories - 1),
                     "check its output processors, which WPTR holds");
        break;
      }
      if (!registers.running.at(quadrant)) {
        findings.add(
            "D7",
            fmt::format("layer {} writes to {}, but quadrant {} is not running", layer.index,
                        describe_place(target->memory, target->base), quadrant),
            "start that quadrant too, or use other output processors");
        break;
      }
    }
  }
}

}  // namespace q7
