// Bus traces as text.
#pragma once

#include <string>

#include "chip/trace.h"
#include "formats/files/text_file.h"

namespace q7 {

/// Plain or gzipped. Throws Error.
Trace read_trace(const std::string& path);
Trace parse_trace(const TextFile& file);

std::string print_trace(const Trace& trace);

}  // namespace q7
