// The disassembler: what a layer's registers mean.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "chip/decode/schedule.h"

namespace q7 {

struct Explanation {
  int layer = 0;
  std::string operation;  ///< "60x16x16 -> 56x8x8, max pool 2x2 stride 2, conv2d 3x3 pad 1, ReLU"
  /// By topic: "reads", "kernels", "bias" and "writes". A topic that does not apply is left out.
  std::vector<std::pair<std::string, std::string>> details;
  std::int64_t cycles = 0;
};

/// The layers need not be sound.
std::vector<Explanation> explain(const RegisterState& registers, const Schedule& schedule);

}  // namespace q7
