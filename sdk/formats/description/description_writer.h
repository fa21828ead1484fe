#pragma once

#include <string>
#include <vector>

#include "network/description.h"

namespace q7 {

/// As YAML that reads back the same, under `head`'s lines of comment. Keys that have their
/// default are left out, unless the vendor's tool wants them.
std::string print_description(const Description& description, const std::vector<std::string>& head);

}  // namespace q7
