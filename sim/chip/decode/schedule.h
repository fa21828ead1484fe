// The layers that a start would run, decoded before any of them does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "chip/decode/decode.h"
#include "chip/findings.h"

namespace q7 {

struct Schedule {
  std::vector<DecodedLayer> layers;  ///< In the order they run.
  std::size_t chain_length = 0;      ///< The first so many stream.
  std::vector<int> feeding;          ///< The quadrants whose FIFOs supply the first layer.
  int frame_words = 0;               ///< What each of those supplies.

  [[nodiscard]] std::span<const DecodedLayer> chain() const {
    return std::span(layers).first(chain_length);
  }
  [[nodiscard]] std::int64_t cycles(const Device& device) const;
};

/// Follows the links from layer to layer. A sequence without an end is cut short and reported.
Schedule decode_schedule(const RegisterState& registers, Findings& findings);

}  // namespace q7
