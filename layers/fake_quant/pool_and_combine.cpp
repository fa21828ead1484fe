#include <algorithm>
#include <cmath>

#include "core/layer.h"
#include "core/report.h"
#include "fake_quant/grid.h"
#include "q7/fake_quant.h"

namespace q7::fake_quant {
namespace {

double pool_window(const Pool& settings, const Tensor<double>& input, int channel, int top,
                   int left) {
  double sum = 0;
  double largest = -HUGE_VAL;
  for (int y = 0; y < settings.window.rows; ++y) {
    for (int x = 0; x < settings.window.columns; ++x) {
      const double value =
          input(channel, top + y * settings.dilation.rows, left + x * settings.dilation.columns);
      sum += value;
      largest = std::max(largest, value);
    }
  }
  if (settings.kind == PoolKind::max) return largest;
  const double steps = sum * kStepsPerUnit / settings.window.area();
  return (settings.round_average ? std::round(steps) : std::trunc(steps)) / kStepsPerUnit;
}

/// The two's-complement byte that a value stands for, sign-extended.
long bits_of(double value) { return std::lround(clip_to_range(value) * kStepsPerUnit); }

double apply(Elementwise operation, double left, double right) {
  if (operation == Elementwise::add) return left + right;
  if (operation == Elementwise::sub) return left - right;
  const long bits = operation == Elementwise::bit_or ? bits_of(left) | bits_of(right)
                                                     : bits_of(left) ^ bits_of(right);
  return static_cast<double>(bits) / kStepsPerUnit;
}

}  // namespace

Tensor<double> pool(const Pool& settings, const Tensor<double>& input) {
  require_valid(settings, input.shape());
  const Shape out = output_shape(settings, input.shape());
  Tensor<double> output(out);
  for (int channel = 0; channel < out.channels; ++channel)
    for (int row = 0; row < out.rows; ++row)
      for (int column = 0; column < out.columns; ++column)
        output(channel, row, column) = pool_window(
            settings, input, channel, row * settings.stride.rows, column * settings.stride.columns);
  return output;
}

Tensor<double> combine(Elementwise operation, std::span<const Tensor<double>> operands) {
  if (operands.empty()) refuse({}, "there are no operands", "give at least one");
  Tensor<double> output = operands[0];
  for (const Tensor<double>& operand : operands.subspan(1)) {
    if (operand.shape() != output.shape())
      refuse({},
             fmt::format("the operands are {} and {}", to_string(output.shape()),
                         to_string(operand.shape())),
             "operands need equal shapes");
    std::ranges::transform(
        output.values(), operand.values(), output.values().begin(),
        [&](double left, double right) { return apply(operation, left, right); });
  }
  for (double& value : output.values()) value = clip_to_range(value);
  return output;
}

}  // namespace q7::fake_quant
