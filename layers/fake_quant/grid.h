// 8-bit data, seen as real numbers.
#pragma once

#include <algorithm>

namespace q7::fake_quant {

constexpr double kStepsPerUnit = 128;

inline double clip_to_range(double value) { return std::clamp(value, -1.0, 127 / kStepsPerUnit); }

}  // namespace q7::fake_quant
