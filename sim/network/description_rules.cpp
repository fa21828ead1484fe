#include <array>
#include <cstdlib>

#include "core/arithmetic.h"
#include "core/layer.h"
#include "network/rules.h"

namespace q7 {
namespace {

struct Described {
  const LayerDescription& layer;
  const Device& device;
  LayerReport report;

  [[nodiscard]] bool has(std::string_view key) const { return layer.id.where.has(key); }
  [[nodiscard]] bool has_pool_key() const { return has("max_pool") || has("avg_pool"); }
};

void passthrough_only_moves_data(const Described& s) {
  const LayerDescription& layer = s.layer;
  if (layer.op) return;
  const auto forbid = [&](bool used, std::string_view key) {
    if (used)
      s.report.error(key, "a layer without a convolution has no `{}`", key)
          .help("drop `{}`, or move it to a convolution; a 1x1 identity convolution will do", key);
  };
  forbid(layer.activation != Activation::none, "activate");
  forbid(layer.pad != 0, "pad");
  forbid(layer.output_shift.value_or(0) != 0, "output_shift");
  forbid(s.has("dilation"), "dilation");
  forbid(layer.flatten, "flatten");
  forbid(layer.wide, "output_width");
  forbid(layer.groups != 1, "groups");
  forbid(layer.bypass, "bypass");
}

void pad_is_below_kernel_size(const Described& s) {
  if (!s.layer.op || s.layer.pad < s.layer.kernel_size) return;
  s.report
      .error("pad", "`pad` is {}{}, but must be less than the kernel size, {}", s.layer.pad,
             s.has("pad") ? "" : " by default", s.layer.kernel_size)
      .help("write `pad: {}`", s.layer.kernel_size - 1);
}

void stride_is_fixed(const Described& s) {
  const bool transposed = s.layer.op == Operator::conv_transpose2d;
  const int stride = transposed && !s.has_pool_key() ? 2 : 1;
  if (s.layer.stride && *s.layer.stride != Extent{stride, stride})
    s.report.error("stride", "`stride` can only be {} here", stride)
        .help("drop `stride`; to keep every n-th row and column of the input, use `pool_stride`");
  const int output_pad = transposed ? 1 : 0;
  if (s.layer.output_pad.value_or(output_pad) != output_pad)
    s.report.error("output_pad", "`output_pad` can only be {} here", output_pad)
        .help("drop `output_pad`");
}

void only_conv1d_dilates(const Described& s) {
  const LayerDescription& layer = s.layer;
  if (!layer.op || layer.dilation == Extent{}) return;
  if (layer.op != Operator::conv1d || (layer.kernel_size == 1 && layer.dilation.rows > 1))
    s.report.error("dilation", "only a conv1d with a kernel longer than 1 has `dilation`")
        .help("drop `dilation`");
}

void flatten_stands_alone(const Described& s) {
  if (!s.layer.flatten || !s.layer.op) return;
  if (s.layer.op == Operator::conv1d)
    s.report.error("flatten", "a conv1d cannot `flatten`").help("use `operation: linear`");
  if (s.layer.pool.window.area() > 1)
    s.report.error("flatten", "a layer cannot both pool and `flatten`")
        .help("pool in a layer of its own before this one, with `operation: none`");
}

void depthwise_is_a_plain_convolution(const Described& s) {
  if (s.layer.groups > 1 && (s.layer.flatten || s.layer.op == Operator::linear))
    s.report.error("groups", "a linear or flatten layer has no `groups`").help("drop `groups`");
}

void channel_shift_is_plain(const Described& s) {
  const LayerDescription& layer = s.layer;
  if (layer.shift_channels &&
      (layer.op != Operator::conv2d || layer.kernel_size > 1 || layer.groups > 1 || layer.flatten ||
       layer.bypass || layer.weight_source || layer.quantization || layer.output_shift))
    s.report.error("shift_channels", "`shift_channels` makes the weights of a plain 1x1 conv2d")
        .help(
            "use `operation: conv2d` and `kernel_size: 1x1`, with no other key that concerns "
            "weights");
}

void bypass_has_no_weights(const Described& s) {
  if (!s.layer.bypass) return;
  if (s.layer.weight_source)
    s.report.error("weight_source", "a `bypass` layer has no weights to share")
        .help("drop `bypass` or `weight_source`");
  if (std::abs(s.layer.output_shift.value_or(0)) > kMaxTotalShift)
    s.report.error("output_shift", "`output_shift` is outside -15..15")
        .help("use 7 for the plain sum, and one less to halve it");
}

void pool_dilation_has_a_window(const Described& s) {
  if (s.has("pool_dilation") && !s.has_pool_key())
    s.report.error("pool_dilation", "`pool_dilation` needs a pool window")
        .help("add `max_pool` or `avg_pool`, or drop the key");
}

void conv1d_has_one_operand(const Described& s) {
  if (s.layer.op == Operator::conv1d && s.layer.operands > 1)
    s.report.error("eltwise", "a conv1d layer has no element-wise operation")
        .help("put it in a layer of its own, with `operation: {}`", to_string(s.layer.elementwise));
}

void wide_output_has_no_activation(const Described& s) {
  if (s.layer.op && s.layer.wide && s.layer.activation != Activation::none)
    s.report.error("activate", "a 32-bit output has no activation")
        .help("drop `activate` or `output_width: 32`");
}

void pooling_last_has_two_operands(const Described& s) {
  if (s.layer.pool_first) return;
  if (s.layer.operands == 1 || s.layer.pool.window.area() == 1) {
    s.report
        .error("pool_first",
               "`pool_first: false` needs a pool window and an element-wise operation")
        .help("drop `pool_first`");
  } else if (s.layer.operands > 2) {
    s.report.error("pool_first", "`pool_first: false` takes 2 operands, not {}", s.layer.operands)
        .help("pool in a layer of its own, after this one");
  }
}

void long_dilation_is_plain(const Described& s) {
  const LayerDescription& layer = s.layer;
  const int dilation = layer.dilation.rows;
  if (layer.op != Operator::conv1d || !is_folded_dilation(layer.kernel_size, dilation)) return;
  const auto require = [&](bool holds, std::string_view key, std::string_view what) {
    if (!holds)
      s.report
          .error(key,
                 "a kernel of {} with `dilation: {}` spans more than 9 samples, so it needs {}",
                 layer.kernel_size, dilation, what)
          .help("change `{}`, or lower `dilation` to {}", key,
                kMaxStretchedReach / (layer.kernel_size - 1));
  };
  require(layer.kernel_size <= 3, "kernel_size", "a kernel of at most 3");
  require(layer.pad == 0, "pad", "`pad: 0`");
  require(layer.pool.window.rows == 1, pool_key(layer.pool), "its pooling in another layer");
  require(!layer.bypass, "bypass", "weights of its own");
  if (dilation > s.device.max_dilation)
    s.report
        .error("dilation", "`dilation` is {}; the {} allows {}", dilation, s.device.name,
               s.device.max_dilation)
        .help("lower `dilation`, or pool before this layer");
}

void device_has_the_features(const Described& s) {
  const LayerDescription& layer = s.layer;
  const auto require = [&](bool used, bool present, std::string_view key, std::string_view what) {
    if (used && !present)
      s.report.error(key, "the {} has no {}", s.device.name, what)
          .help("do without this `{}`, or use `--device max78002`", key);
  };
  require(layer.op && layer.groups > 1, s.device.depthwise, "groups", "depthwise convolution");
  require(layer.quantization && layer.quantization->binary, s.device.binary_weights, "quantization",
          "binary weights");
  require(layer.bypass, s.device.bypass, "bypass", "kernel bypass");
  require(layer.pool.dilation != Extent{}, s.device.pool_dilation, "pool_dilation",
          "dilated pooling");
  require(layer.next && *layer.next != layer.id.number + 1, s.device.jumps, "next_sequence",
          "jumps between layers");
}

constexpr std::array kShapeRules{
    passthrough_only_moves_data, pad_is_below_kernel_size, stride_is_fixed,
    only_conv1d_dilates,         flatten_stands_alone,     depthwise_is_a_plain_convolution,
    bypass_has_no_weights,       channel_shift_is_plain,   pool_dilation_has_a_window,
    conv1d_has_one_operand};

constexpr std::array kOtherRules{wide_output_has_no_activation, pooling_last_has_two_operands,
                                 long_dilation_is_plain, device_has_the_features};

}  // namespace

bool check_described_layer(const LayerDescription& layer, const Device& device, Report& report) {
  if (layer.unreadable) return false;
  const Described subject{layer, device, LayerReport(layer.id, report)};
  const int errors_before = report.error_count();
  for (const auto rule : kShapeRules) rule(subject);
  const bool shape_is_sure = !layer.faulty && report.error_count() == errors_before;
  for (const auto rule : kOtherRules) rule(subject);
  return shape_is_sure;
}

}  // namespace q7
