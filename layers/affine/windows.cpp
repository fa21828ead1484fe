#include "affine/windows.h"

namespace q7::affine {
namespace {

struct Axis {
  std::int64_t input;
  std::int64_t kernel;
  std::int64_t stride;
  std::int64_t padding;
  std::int64_t dilation;
  std::int64_t output_padding;
  bool transposed;

  [[nodiscard]] std::int64_t output() const {
    const std::int64_t reach = dilation * (kernel - 1) + 1;
    if (transposed) return (input - 1) * stride - 2 * padding + reach + output_padding;
    const std::int64_t room = input + 2 * padding - reach;
    return room < 0 ? 0 : room / stride + 1;
  }

  /// A transposed convolution has the same links, with input and output exchanged.
  [[nodiscard]] std::vector<Link> links() const {
    const std::int64_t strided = transposed ? input : output();
    const std::int64_t dense = transposed ? output() : input;
    std::vector<Link> result;
    for (std::int64_t from = 0; from < strided; ++from)
      for (std::int64_t tap = 0; tap < kernel; ++tap)
        if (const std::int64_t to = from * stride + tap * dilation - padding; to >= 0 && to < dense)
          result.push_back(transposed ? Link{from, tap, to} : Link{to, tap, from});
    return result;
  }
};

/// A setting's default is also its least value.
int setting(const std::vector<int>& values, std::size_t axis, std::size_t axes, int least,
            std::string_view name) {
  if (values.empty()) return least;
  if (values.size() != axes || values[axis] < least)
    refuse_sizes(fmt::format("the {} is", name), {values.begin(), values.end()},
                 fmt::format("give a value of at least {} for each spatial axis", least));
  return values[axis];
}

}  // namespace

Windows::Windows(const Dimensions& input, const Dimensions& kernel, const Geometry& geometry) {
  const std::size_t axes = input.size();
  if (kernel.size() != axes)
    refuse_sizes("the kernel is", kernel, "give it a size for each axis of " + to_string(input));
  for (std::size_t index = 0; index < axes; ++index) {
    const Axis axis{input[index],
                    kernel[index],
                    setting(geometry.stride, index, axes, 1, "stride"),
                    setting(geometry.padding, index, axes, 0, "padding"),
                    setting(geometry.dilation, index, axes, 1, "dilation"),
                    setting(geometry.output_padding, index, axes, 0, "output padding"),
                    geometry.transposed};
    if (axis.output_padding > 0 && !axis.transposed)
      refuse({}, "only a transposed convolution has output padding", "leave it out");
    if (axis.input < 1 || axis.kernel < 1 || axis.output() < 1)
      refuse_sizes(fmt::format("a kernel of {} gives no output for an input of", to_string(kernel)),
                   input, "pad more, or use a larger input");
    output.push_back(axis.output());
    checked_count({output_pixels, axis.output(), taps, axis.kernel});

    std::vector<Link> extended;
    const std::vector<Link> along_axis = axis.links();
    for (const Link& outer : links)
      for (const Link& inner : along_axis)
        extended.push_back({outer.input * axis.input + inner.input,
                            outer.tap * axis.kernel + inner.tap,
                            outer.output * output.back() + inner.output});
    links = std::move(extended);
    input_pixels *= axis.input;
    taps *= axis.kernel;
    output_pixels *= output.back();
  }
}

Dimensions spatial_axes(const Dimensions& sizes) {
  if (sizes.size() != 3 && sizes.size() != 4)
    refuse_sizes("a tensor of a convolution or pool is", sizes,
                 "give two axes, such as batch and channels, before one or two spatial ones");
  return {sizes.begin() + 2, sizes.end()};
}

}  // namespace q7::affine
