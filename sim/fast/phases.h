// Which inputs each output of a layer's operator reads.
#pragma once

#include <cstdint>
#include <vector>

#include "fast/image.h"
#include "network/network.h"

namespace q7::fast {

/// Outputs that use the same taps. Only a transposed convolution has more than one such set: it has
/// four, and so never multiplies by its inserted zeros.
struct Phase {
  struct Tap {
    int index;            ///< Into a kernel.
    std::int32_t offset;  ///< From an output's first input.
  };

  Extent first_output;
  int output_stride = 1;
  /// In bytes: the first output's first input, and the way from there to that of the next outputs.
  std::int64_t first_input = 0;
  std::int64_t row_step = 0;
  std::int64_t column_step = 0;
  std::vector<Tap> taps;

  [[nodiscard]] std::int32_t input_of(int row, int column) const {
    return static_cast<std::int32_t>(first_input + row / output_stride * row_step +
                                     column / output_stride * column_step);
  }
};

/// The border that the input of the layer's operator must have.
Extent border_needed(const Layer& layer, const Convolution& conv);

std::vector<Phase> phases_of(const Layer& layer, const Convolution& conv, const Image& input);

}  // namespace q7::fast
