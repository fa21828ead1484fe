// The definition of every operation, in plain loops.
#pragma once

#include <cstdint>
#include <span>

#include "network/network.h"
#include "q7/layer.h"

namespace q7::reference {

using Values = Tensor<std::int32_t>;

Values pool(const Pool& settings, const Values& input);
Values combine(Elementwise operation, std::span<const Values> operands);
/// Pools, combines and flattens: what the layer's convolution reads.
Values operator_input(const Layer& layer, std::vector<Values> operands);
Values convolve(const Convolution& conv, const QuantizedParameters& parameters,
                const Values& input);

}  // namespace q7::reference
