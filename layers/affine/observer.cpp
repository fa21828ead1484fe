#include <algorithm>
#include <cmath>
#include <limits>

#include "affine/steps.h"

namespace q7::affine {
namespace {

constexpr float kLeastScale = std::numeric_limits<float>::epsilon();

Range observed_levels(const Observer::Options& options) {
  const Range levels = options.levels.value_or(range_of(options.type));
  return options.reduce_range ? Range{levels.lowest >> 1, levels.highest >> 1} : levels;
}

double symmetric_zero_point(const Observer::Options& options) {
  if (options.type != Type::quint8) return 0;
  const Range levels = observed_levels(options);
  return options.levels ? (levels.lowest + levels.highest) / 2 : 128;
}

/// The scale, and the zero point.
std::pair<float, double> parameters_for(float minimum, float maximum,
                                        const Observer::Options& options) {
  const Range levels = observed_levels(options);
  const auto steps = static_cast<float>(std::int64_t{levels.highest} - levels.lowest);
  if (options.scheme == Observer::Scheme::float_zero_points) {
    const float step = (maximum - minimum) / steps;
    const float scale = step > kLeastScale ? step : 1;
    return {scale, -minimum / scale};
  }
  const float low = std::min(minimum, 0.0F);
  const float high = std::max(maximum, 0.0F);
  if (options.scheme == Observer::Scheme::symmetric)
    return {std::max(std::max(-low, high) / (steps / 2), kLeastScale),
            symmetric_zero_point(options)};
  const float scale = std::max((high - low) / steps, kLeastScale);
  return {scale, saturate(levels.lowest - double{std::nearbyint(low / scale)}, levels)};
}

}  // namespace

Observer::Observer(const Options& options) : options_(options) {
  const Range type = range_of(options.type);
  const Range given = options.levels.value_or(type);
  const Range levels = observed_levels(options);
  if (levels.lowest >= levels.highest || given.lowest < type.lowest || given.highest > type.highest)
    refuse({}, fmt::format("an observer's levels run from {} to {}", given.lowest, given.highest),
           fmt::format("give at least two, within {}..{}", type.lowest, type.highest));
  if (options.scheme == Scheme::float_zero_points && !options.axis)
    refuse({}, "float zero points exist only per channel", "give the observer an axis");
  if (const float constant = options.averaging_constant.value_or(1);
      std::isnan(constant) || constant < 0 || constant > 1)
    refuse({}, fmt::format("the averaging constant is {}", constant), "use one from 0 to 1");
}

void Observer::observe(const FloatTensor& batch) {
  require_valid(batch);
  if (batch.values.empty()) return;
  const std::optional<int> axis = options_.axis;
  if (axis && (*axis < 0 || *axis >= std::ssize(batch.sizes) ||
               (!minimum_.empty() && batch.sizes[*axis] != std::ssize(minimum_))))
    refuse_sizes("the observed batch is", batch.sizes,
                 fmt::format("give every batch the same number of channels on axis {}", *axis));

  const ChannelIndex channel_at(batch.sizes, axis);
  std::vector<float> lows(axis ? batch.sizes[*axis] : 1, HUGE_VALF);
  std::vector<float> highs(lows.size(), -HUGE_VALF);
  for (std::size_t i = 0; i < batch.values.size(); ++i) {
    const float value = batch.values[i];
    if (!std::isfinite(value))
      refuse({}, fmt::format("an observed value is {}", value), "remove it from the data");
    lows[channel_at(i)] = std::min(lows[channel_at(i)], value);
    highs[channel_at(i)] = std::max(highs[channel_at(i)], value);
  }
  const std::optional<float> constant = options_.averaging_constant;
  for (std::size_t channel = 0; channel < minimum_.size(); ++channel) {
    const float low = minimum_[channel];
    const float high = maximum_[channel];
    lows[channel] =
        constant ? low + *constant * (lows[channel] - low) : std::min(low, lows[channel]);
    highs[channel] =
        constant ? high + *constant * (highs[channel] - high) : std::max(high, highs[channel]);
  }
  minimum_ = std::move(lows);
  maximum_ = std::move(highs);
}

Quantizer Observer::quantizer() const {
  if (minimum_.empty()) return {.type = options_.type};
  Quantizer result{
      options_.type, {}, {}, options_.axis, options_.scheme == Scheme::float_zero_points};
  for (std::size_t channel = 0; channel < minimum_.size(); ++channel) {
    const auto [scale, zero_point] = parameters_for(minimum_[channel], maximum_[channel], options_);
    result.scales.push_back(scale);
    result.zero_points.push_back(zero_point);
  }
  return result;
}

}  // namespace q7::affine
