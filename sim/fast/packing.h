#pragma once

#include <vector>

#include "fast/packed_panel.h"
#include "fast/panel.h"
#include "fast/phases.h"

namespace q7::fast {

/// The right shift that ends the layer's operator.
int right_shift_of(const Layer& layer);

/// Cuts the output channels into panels of nearly equal width, and lays out their weights.
std::vector<PackedPanel> pack_panels(const Layer& layer, const Convolution& conv,
                                     const Image& input, const Phase& phase, const Kernel& kernel,
                                     Method method);

}  // namespace q7::fast
