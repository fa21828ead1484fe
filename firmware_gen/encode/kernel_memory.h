// Finds room for each layer's kernels, at the addresses that the vendor's generator chooses.
#pragma once

#include <map>
#include <vector>

#include "encode/program.h"
#include "lower/hardware_layer.h"

namespace q7 {

struct KernelRange {
  int first_word = 0;  ///< The same in all of the layer's processors.
  int count = 0;
};

struct KernelMemory {
  std::map<int, KernelRange> ranges;  ///< By layer number, for the layers that store kernels.
  std::vector<Block> loads;
};

KernelMemory fill_kernel_memory(const HardwareNetwork& hardware, Report& report);

}  // namespace q7
