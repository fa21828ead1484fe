// Firmware's accesses to the accelerator, as a value. docs/chip-model.md has their text form.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "device/device.h"

namespace q7 {

struct TraceCommand {
  enum class Kind {
    phase,  ///< A label without effect.
    write,
    write8,
    poll,
    wait,
    expect
  };

  Kind kind = Kind::wait;
  std::uint32_t address = 0;
  std::uint32_t mask = 0;             ///< Of a poll or an expectation.
  std::vector<std::uint32_t> values;  ///< For consecutive words.
  std::string label;
  int line = 0;
};

struct Trace {
  const Device* device = nullptr;
  std::string file;
  std::vector<TraceCommand> commands;
};

}  // namespace q7
