#pragma once

#include <string>

#include "encode/program.h"

namespace q7 {

/// The accelerator accesses of the generated `main.c`, as text. docs/firmware.md has the format.
std::string print_trace(const Program& program, const KnownAnswer& answer);

}  // namespace q7
