#include "fast/packing.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/layer.h"
#include "core/math.h"
#include "fast/chains.h"
#include "fast/winograd.h"

namespace q7::fast {
namespace {

class Packer {
 public:
  Packer(const Layer& layer, const Convolution& conv, const Image& input, const Phase& phase,
         const Kernel& kernel, Method method)
      : layer_(layer), conv_(conv), input_(input), phase_(phase), kernel_(kernel), method_(method) {
    if (method == Method::dense) form_groups();
  }

  [[nodiscard]] PackedPanel pack(int first_channel, int lanes) const {
    PackedPanel panel{.first_channel = first_channel, .lanes = lanes};
    panel.initial_sums.resize(lanes);
    for (int channel = 0; channel < channels_of(panel); ++channel)
      panel.initial_sums[lane_of(channel)] = initial_sum(first_channel + channel);
    if (method_ == Method::winograd) {
      pack_for_winograd(layer_, conv_, kernel_, panel);
      return panel;
    }
    method_ == Method::dense ? pack_dense(panel) : pack_depthwise(panel);
    if (kernel_.needs_chains) cut_into_chains(panel, 127 + input_.flip);
    return panel;
  }

 private:
  /// A byte of the input that a dense panel multiplies.
  struct Term {
    std::int32_t offset;
    std::size_t weight;  ///< Of the first output channel.
    std::int64_t group = 0;
  };

  /// A group need not end with a pixel: with a single channel, it holds a whole row of the kernel.
  void form_groups() {
    for (const Phase::Tap& tap : phase_.taps)
      for (int channel = 0; channel < conv_.in_channels; ++channel)
        terms_.push_back(
            {tap.offset + channel_offset(channel), kernel_start(conv_, 0, channel) + tap.index});
    std::ranges::sort(terms_, {}, &Term::offset);
    for (Term& term : terms_) {
      if (group_offsets_.empty() || term.offset >= group_offsets_.back() + kGroupBytes)
        group_offsets_.push_back(term.offset);
      term.group = std::ssize(group_offsets_) - 1;
    }
  }

  [[nodiscard]] std::int32_t channel_offset(int channel) const {
    if (!layer_.flatten) return channel;
    const Shape& shape = input_.shape;
    const std::int64_t pixel = channel % shape.pixels();
    return static_cast<std::int32_t>(input_.offset(pixel / shape.columns, pixel % shape.columns) +
                                     channel / shape.pixels());
  }

  [[nodiscard]] int channels_of(const PackedPanel& panel) const {
    return std::min(panel.lanes, conv_.out_channels - panel.first_channel);
  }

  [[nodiscard]] int lane_of(int channel) const {
    if (method_ != Method::depthwise) return channel;
    const int inner = channel % kernel_.lanes;
    return channel - inner + inner % kGroupBytes * (kernel_.lanes / kGroupBytes) +
           inner / kGroupBytes;
  }

  /// The bias, the half that rounds, and what undoes the offset of a flipped input.
  [[nodiscard]] std::uint32_t initial_sum(int out) const {
    const QuantizedParameters& parameters = *layer_.parameters;
    std::int64_t sum = (1 << right_shift_of(layer_)) / 2;
    if (!parameters.bias.empty()) sum += std::int64_t{kBiasScale} * parameters.bias[out];
    const ChannelRange inputs = inputs_of(conv_, out);
    for (int in = inputs.first; input_.flip != 0 && in < inputs.last; ++in)
      for (const Phase::Tap& tap : phase_.taps)
        sum -= std::int64_t{input_.flip} *
               parameters.weights[kernel_start(conv_, out, in) + tap.index];
    return static_cast<std::uint32_t>(sum);
  }

  void pack_dense(PackedPanel& panel) const {
    const std::int64_t group_bytes = std::int64_t{panel.lanes} * kGroupBytes;
    panel.group_offsets = group_offsets_;
    panel.weights = Buffer(std::ssize(group_offsets_) * group_bytes);
    const std::size_t channel_step = kernel_start(conv_, 1, 0);
    const std::int8_t* weights = &layer_.parameters->weights[panel.first_channel * channel_step];
    const std::size_t channels = channels_of(panel);
    for (const Term term : terms_) {
      std::int8_t* target = panel.weights.data() + term.group * group_bytes + term.offset -
                            group_offsets_[term.group];
      for (std::size_t lane = 0; lane < channels; ++lane)
        target[lane * kGroupBytes] = weights[lane * channel_step + term.weight];
    }
  }

  void pack_depthwise(PackedPanel& panel) const {
    const std::int64_t group_bytes = std::int64_t{panel.lanes} * kGroupBytes;
    panel.weights = Buffer(std::ssize(phase_.taps) * group_bytes);
    std::int8_t* group = panel.weights.data();
    for (const Phase::Tap& tap : phase_.taps) {
      panel.group_offsets.push_back(tap.offset + panel.first_channel);
      for (int i = 0; i < channels_of(panel); ++i)
        group[lane_of(i) * kGroupBytes + i % kGroupBytes] =
            layer_.parameters->weights[kernel_start(conv_, panel.first_channel + i, 0) + tap.index];
      group += group_bytes;
    }
  }

  const Layer& layer_;
  const Convolution& conv_;
  const Image& input_;
  const Phase& phase_;
  const Kernel& kernel_;
  Method method_;
  std::vector<Term> terms_;
  std::vector<std::int32_t> group_offsets_;
};

}  // namespace

int right_shift_of(const Layer& layer) {
  return layer.wide() ? 0 : std::max(kFractionBits - layer.parameters->total_shift(), 0);
}

std::vector<PackedPanel> pack_panels(const Layer& layer, const Convolution& conv,
                                     const Image& input, const Phase& phase, const Kernel& kernel,
                                     Method method) {
  const Packer packer(layer, conv, input, phase, kernel, method);
  const int vectors = ceil_div(conv.out_channels, kernel.lanes);
  const int count =
      ceil_div(vectors, method == Method::dense ? kernel.max_vectors : kMaxNarrowVectors);
  std::vector<PackedPanel> panels;
  for (int i = 0; i < count; ++i) {
    const int first = ceil_div(i * vectors, count);
    const int last = ceil_div((i + 1) * vectors, count);
    panels.push_back(packer.pack(first * kernel.lanes, (last - first) * kernel.lanes));
  }
  return panels;
}

}  // namespace q7::fast
