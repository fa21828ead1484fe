#include "affine/products.h"
#include "affine/windows.h"

namespace q7::affine {
namespace {

struct Channels {
  std::int64_t inputs_per_group = 0;
  std::int64_t outputs_per_group = 0;
};

Channels channels_of(const QuantizedTensor& input, const QuantizedTensor& weights,
                     const Geometry& geometry) {
  const std::int64_t groups = geometry.groups;
  const Dimensions& sizes = weights.sizes;
  if (groups < 1 || sizes[0] % groups != 0 ||
      input.sizes[1] != (geometry.transposed ? sizes[0] : sizes[1] * groups))
    refuse_sizes(fmt::format("for {} in {}, the weights are", counted(input.sizes[1], "channel"),
                             counted(groups, "group")),
                 sizes,
                 "give outputs x inputs per group, or if transposed inputs x outputs per group");
  if (!geometry.transposed) return {sizes[1], sizes[0] / groups};
  if (weights.quantizer.axis)
    refuse({}, "a transposed convolution's weights are quantized per channel",
           "give them one scale and zero point");
  return {sizes[0] / groups, sizes[1]};
}

}  // namespace

QuantizedTensor convolve(const QuantizedTensor& input, const Weights& weights,
                         const Geometry& geometry, const Quantizer& output) {
  require_valid(input);
  require_valid(weights.weights);
  const Windows windows(spatial_axes(input.sizes), spatial_axes(weights.weights.sizes), geometry);
  const auto [inputs_per_group, outputs_per_group] = channels_of(input, weights.weights, geometry);
  const std::int64_t outputs = outputs_per_group * geometry.groups;
  require_valid(weights, outputs);

  Dimensions sizes{input.sizes[0], outputs};
  sizes.insert(sizes.end(), windows.output.begin(), windows.output.end());
  std::vector<std::int64_t> sums(checked_count(sizes));
  const std::vector<std::int32_t> values = centred(input);
  const std::vector<std::int32_t> kernels = centred(weights.weights);
  for (std::int64_t plane = 0; plane < input.sizes[0] * outputs; ++plane) {
    const std::int64_t out = plane % outputs;
    for (std::int64_t member = 0; member < inputs_per_group; ++member) {
      const std::int64_t in = out / outputs_per_group * inputs_per_group + member;
      const std::int64_t kernel = geometry.transposed
                                      ? in * outputs_per_group + out % outputs_per_group
                                      : out * inputs_per_group + member;
      const std::int64_t source = plane / outputs * input.sizes[1] + in;
      for (const Link& link : windows.links)
        sums[plane * windows.output_pixels + link.output] +=
            std::int64_t{values[source * windows.input_pixels + link.input]} *
            kernels[kernel * windows.taps + link.tap];
    }
  }
  return requantize(sums, sizes, 1, input, weights, output);
}

}  // namespace q7::affine
