#pragma once

#include <cstdint>
#include <span>

#include "chip/chip.h"
#include "chip/trace.h"

namespace q7 {

struct ReplayResult {
  int inferences = 0;
  std::int64_t words_checked = 0;
  std::int64_t words_wrong = 0;
};

/// Plays the accesses, and checks the expectations among them. It stops at the first fault; the
/// chip's findings say whether there was one.
ReplayResult replay(std::span<const TraceCommand> commands, Chip& chip);

/// "0x50400000, at offset 0x0000 of data memory 0 (processors 0-3), written by layer 4"
std::string describe_word(const Device& device, std::uint32_t address, const DataWord& word);

}  // namespace q7
