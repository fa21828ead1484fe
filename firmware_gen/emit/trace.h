#pragma once

#include <span>
#include <vector>

#include "chip/trace.h"
#include "encode/program.h"

namespace q7 {

/// From `cnn_init` to `cnn_configure`.
std::vector<TraceCommand> setup_commands(const Program& program);
/// Loads or feeds the input, starts, and waits.
std::vector<TraceCommand> inference_commands(const Program& program, std::span<const Block> input);

/// The accelerator accesses of the generated `main.c`.
Trace trace_of(const Program& program, const KnownAnswer& answer);

}  // namespace q7
