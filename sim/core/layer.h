// Sizes and indices that follow from an operation's settings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "q7/layer.h"

namespace q7 {

/// No tensor may hold more values. It is 200 times the larger device's data memory.
constexpr std::int64_t kMaxTensorSize = std::int64_t{1} << 28;

std::string to_string(const Shape& shape);
std::string_view to_string(Operator op);
std::string_view to_string(Elementwise operation);

constexpr bool is_weight_width(std::int64_t bits) {
  return bits == 1 || bits == 2 || bits == 4 || bits == 8;
}

constexpr Extent kernel_extent(const Convolution& conv) {
  return {conv.kernel_size, conv.op == Operator::conv1d ? 1 : conv.kernel_size};
}

constexpr Extent padding_extent(const Convolution& conv) {
  return {conv.padding, conv.op == Operator::conv1d ? 0 : conv.padding};
}

/// The input channels `first` to `last - 1`.
struct ChannelRange {
  int first;
  int last;
};

constexpr ChannelRange inputs_of(const Convolution& conv, int out_channel) {
  return conv.depthwise ? ChannelRange{out_channel, out_channel + 1}
                        : ChannelRange{0, conv.in_channels};
}

/// Where the kernel that links two channels starts in QuantizedParameters::weights.
constexpr std::size_t kernel_start(const Convolution& conv, int out_channel, int in_channel) {
  const std::size_t taps = kernel_extent(conv).area();
  if (conv.depthwise) return taps * out_channel;
  if (conv.op == Operator::conv_transpose2d)
    return taps * (static_cast<std::size_t>(in_channel) * conv.out_channels + out_channel);
  return taps * (static_cast<std::size_t>(out_channel) * conv.in_channels + in_channel);
}

/// A size is 0 or less if the input is too small.
Shape output_shape(const Convolution& conv, const Shape& input);
Shape output_shape(const Pool& pool, const Shape& input);

/// The hardware's size formula for a dilated window of 3 or more can place it past the data.
bool last_window_is_inside(const Pool& pool, const Shape& input);

// Checks on the arguments of the public single-layer functions. They throw Error.
void require_valid(const Convolution& conv, std::size_t weights, std::size_t biases);
void require_valid(const Convolution& conv, const QuantizedParameters& parameters,
                   const Shape& input);
void require_valid(const Pool& pool, const Shape& input);

}  // namespace q7
