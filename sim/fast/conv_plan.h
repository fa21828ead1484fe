#pragma once

#include <cstdint>
#include <vector>

#include "fast/packed_panel.h"
#include "fast/panel.h"
#include "fast/phases.h"

namespace q7::fast {

/// Whether the kernel can max-pool the outputs of the layer's operator before it stores them.
bool can_pool_outputs(const Layer& layer, const Convolution& conv);

/// A layer's operator, with its weights packed for one kernel.
class ConvPlan {
 public:
  /// Where the outputs go.
  struct Route {
    std::int64_t origin = 0;
    OutputStage stage{};
    std::vector<std::vector<PixelOffsets>> pixels;  ///< By phase.
  };

  ConvPlan(const Layer& layer, const Convolution& conv, const Image& input, const Kernel& kernel);

  /// A pixel of `target` takes the largest of a window of 1x1, 2x1 or 2x2 outputs.
  [[nodiscard]] Route route_to(const Image& target, Extent window = {}) const;

  [[nodiscard]] std::int64_t scratch_bytes() const { return kernel_.tile_squares * patch_bytes_; }

  void run(const Route& route, std::int8_t* memory, std::int8_t* scratch) const;

 private:
  Kernel kernel_;
  Image input_;
  Method method_;
  OutputStage stage_;
  int patch_channels_;
  std::int64_t patch_bytes_;
  std::vector<Phase> phases_;
  std::vector<std::vector<PackedPanel>> panels_;  ///< By phase.
};

}  // namespace q7::fast
