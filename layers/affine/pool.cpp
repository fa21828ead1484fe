#include <algorithm>
#include <cmath>

#include "affine/windows.h"

namespace q7::affine {
namespace {

enum class Reduction { largest, mean };

QuantizedTensor pool(const QuantizedTensor& input, const std::vector<int>& window,
                     const std::vector<int>& stride, Reduction reduction) {
  const Uniform grid(input);
  const Windows windows(spatial_axes(input.sizes), {window.begin(), window.end()},
                        {.stride = stride.empty() ? window : stride});
  QuantizedTensor output{.sizes = {input.sizes[0], input.sizes[1]}, .quantizer = input.quantizer};
  output.sizes.insert(output.sizes.end(), windows.output.begin(), windows.output.end());
  const bool averages = reduction == Reduction::mean;
  for (std::int64_t plane = 0; plane < input.sizes[0] * input.sizes[1]; ++plane) {
    std::vector<double> results(windows.output_pixels, averages ? 0 : -HUGE_VAL);
    for (const Link& link : windows.links) {
      const double steps =
          static_cast<double>(input.values[plane * windows.input_pixels + link.input]) -
          grid.zero_point;
      double& result = results[link.output];
      result = averages ? result + steps : std::max(result, steps);
    }
    const double divisor = averages ? static_cast<double>(windows.taps) : 1;
    for (const double result : results)
      output.values.push_back(
          saturate(std::nearbyint(result / divisor) + grid.zero_point, grid.range));
  }
  return output;
}

}  // namespace

QuantizedTensor max_pool(const QuantizedTensor& input, const std::vector<int>& window,
                         const std::vector<int>& stride) {
  return pool(input, window, stride, Reduction::largest);
}

QuantizedTensor average_pool(const QuantizedTensor& input, const std::vector<int>& window,
                             const std::vector<int>& stride) {
  return pool(input, window, stride, Reduction::mean);
}

}  // namespace q7::affine
