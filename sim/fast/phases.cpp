#include "fast/phases.h"

#include "core/layer.h"

namespace q7::fast {
namespace {

/// One axis of a phase.
struct Axis {
  struct Tap {
    int index;
    int distance;  ///< From the first input.
  };
  int first_output = 0;
  int first_input = 0;
  std::vector<Tap> taps;
};

std::vector<Axis> axes_of(const Convolution& conv, int taps, int padding) {
  if (conv.op != Operator::conv_transpose2d) {
    Axis axis{.first_input = -padding};
    for (int i = 0; i < taps; ++i) axis.taps.push_back({i, i * conv.dilation});
    return {axis};
  }
  // Output r takes input m through tap r + padding - 2m.
  return {{padding % 2, (padding + 1) / 2 - 1, {{2, 0}, {0, 1}}},
          {1 - padding % 2, padding / 2, {{1, 0}}}};
}

Extent reach_of(const Convolution& conv) {
  return conv.op == Operator::conv_transpose2d ? Extent{1, 1} : padding_extent(conv);
}

}  // namespace

// To the operator, all of a flattened input is one cell. The cells that pad it lie above and below.
Extent border_needed(const Layer& layer, const Convolution& conv) {
  const Extent reach = reach_of(conv);
  if (!layer.flatten) return reach;
  return {layer.pooled.rows * (reach.rows * (1 + 2 * reach.columns) + reach.columns), 0};
}

std::vector<Phase> phases_of(const Layer& layer, const Convolution& conv, const Image& input) {
  const Extent kernel = kernel_extent(conv);
  const std::int64_t column_step =
      layer.flatten ? input.shape.rows * input.row_step : input.pixel_step;
  const std::int64_t row_step =
      layer.flatten ? column_step * (1 + 2 * reach_of(conv).columns) : input.row_step;
  std::vector<Phase> phases;
  for (const Axis& rows : axes_of(conv, kernel.rows, padding_extent(conv).rows)) {
    for (const Axis& columns : axes_of(conv, kernel.columns, padding_extent(conv).columns)) {
      Phase& phase = phases.emplace_back(
          Phase{.first_output = {rows.first_output, columns.first_output},
                .output_stride = conv.op == Operator::conv_transpose2d ? 2 : 1,
                .first_input = rows.first_input * row_step + columns.first_input * column_step,
                .row_step = row_step,
                .column_step = column_step});
      for (const Axis::Tap& y : rows.taps)
        for (const Axis::Tap& x : columns.taps)
          phase.taps.push_back(
              {y.index * kernel.columns + x.index,
               static_cast<std::int32_t>(y.distance * row_step + x.distance * column_step)});
    }
  }
  return phases;
}

}  // namespace q7::fast
