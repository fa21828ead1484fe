#pragma once

#include <vector>

#include "fast/panel.h"

namespace q7::fast {

/// The fastest first. The portable kernel is always among them.
std::vector<Kernel> kernels_for_this_cpu();

}  // namespace q7::fast
