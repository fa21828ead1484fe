#include "fast/conv_plan.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "core/arithmetic.h"
#include "core/layer.h"
#include "core/math.h"

namespace q7::fast {
namespace {

OutputStage output_stage(const Convolution& conv, int total_shift) {
  return {.wide = conv.wide,
          .right_shift = std::max(kFractionBits - total_shift, 0),
          .left_shift = std::max(total_shift - kFractionBits, 0),
          .absolute = conv.activation == Activation::abs,
          .lowest = static_cast<std::int8_t>(conv.activation == Activation::relu ? 0 : -128)};
}

/// A byte of the frame that a kernel multiplies.
struct Term {
  std::int32_t offset;  ///< From the pixel's source offset.
  int in_channel;
  int tap;
};

/// One axis of a phase: which outputs it makes, and what they read.
struct AxisPhase {
  struct Output {
    int index;
    int first_input;  ///< In the padded frame.
  };
  struct Tap {
    int index;
    int distance;  ///< From the first input.
  };
  std::vector<Output> outputs;
  std::vector<Tap> taps;
};

std::vector<AxisPhase> axis_phases(const Convolution& conv, int outputs, int taps) {
  if (conv.op != Operator::conv_transpose2d) {
    AxisPhase phase;
    for (int i = 0; i < outputs; ++i) phase.outputs.push_back({i, i});
    for (int i = 0; i < taps; ++i) phase.taps.push_back({i, i * conv.dilation});
    return {phase};
  }
  // Output r takes input m through tap r + padding - 2m. The frame has one pixel of padding.
  std::vector<AxisPhase> phases{{.taps = {{2, 0}, {0, 1}}}, {.taps = {{1, 1}}}};
  for (int i = 0; i < outputs; ++i)
    phases[(i + conv.padding) % 2].outputs.push_back({i, (i + conv.padding) / 2});
  return phases;
}

}  // namespace

class ConvPlan::Builder {
 public:
  Builder(const Layer& layer, const Convolution& conv, bool non_negative)
      : layer_(layer),
        conv_(conv),
        // A single channel is not padded to a group, so that one group holds a whole kernel row.
        pixel_step_(layer.pooled.channels == 1 ? 1 : round_up(layer.pooled.channels, kGroupBytes)),
        input_offset_(non_negative ? 0 : 128),
        stage_(output_stage(conv, layer.parameters->total_shift())) {
    // To the convolution, all of a flattened input is one cell.
    const Shape cells = layer.flatten ? Shape{1, 1, 1} : layer.pooled;
    cell_step_ = pixel_step_ * (layer.flatten ? layer.pooled.pixels() : 1);
    padding_ = conv.op == Operator::conv_transpose2d ? Extent{1, 1} : padding_extent(conv);
    cell_row_step_ = cell_step_ * (cells.columns + 2 * padding_.columns);
    frame_bytes_ = cell_row_step_ * (cells.rows + 2 * padding_.rows);
  }

  [[nodiscard]] const OutputStage& stage() const { return stage_; }

  [[nodiscard]] FrameLayout frame() const {
    return {.pixel_step = pixel_step_,
            .row_step = layer_.flatten ? pixel_step_ * layer_.pooled.columns : cell_row_step_,
            .origin = cell_offset(padding_.rows, padding_.columns),
            .bytes = frame_bytes_,
            .flip = static_cast<std::uint8_t>(input_offset_)};
  }

  [[nodiscard]] std::vector<Phase> phases(int max_blocks) const {
    const Extent kernel = kernel_extent(conv_);
    std::vector<Phase> result;
    for (const AxisPhase& rows : axis_phases(conv_, layer_.output.rows, kernel.rows))
      for (const AxisPhase& columns : axis_phases(conv_, layer_.output.columns, kernel.columns))
        result.push_back({pixels(rows, columns), panels(rows, columns, max_blocks)});
    return result;
  }

 private:
  [[nodiscard]] std::int32_t cell_offset(int row, int column) const {
    return static_cast<std::int32_t>(row * cell_row_step_ + column * cell_step_);
  }

  [[nodiscard]] std::int32_t channel_offset(int channel) const {
    if (!layer_.flatten) return channel;
    const std::int64_t pixels = layer_.pooled.pixels();
    return static_cast<std::int32_t>(channel % pixels * pixel_step_ + channel / pixels);
  }

  [[nodiscard]] std::vector<PixelOffsets> pixels(const AxisPhase& rows,
                                                 const AxisPhase& columns) const {
    const int step = output_pixel_step(conv_.out_channels);
    std::vector<PixelOffsets> result;
    for (const AxisPhase::Output& row : rows.outputs)
      for (const AxisPhase::Output& column : columns.outputs)
        result.push_back({cell_offset(row.first_input, column.first_input),
                          (row.index * layer_.output.columns + column.index) * step});
    return result;
  }

  [[nodiscard]] std::vector<Term> terms(const AxisPhase& rows, const AxisPhase& columns,
                                        ChannelRange channels) const {
    std::vector<Term> result;
    for (const AxisPhase::Tap& row : rows.taps)
      for (const AxisPhase::Tap& column : columns.taps)
        for (int channel = channels.first; channel < channels.last; ++channel)
          result.push_back({cell_offset(row.distance, column.distance) + channel_offset(channel),
                            channel, row.index * kernel_extent(conv_).columns + column.index});
    std::ranges::sort(result, {}, &Term::offset);
    return result;
  }

