#include "fast/winograd.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>

#include "core/math.h"

namespace q7::fast {
namespace {

constexpr int kTaps = 9;
constexpr int kWordsInGroup = 2;
constexpr std::uint32_t kScale = 9 << kWinogradShift;

/// One row or column of a kernel, times 24; the last point only times 6.
std::array<int, kPatchSide> transform_taps(int a, int b, int c) {
  return {6 * a, -4 * (a + b + c), -4 * (a - b + c), a + 2 * b + 4 * c, a - 2 * b + 4 * c, 6 * c};
}

std::array<std::int16_t, kPatchPoints> transform_kernel(const std::int8_t* taps) {
  const std::array rows{transform_taps(taps[0], taps[1], taps[2]),
                        transform_taps(taps[3], taps[4], taps[5]),
                        transform_taps(taps[6], taps[7], taps[8])};
  std::array<std::int16_t, kPatchPoints> points{};
  for (int x = 0; x < kPatchSide; ++x) {
    const std::array column = transform_taps(rows[0][x], rows[1][x], rows[2][x]);
    for (int y = 0; y < kPatchSide; ++y)
      points[y * kPatchSide + x] = static_cast<std::int16_t>(column[y]);
  }
  return points;
}

bool scaled_sums_fit(const Layer& layer, const Convolution& conv) {
  constexpr std::int64_t kRoomForBiasAndRounding = 1 << 22;
  constexpr std::int64_t kLimit =
      (std::int64_t{1} << (31 - kWinogradShift)) - kRoomForBiasAndRounding;
  for (int out = 0; out < conv.out_channels; ++out) {
    std::int64_t magnitudes = 0;
    for (const int weight :
         std::span(layer.parameters->weights)
             .subspan(kernel_start(conv, out, 0), std::size_t{kTaps} * conv.in_channels))
      magnitudes += std::abs(weight);
    if (128 * magnitudes > kLimit) return false;
  }
  return true;
}

/// Compares counts of vector instructions.
bool saves_time(const Layer& layer, const Convolution& conv, const Kernel& kernel) {
  constexpr std::int64_t kPerTransform = 250;
  // Without a dot-product instruction a product takes two.
  const std::int64_t per_product = kernel.needs_chains ? 2 : 1;
  // The weights take 8 times the memory. With fewer squares, the time goes on fetching them.
  const int fewest_squares = kernel.needs_chains ? 3 : 8;

  const std::int64_t vectors = ceil_div(conv.out_channels, kernel.lanes);
  const std::int64_t squares = std::max(
      ceil_div(layer.output.rows, kSquareSide) * ceil_div(layer.output.columns, kSquareSide),
      fewest_squares);
  const std::int64_t direct = layer.output.pixels() * vectors * kTaps *
                              ceil_div(conv.in_channels, kGroupBytes) * per_product;
  const std::int64_t transforms = vectors + ceil_div(conv.in_channels, 2 * kernel.lanes);
  const std::int64_t products = vectors * kPatchPoints * ceil_div(conv.in_channels, kWordsInGroup);
  const std::int64_t winograd = squares * (products * per_product + transforms * kPerTransform);
  return kernel.winograd_margin * static_cast<double>(winograd) < static_cast<double>(direct);
}

}  // namespace

bool suits_winograd(const Layer& layer, const Convolution& conv, const Kernel& kernel) {
  return kernel.transform != nullptr && conv.op == Operator::conv2d && conv.kernel_size == 3 &&
         !conv.depthwise && !layer.flatten && conv.in_channels > kGroupBytes &&
         saves_time(layer, conv, kernel) && scaled_sums_fit(layer, conv);
}

int patch_channels(const Convolution& conv, const Kernel& kernel) {
  return round_up(conv.in_channels, kWordsInGroup * kernel.lanes);
}

void pack_for_winograd(const Layer& layer, const Convolution& conv, const Kernel& kernel,
                       PackedPanel& panel) {
  const int groups = ceil_div(conv.in_channels, kWordsInGroup);
  for (int point = 0; point < kPatchPoints; ++point)
    for (int group = 0; group < groups; ++group)
      panel.group_offsets.push_back(point * patch_channels(conv, kernel) * 2 + group * kGroupBytes);

  const std::int64_t group_bytes = std::int64_t{panel.lanes} * kGroupBytes;
  panel.weights = Buffer(std::ssize(panel.group_offsets) * group_bytes);
  const int channels = std::min(panel.lanes, conv.out_channels - panel.first_channel);
  for (int in = 0; in < conv.in_channels; ++in) {
    for (std::int64_t lane = 0; lane < channels; ++lane) {
      std::int8_t* target =
          panel.weights.data() + in / 2 * group_bytes + (lane * kWordsInGroup + in % 2) * 2;
      const std::size_t taps = kernel_start(conv, panel.first_channel + static_cast<int>(lane), in);
      for (const std::int16_t point : transform_kernel(&layer.parameters->weights[taps])) {
        std::memcpy(target, &point, sizeof point);
        target += groups * group_bytes;
      }
    }
  }
  for (std::uint32_t& sum : panel.initial_sums) sum *= kScale;
}

}  // namespace q7::fast
