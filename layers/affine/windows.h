// Which input a kernel's tap links with which output, for convolutions and pools.
#pragma once

#include "affine/steps.h"

namespace q7::affine {

/// Positions within one channel of the input, the kernel and the output.
struct Link {
  std::int64_t input = 0;
  std::int64_t tap = 0;
  std::int64_t output = 0;
};

struct Windows {
  /// Both arguments hold only the spatial axes. Throws Error if nothing can be computed.
  Windows(const Dimensions& input, const Dimensions& kernel, const Geometry& geometry);

  Dimensions output;
  std::int64_t input_pixels = 1;
  std::int64_t taps = 1;
  std::int64_t output_pixels = 1;
  std::vector<Link> links{{}};  ///< A tap that falls on padding has none.
};

/// What follows the first two axes. Throws Error unless that is one or two axes.
Dimensions spatial_axes(const Dimensions& sizes);

}  // namespace q7::affine
