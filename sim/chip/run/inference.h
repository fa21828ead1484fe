// Runs a checked schedule on the memories.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "chip/decode/schedule.h"
#include "chip/run/output_stage.h"

namespace q7 {

using Fifos = std::array<std::vector<std::uint32_t>, kQuadrants>;

struct Machine {
  explicit Machine(const Device& device) : registers(device), latched(device), memories(device) {}

  RegisterState registers;
  RegisterState latched;  ///< As they were at the last start, when they were checked.
  Memories memories;
  Fifos fifos;
  Findings findings;
  StoreObserver observer;
  std::uint32_t executions = Writer::kBus;  ///< Of layers so far, to tell writers apart.
};

/// Each feeding FIFO must hold a frame, and is emptied. Throws FirmwareFault.
std::vector<Fingerprint> run_inference(const Schedule& schedule, Machine& machine);

}  // namespace q7
