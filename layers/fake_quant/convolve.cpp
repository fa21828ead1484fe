// Every product and partial sum is a whole multiple of one power of two, and far below 2^53 of
// them, so doubles are exact in any order of summation.
#include <algorithm>
#include <cmath>

#include "core/layer.h"
#include "fake_quant/grid.h"
#include "q7/fake_quant.h"

namespace q7::fake_quant {
namespace {

/// The input with its zeros written out: the padding, and for a transposed convolution the zeros
/// between its pixels. Every operator is then a plain correlation.
Tensor<double> with_zeros(const Convolution& conv, const Tensor<double>& input) {
  const bool transposed = conv.op == Operator::conv_transpose2d;
  const int spread = transposed ? 2 : 1;
  const Extent border =
      transposed ? Extent{2 - conv.padding, 2 - conv.padding} : padding_extent(conv);
  const Shape& in = input.shape();
  Tensor<double> result(
      {in.channels, spread * in.rows + 2 * border.rows, spread * in.columns + 2 * border.columns});
  for (int channel = 0; channel < in.channels; ++channel)
    for (int row = 0; row < in.rows; ++row)
      for (int column = 0; column < in.columns; ++column)
        result(channel, border.rows + spread * row, border.columns + spread * column) =
            input(channel, row, column);
  return result;
}

/// Adds up one output channel. `sums` has the rows of `frame`, so that each tap is a single run
/// over both; the sums in the surplus columns are not used.
void correlate(const Convolution& conv, const QuantizedParameters& parameters,
               const Tensor<double>& frame, int out_channel, std::span<double> sums) {
  const double step = std::ldexp(1.0, 1 - parameters.weight_bits);
  std::ranges::fill(sums, parameters.bias.empty() ? 0 : parameters.bias[out_channel] * step);
  const Extent kernel = kernel_extent(conv);
  const ChannelRange inputs = inputs_of(conv, out_channel);
  for (int in = inputs.first; in < inputs.last; ++in) {
    for (int tap = 0; tap < kernel.area(); ++tap) {
      const int stored = conv.op == Operator::conv_transpose2d ? kernel.area() - 1 - tap : tap;
      const double weight = parameters.weights[kernel_start(conv, out_channel, in) + stored] * step;
      const double* values = &frame(in, tap / kernel.columns * conv.dilation, tap % kernel.columns);
      for (double& sum : sums) sum += weight * *values++;
    }
  }
}

double round_and_activate(double value, Activation activation) {
  double rounded = round_to_grid(value);
  if (activation == Activation::relu) rounded = std::max(rounded, 0.0);
  if (activation == Activation::abs) rounded = std::abs(rounded);
  return clip_to_range(rounded);
}

}  // namespace

Tensor<double> convolve_quantized(const Convolution& convolution,
                                  const QuantizedParameters& parameters,
                                  const Tensor<double>& input) {
  require_valid(convolution, parameters, input.shape());
  const Tensor<double> frame = with_zeros(convolution, input);
  const std::size_t row_step = frame.shape().columns;
  const double gain = std::ldexp(1.0, parameters.output_shift);
  const Shape out = output_shape(convolution, input.shape());
  Tensor<double> output(out);
  std::vector<double> sums((out.rows - 1) * row_step + out.columns);
  for (int channel = 0; channel < out.channels; ++channel) {
    correlate(convolution, parameters, frame, channel, sums);
    for (int row = 0; row < out.rows; ++row) {
      for (int column = 0; column < out.columns; ++column) {
        const double sum = sums[row * row_step + column];
        output(channel, row, column) =
            convolution.wide ? sum : round_and_activate(sum * gain, convolution.activation);
      }
    }
  }
  return output;
}

Tensor<double> convolve(const Convolution& convolution, const Parameters& parameters,
                        const Tensor<double>& input) {
  return convolve_quantized(convolution, quantize(parameters), input);
}

double output_scale(const Convolution& convolution, int weight_bits) {
  return convolution.wide ? std::ldexp(kStepsPerUnit, weight_bits - 1) : kStepsPerUnit;
}

Tensor<double> to_real(const Tensor<std::int8_t>& values) {
  Tensor<double> result(values.shape());
  std::ranges::transform(values.values(), result.values().begin(),
                         [](int value) { return value / kStepsPerUnit; });
  return result;
}

}  // namespace q7::fake_quant
