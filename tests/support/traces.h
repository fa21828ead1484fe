// Bus traces for tests: made from a recipe, altered, played and compared.
#pragma once

#include <map>
#include <string>

#include "chip/trace.h"
#include "encode/program.h"
#include "support/networks.h"

namespace q7::test {

Program program_of(const Network& network, bool fifo = false);

/// A generated program with its known answer, ready to be spoiled.
struct Firmware {
  explicit Firmware(const Recipe& recipe);

  [[nodiscard]] const RegisterMap& map() const { return *trace.device->registers; }
  [[nodiscard]] const LayerFields& fields() const { return map().fields; }

  /// Changes a field in every quadrant in use, or in one.
  Firmware& set(int layer, const Field& field, std::uint32_t value, int only_quadrant = -1);
  /// Flips bits in every value that is written to CTRL.
  Firmware& flip_ctrl(std::uint32_t bits, int only_quadrant = -1);
  /// Adds a command just before a phase begins.
  Firmware& insert(std::string_view phase, TraceCommand command);
  Firmware& drop(std::string_view phase);

  /// The findings of a replay as text; empty if there are none.
  [[nodiscard]] std::string findings() const;

  std::vector<int> quadrants;
  Trace trace;
};

std::string findings_of(const Trace& trace);

/// What the writes before the first `wait` leave behind, by place. Zeros are left out.
std::map<std::string, std::string> state_at_start(const Trace& trace);
/// By byte address.
std::map<std::uint32_t, std::uint8_t> expected_bytes(const Trace& trace);

}  // namespace q7::test
