#include "affine/steps.h"

#include <algorithm>
#include <cmath>

#include "core/layer.h"

namespace q7::affine {

Uniform::Uniform(const Quantizer& quantizer) : range(range_of(quantizer.type)) {
  if (quantizer.axis)
    refuse({}, "an operator's input or output is quantized per channel",
           "only weights may be; give one scale and zero point for the whole tensor");
  require_valid(quantizer, {});
  scale = static_cast<float>(quantizer.scales[0]);
  zero_point = static_cast<std::int32_t>(quantizer.zero_points[0]);
}

Uniform::Uniform(const QuantizedTensor& tensor) : Uniform(tensor.quantizer) {
  require_valid(tensor);
}

std::int32_t Uniform::level_at(float steps) const {
  return saturate(std::nearbyint(steps) + static_cast<float>(zero_point), range);
}

std::int32_t saturate(double level, Range range) {
  if (std::isnan(level))
    refuse({}, "a value to be quantized is NaN", "check the inputs and the parameters");
  return static_cast<std::int32_t>(std::clamp<double>(level, range.lowest, range.highest));
}

ChannelIndex::ChannelIndex(const Dimensions& sizes, std::optional<int> axis) {
  if (!axis) return;
  channels_ = sizes[*axis];
  for (std::size_t later = *axis + 1; later < sizes.size(); ++later) inner_ *= sizes[later];
}

void refuse_sizes(std::string_view subject, const Dimensions& sizes, std::string help) {
  refuse({}, fmt::format("{} {}", subject, to_string(sizes)), std::move(help));
}

std::size_t checked_count(const Dimensions& sizes) {
  const std::optional<std::int64_t> count = element_count(sizes, kMaxTensorSize);
  if (!count)
    refuse_sizes("the result would be", sizes,
                 fmt::format("a tensor holds at most {} values", kMaxTensorSize));
  return *count;
}

}  // namespace q7::affine
