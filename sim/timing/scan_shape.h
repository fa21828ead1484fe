#pragma once

#include <algorithm>

#include "q7/layer.h"

namespace q7 {

/// What a hardware layer's pace depends on: its sizes, and none of its addresses.
struct ScanShape {
  Extent in;
  Extent pooled;  ///< Before upsampling.
  Extent kernel;
  Extent pad{0, 0};
  Pool pool;
  int passes = 1;
  int operands = 1;
  /// The outputs that a convolution computes, dummy ones included; a passthrough's time slots.
  int outputs = 1;
  int first_kernel_word = 0;

  bool convolves = false;
  bool transposed = false;
  bool pool_first = true;  ///< Or else the operands are combined first.
  bool long_flatten = false;
  bool chw = false;
  bool streaming = false;
  bool readahead = false;
  bool tcalc = false;

  /// With the zeros that a transposed convolution inserts, and without padding.
  [[nodiscard]] constexpr Extent scanned() const {
    return transposed ? Extent{2 * pooled.rows, 2 * pooled.columns} : pooled;
  }
  [[nodiscard]] constexpr Extent padded() const {
    return {scanned().rows + 2 * pad.rows, scanned().columns + 2 * pad.columns};
  }
  [[nodiscard]] constexpr Extent output() const {
    return {padded().rows - kernel.rows + 1, padded().columns - kernel.columns + 1};
  }
  /// Output pixels in a row: what the line buffer holds.
  [[nodiscard]] constexpr int line_length() const {
    return convolves ? std::max(1, output().columns) : 1;
  }
};

}  // namespace q7