  /// Panels of nearly equal width. A depthwise block reads only its own channels, so it is alone.
  [[nodiscard]] std::vector<PackedPanel> panels(const AxisPhase& rows, const AxisPhase& columns,
                                                int max_blocks) const {
    const int blocks = ceil_div(conv_.out_channels, kBlockChannels);
    const int count = conv_.depthwise ? blocks : ceil_div(blocks, max_blocks);
    std::vector<PackedPanel> result;
    for (int i = 0; i < count; ++i) {
      const int first = i * blocks / count * kBlockChannels;
      const int last = std::min((i + 1) * blocks / count * kBlockChannels, conv_.out_channels);
      const ChannelRange inputs{inputs_of(conv_, first).first, inputs_of(conv_, last - 1).last};
      result.push_back(pack({first, last}, terms(rows, columns, inputs)));
    }
    return result;
  }

  [[nodiscard]] PackedPanel pack(ChannelRange outputs, const std::vector<Term>& terms) const {
    PackedPanel panel{.first_channel = outputs.first,
                      .blocks = ceil_div(outputs.last - outputs.first, kBlockChannels)};
    const std::int64_t group_bytes = std::int64_t{panel.blocks} * kBlockBytes;
    std::vector<std::int64_t> positions;
    for (const Term& term : terms) {
      if (panel.group_offsets.empty() || term.offset >= panel.group_offsets.back() + kGroupBytes)
        panel.group_offsets.push_back(term.offset);
      positions.push_back((std::ssize(panel.group_offsets) - 1) * group_bytes + term.offset -
                          panel.group_offsets.back());
    }
    const std::int64_t bytes = std::ssize(panel.group_offsets) * group_bytes;
    panel.weights = Buffer(bytes);
    panel.initial_sums.resize(group_bytes / kGroupBytes);
    for (int out = outputs.first; out < outputs.last; ++out) {
      const std::int64_t lane = out - outputs.first;
      std::int64_t weight_sum = 0;
      for (std::size_t i = 0; i < terms.size(); ++i) {
        if (conv_.depthwise && terms[i].in_channel != out) continue;
        const std::int8_t weight =
            layer_.parameters
                ->weights[kernel_start(conv_, out, terms[i].in_channel) + terms[i].tap];
        panel.weights.data()[positions[i] + lane * kGroupBytes] = weight;
        weight_sum += weight;
      }
      panel.initial_sums[lane] = initial_sum(out, weight_sum);
    }
    panel.pairs_fit_16_bits = pairs_fit_16_bits(panel.weights.data(), bytes);
    return panel;
  }

  /// The bias, the half that rounds, and what undoes the offset of the unsigned input.
  [[nodiscard]] std::int32_t initial_sum(int out_channel, std::int64_t weight_sum) const {
    const std::vector<std::int8_t>& bias = layer_.parameters->bias;
    const int half = stage_.wide ? 0 : (1 << stage_.right_shift) / 2;
    return static_cast<std::int32_t>((bias.empty() ? 0 : kBiasScale * bias[out_channel]) + half -
                                     input_offset_ * weight_sum);
  }

  [[nodiscard]] bool pairs_fit_16_bits(const std::int8_t* weights, std::int64_t count) const {
    const int largest_input = 127 + input_offset_;
    int largest = 0;
    for (std::int64_t i = 0; i < count; i += 2)
      largest = std::max(largest, std::abs(weights[i] + weights[i + 1]));
    // One product alone always fits, so weights of opposite signs are no danger.
    return largest * largest_input <= std::numeric_limits<std::int16_t>::max();
  }

  const Layer& layer_;
  const Convolution& conv_;
  std::int64_t pixel_step_;
  int input_offset_;
  OutputStage stage_;
  Extent padding_;
  std::int64_t cell_step_ = 0;
  std::int64_t cell_row_step_ = 0;
  std::int64_t frame_bytes_ = 0;
};

int output_pixel_step(int channels) { return round_up(channels, kBlockChannels); }

ConvPlan::ConvPlan(const Layer& layer, const Convolution& conv, bool non_negative,
                   const Kernel& kernel)
    : kernel_(kernel) {
  const Builder builder(layer, conv, non_negative);
  frame_ = builder.frame();
  stage_ = builder.stage();
  phases_ = builder.phases(kernel.max_blocks);
}

void ConvPlan::run(const std::int8_t* frame, std::int8_t* output) const {
  const std::int64_t value_bytes = stage_.wide ? 4 : 1;
  for (const Phase& phase : phases_)
    for (const PackedPanel& panel : phase.panels)
      kernel_.run({.frame = reinterpret_cast<const std::uint8_t*>(frame),
                   .pixels = phase.pixels.data(),
                   .pixel_count = static_cast<int>(phase.pixels.size()),
                   .group_offsets = panel.group_offsets.data(),
                   .group_count = static_cast<int>(panel.group_offsets.size()),
                   .blocks = panel.blocks,
                   .weights = panel.weights.data(),
                   .initial_sums = panel.initial_sums.data(),
                   .pairs_fit_16_bits = panel.pairs_fit_16_bits,
                   .stage = stage_,
                   .output = output + panel.first_channel * value_bytes});
}

}  // namespace q7::fast
