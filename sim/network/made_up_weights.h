// Weights that come from no checkpoint.
#pragma once

#include <optional>

#include "network/bind.h"
#include "network/network.h"

namespace q7 {

/// For a 1x1 convolution that only moves values: output channel `c` is input channel `c - shift`,
/// or 0 if there is none.
QuantizedParameters channel_shifter(const Convolution& conv, int shift);

/// Stand-ins of the size that `out_channels` asks for, with a bias, so that a network can be
/// placed before it is trained. Only layers that share weights get equal ones.
std::optional<BoundWeights> untrained_weights(const Description& description, int number,
                                              const Gather& input, const Device& device,
                                              Report& report);

}  // namespace q7
