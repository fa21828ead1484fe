#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>

#include "core/layer.h"
#include "network/rules.h"

namespace q7 {
namespace {

constexpr int kMaxPoolSpan = 16;
constexpr int kMaxFlattenPixels = 256;

struct Subject {
  const Layer& layer;
  const Device& device;
  LayerReport report;

  [[nodiscard]] bool is_multipass() const { return layer.input.shape.channels > kProcessors; }
};

void check_size(const Subject& s, std::string_view what, const Shape& shape) {
  if (shape.channels > kMaxChannels) {
    s.report
        .error("operation", "its {} has {} channels; the accelerator takes {}", what,
               shape.channels, kMaxChannels)
        .help("use fewer channels");
  } else if (std::max(shape.rows, shape.columns) > s.device.max_side) {
    s.report
        .error("operation", "its {} is {}; the {} takes {} rows and columns", what,
               to_string(shape), s.device.name, s.device.max_side)
        .help("shrink the data, or spread it over more channels (see `--fold`)");
  } else if (shape.size() > kMaxTensorSize) {
    s.report
        .error("operation", "its {} is {}, more than the {} values that q7 handles", what,
               to_string(shape), kMaxTensorSize)
        .help("shrink the data; no device holds a hundredth of it");
  }
}

void padded_frame_fits(const Subject& s) {
  if (s.device.scan_style != ScanStyle::padded_size || !s.layer.conv || s.layer.flatten) return;
  const Convolution& conv = *s.layer.conv;
  const Shape& in = s.layer.input.shape;
  const int side = std::max(in.rows, in.columns);
  const int padded = conv.op == Operator::conv_transpose2d ? 2 * side + 2 * (2 - conv.padding)
                                                           : side + 2 * conv.padding;
  if (padded > s.device.max_side)
    s.report
        .error("pad", "with its padding the layer scans {} rows or columns; the {} counts to {}",
               padded, s.device.name, s.device.max_side)
        .help("shrink the data, or use `--device max78002`");
}

void flatten_is_short(const Subject& s) {
  if (s.layer.flatten && s.layer.pooled.pixels() > kMaxFlattenPixels)
    s.report
        .error("flatten", "`flatten` takes at most {} values per channel, but its input {} has {}",
               kMaxFlattenPixels, to_string(s.layer.pooled), s.layer.pooled.pixels())
        .help("pool in a layer before this one");
}

void pool_window_is_small(const Subject& s) {
  const Pool& pool = s.layer.pool;
  const int span = 1 + std::max((pool.window.rows - 1) * pool.dilation.rows,
                                (pool.window.columns - 1) * pool.dilation.columns);
  if (span > kMaxPoolSpan)
    s.report
        .error(pool_key(pool), "the `{}` window spans {} rows or columns; the limit is {}",
               pool_key(pool), span, kMaxPoolSpan)
        .help("pool in two layers");
}

void pool_stride_is_small_and_square(const Subject& s) {
  const Extent stride = s.layer.pool.stride;
  if (std::max(stride.rows, stride.columns) > kMaxPoolSpan)
    s.report.error("pool_stride", "`pool_stride` is above {}", kMaxPoolSpan)
        .help("stride in two layers");
  if (!s.layer.is_one_dimensional() && stride.rows != stride.columns)
    s.report
        .error("pool_stride", "`pool_stride` is {} for rows but {} for columns", stride.rows,
               stride.columns)
        .help("the accelerator has one stride for both axes; give a single number");
}

/// Only a flatten layer far beyond what the hardware can run has enough weights to fail this.
void sum_fits_accumulator(const Subject& s) {
  if (!s.layer.flatten || !s.layer.conv) return;
  constexpr std::int64_t kRoomForBiasAndRounding = 1 << 22;
  constexpr std::int64_t kLimit =
      std::numeric_limits<std::int32_t>::max() - kRoomForBiasAndRounding;
  const Convolution& conv = *s.layer.conv;
  for (int out = 0; out < conv.out_channels; ++out) {
    std::int64_t largest_sum = 0;
    for (int in = 0; in < conv.in_channels; ++in)
      for (int tap = 0; tap < kernel_extent(conv).area(); ++tap)
        largest_sum += std::int64_t{128} *
                       std::abs(s.layer.parameters->weights[kernel_start(conv, out, in) + tap]);
    if (largest_sum <= kLimit) continue;
    s.report.error("flatten", "a sum over {} inputs can overflow 32 bits", conv.in_channels)
        .help("pool in a layer before this one");
    return;
  }
}

void multipass_conv1d_is_unpadded(const Subject& s) {
  const auto& conv = s.layer.conv;
  if (s.device.errata.padded_multipass_conv1d && s.is_multipass() && conv &&
      conv->op == Operator::conv1d && conv->padding > 0)
    s.report
        .error("pad", "the {} cannot pad a conv1d with more than 64 input channels (it has {})",
               s.device.name, conv->in_channels)
        .help("use `pad: 0`, or at most 64 input channels");
}

void multipass_pooling_is_global(const Subject& s) {
  if (s.device.errata.pooled_multipass_passthrough && s.is_multipass() && !s.layer.conv &&
      s.layer.has_pool_window() && s.layer.output.pixels() > 1)
    s.report
        .error(pool_key(s.layer.pool),
               "without a convolution, the {} pools more than 64 channels only down to 1x1",
               s.device.name)
        .help("move `{}` into the next convolution", pool_key(s.layer.pool));
}

void multipass_elementwise_stands_alone(const Subject& s) {
  const bool does_more = s.layer.conv || s.layer.has_pool_window() || s.layer.pool.stride.rows > 1;
  if (needs_row_folding(s.layer, s.device) && does_more)
    s.report
        .error("eltwise",
               "the {} cannot pool or convolve in a layer that combines {} operands of {} channels",
               s.device.name, s.layer.input.operands, s.layer.input.shape.channels)
        .help("give the element-wise operation a layer of its own");
}

void elementwise_has_no_bias(const Subject& s) {
  if (s.device.errata.elementwise_with_bias && s.layer.input.operands > 1 && s.layer.conv &&
      !s.layer.conv->depthwise && s.layer.has_nonzero_bias())
    s.report
        .error("eltwise", "the {} cannot add a bias in a layer with an element-wise operation",
               s.device.name)
        .help("give the element-wise operation a layer of its own");
}

constexpr std::array kRules{padded_frame_fits,           flatten_is_short,
                            pool_window_is_small,        pool_stride_is_small_and_square,
                            sum_fits_accumulator,        multipass_conv1d_is_unpadded,
                            multipass_pooling_is_global, multipass_elementwise_stands_alone,
                            elementwise_has_no_bias};

}  // namespace

bool needs_reset_layer(const Network& network, const Layer& layer) {
  const auto position = std::ranges::find(network.order, layer.id.number);
  return network.device->errata.average_after_elementwise && layer.pool.kind == PoolKind::average &&
         layer.has_pool_window() && position != network.order.begin() &&
         network.layers[*std::prev(position)].input.operands > 1;
}

bool needs_row_folding(const Layer& layer, const Device& device) {
  const int passes = passes_for(layer.input.shape.channels).count;
  const int operands = layer.input.operands;
  return device.errata.multipass_elementwise && operands > 1 && passes > 1 &&
         (operands != 2 || passes != 2);
}

bool check_resolved_layer(const Layer& layer, const Device& device, Report& report) {
  const Subject subject{layer, device, LayerReport(layer.id, report)};
  const int errors_before = report.error_count();
  check_size(subject, "input", layer.input.shape);
  if (report.error_count() == errors_before) check_size(subject, "output", layer.output);
  if (report.error_count() > errors_before) return false;
  for (const auto rule : kRules) rule(subject);
  return true;
}

}  // namespace q7
