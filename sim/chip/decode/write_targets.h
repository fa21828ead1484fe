// Where a layer's results go.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "chip/decode/decode.h"

namespace q7 {

/// Where one result of the first output pixel goes.
struct WriteTarget {
  int memory = 0;
  int base = 0;             ///< The word that the write pointer names.
  std::int64_t offset = 0;  ///< From there; a ring wraps this.
  int lane = 0;             ///< 0 for a 32-bit result, which fills its word.
};

/// One for each output of a convolution, else for each channel; nothing for a result that is
/// dropped. The layer's counts must have been checked.
std::vector<std::optional<WriteTarget>> write_targets(const RegisterState& registers,
                                                      const DecodedLayer& layer);

}  // namespace q7
