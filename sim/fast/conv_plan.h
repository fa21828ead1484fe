#pragma once

#include <cstdint>
#include <vector>

#include "fast/image.h"
#include "fast/kernels.h"
#include "network/network.h"

namespace q7::fast {

/// The pixel step of a layer's output: whole blocks, so that kernels store whole vectors.
int output_pixel_step(int channels);

/// A layer's operator, cut into panels and with its weights packed for one kernel.
class ConvPlan {
 public:
  /// `non_negative`: no input value is below 0, so the bytes can be read as unsigned as they are.
  ConvPlan(const Layer& layer, const Convolution& conv, bool non_negative, const Kernel& kernel);

  /// How the pooled input must be laid out.
  [[nodiscard]] const FrameLayout& frame() const { return frame_; }

  void run(const std::int8_t* frame, std::int8_t* output) const;

 private:
  struct PackedPanel {
    int first_channel = 0;
    int blocks = 0;
    std::vector<std::int32_t> group_offsets;
    Buffer weights;
    std::vector<std::int32_t> initial_sums;
    bool pairs_fit_16_bits = true;
  };

  /// Output pixels that use the same taps. Only a transposed convolution has more than one such
  /// set: it has four, and so never multiplies by its inserted zeros.
  struct Phase {
    std::vector<PixelOffsets> pixels;
    std::vector<PackedPanel> panels;
  };

  class Builder;

  Kernel kernel_;
  FrameLayout frame_;
  OutputStage stage_{};
  std::vector<Phase> phases_;
};

}  // namespace q7::fast
