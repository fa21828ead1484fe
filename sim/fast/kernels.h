#pragma once

#include <string_view>
#include <vector>

#include "fast/panel.h"

namespace q7::fast {

struct Kernel {
  std::string_view name;
  int max_blocks = 1;  ///< In one panel.
  void (*run)(const Panel&) = nullptr;
};

constexpr Kernel avx512_vnni_kernel(void (*run)(const Panel&)) { return {"avx512-vnni", 4, run}; }

/// The fastest first. The portable kernel is always among them.
std::vector<Kernel> kernels_for_this_cpu();

}  // namespace q7::fast
