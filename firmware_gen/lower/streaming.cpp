#include "lower/streaming.h"

#include <algorithm>

#include "core/math.h"

namespace q7 {
namespace {

constexpr int kChwRingWords = 12;

int words_for(const HardwareLayer& hw, int pixels) {
  return hw.place.chw ? ceil_div(pixels, kLanes) : pixels;
}

StreamSettings padded_size_settings(const HardwareLayer& hw, const HardwareLayer* previous) {
  const Extent window = hw.pool.window;
  const Extent stride = hw.pool.stride;
  const int earlier_window_rows = (window.rows - 1) * hw.in.columns;
  StreamSettings settings;
  if (previous == nullptr) {
    settings = {.start = (earlier_window_rows + window.columns) * window.rows,
                .per_pixel = (stride.columns - 1) * hw.operands(),
                .per_row = earlier_window_rows * hw.operands()};
  } else {
    const int producer_row = previous->pooled.columns + 2 * previous->pad.columns;
    settings = {.start = producer_row * (previous->kernel.rows + window.rows - 2) +
                         previous->kernel.columns + window.columns + 1,
                .per_pixel = stride.columns * hw.operands(),
                .per_row = (stride.rows - 1) * producer_row + window.columns * hw.operands()};
  }
  const int spare = std::max({stride.columns, window.columns, hw.transposed ? 2 : 1});
  settings.ring = hw.place.chw
                      ? kChwRingWords
                      : round_up(settings.start + earlier_window_rows + spare, hw.in_passes.count);
  return settings;
}

/// The measures that the address-step devices derive their settings from.
struct Window {
  explicit Window(const HardwareLayer& hw)
      : rows(std::max(hw.pool.window.rows * hw.pool.dilation.rows, hw.pool.stride.rows)),
        columns(
            std::max(hw.pool.window.columns * hw.pool.dilation.columns, hw.pool.stride.columns)),
        padded_row(hw.in.columns + 2 * hw.pad.columns),
        prefetch((rows * padded_row + hw.pad.columns + 2 * columns) * hw.operands() +
                 (hw.place.readahead ? hw.pool.stride.columns : 0)) {}

  int rows;
  int columns;
  int padded_row;
  int prefetch;
};

StreamSettings first_address_step_settings(const HardwareLayer& hw) {
  const Window window(hw);
  const Extent stride = hw.pool.stride;
  const int width = hw.in.columns;
  const bool plain = stride.rows == 1 && hw.pool.window.rows == 1;
  const int prefetch = plain ? window.columns : window.prefetch;
  int leftover = width % stride.columns;
  if (leftover < hw.pool.window.columns - 1) leftover += stride.columns;

  const int per_pixel = words_for(hw, stride.columns * hw.operands() - (plain ? 1 : 0));
  const int per_row = words_for(
      hw, stride.rows == 1 ? per_pixel + leftover
                           : (stride.rows - 1) * width + leftover + hw.pool.window.columns - 1);
  const int ring = prefetch + window.columns + (stride.columns - 1) * window.padded_row;
  return {.start = words_for(hw, prefetch),
          .per_pixel = per_pixel,
          .per_row = per_row == 0 ? 0 : per_row + 1,
          .ring = hw.place.chw ? ring * kLanes * stride.columns : ring};
}

StreamSettings later_address_step_settings(const HardwareLayer& hw, bool ends_stream) {
  const Window window(hw);
  const Extent stride = hw.pool.stride;
  const int width = hw.in.columns;
  int steps = width / window.columns;
  if (steps * stride.columns + hw.pool.window.columns > width) --steps;
  const int leftover = window.columns == 1 ? 0 : width - steps * window.columns;

  const int start = (hw.pad.columns > 0 ? hw.pad.columns : stride.rows) * window.padded_row +
                    window.prefetch + (ends_stream ? leftover * stride.columns : 0);
  const int per_pixel = stride.columns * hw.operands();
  const int per_further_pass = window.rows * width + hw.pad.columns + window.columns;
  const int passes = hw.in_passes.count;
  return {.start = start,
          .per_pixel = per_pixel,
          .per_row = (stride.rows == 1 ? per_pixel : (stride.rows - 1) * width) + leftover,
          .ring = round_up(start + (passes - 1) * per_further_pass + window.columns, passes)};
}

}  // namespace

int frame_words(const HardwareLayer& first) {
  return words_for(first, static_cast<int>(first.layer->input.shape.pixels()));
}

StreamSettings stream_settings(const HardwareNetwork& hardware, std::size_t position) {
  const std::vector<HardwareLayer>& layers = hardware.layers;
  const HardwareLayer& hw = layers[position];
  const bool by_padded_size = hardware.device().scan_style == ScanStyle::padded_size;
  if (!hw.place.streaming) {
    if (position > 0 || !hardware.fifo) return {};
    return {.start = frame_words(hw) * (by_padded_size ? hw.pool.window.rows : 1)};
  }

  StreamSettings settings;
  if (by_padded_size) {
    settings = padded_size_settings(hw, position == 0 ? nullptr : &layers[position - 1]);
  } else if (position == 0) {
    settings = first_address_step_settings(hw);
  } else {
    const bool ends_stream = position + 1 == layers.size() || !layers[position + 1].place.streaming;
    settings = later_address_step_settings(hw, ends_stream);
  }
  for (std::size_t i = 0; i < position; ++i) {
    const int passes = layers[i].in_passes.count;
    settings.earlier_passes += layers[i].place.tcalc ? round_up(passes, 4) : passes;
    settings.line_buffer_start += layers[i].line_length() * passes;
  }
  return settings;
}

}  // namespace q7
