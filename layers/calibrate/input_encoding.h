// How a calibrated network's input is made from the source model's.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "network/checkpoint.h"

namespace q7 {

/// The source model takes (pixel - mean) / deviation, for pixels from 0 to 1. Each list has one
/// value, or one per channel.
struct PixelNormalisation {
  std::vector<float> mean{0};
  std::vector<float> deviation{1};
};

struct InputEncoding {
  double scale = 1;  ///< The real value of one step.
  std::optional<PixelNormalisation> pixels;
};

/// floor(value / scale + 1/2), clipped to 8 bits. The values are finite.
void encode_input(std::span<const float> values, double scale, std::span<std::int8_t> steps);

void record_input_encoding(const InputEncoding& encoding, Checkpoint& checkpoint);
/// Nothing unless the checkpoint was calibrated. Throws Error.
std::optional<InputEncoding> recorded_input_encoding(const Checkpoint& checkpoint);

}  // namespace q7
