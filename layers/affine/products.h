// The sums of products of convolutions and linear layers, and their way to the output's levels.
#pragma once

#include <span>

#include "affine/steps.h"

namespace q7::affine {

/// Each value less its zero point. The tensor is valid. Throws Error if products could overflow.
std::vector<std::int32_t> centred(const QuantizedTensor& tensor);

/// Throws Error unless the weights are qint8, and the bias has a value for each output or none.
void require_valid(const Weights& weights, std::int64_t outputs);

/// The real value of one step of an output channel's sum.
float product_scale(float input_scale, const Weights& weights, std::size_t channel);

/// `channel_axis` is where `sizes` has the output channels.
QuantizedTensor requantize(std::span<const std::int64_t> sums, Dimensions sizes, int channel_axis,
                           const QuantizedTensor& input, const Weights& weights,
                           const Quantizer& output);

}  // namespace q7::affine
