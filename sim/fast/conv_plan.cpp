#include "fast/conv_plan.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/layer.h"
#include "fast/packing.h"
#include "fast/winograd.h"

namespace q7::fast {
namespace {

/// All panels pass over so many pixels, a whole number of any tile, while those are in the cache.
constexpr int kStripPixels = 192;

Method method_for(const Layer& layer, const Convolution& conv, const Kernel& kernel) {
  if (conv.depthwise) return Method::depthwise;
  return suits_winograd(layer, conv, kernel) ? Method::winograd : Method::dense;
}

OutputStage output_stage(const Layer& layer, const Convolution& conv) {
  const bool absolute = conv.activation == Activation::abs;
  const int left_shift = std::max(layer.parameters->total_shift() - kFractionBits, 0);
  return {.right_shift = right_shift_of(layer),
          .lowest = static_cast<std::int8_t>(conv.activation == Activation::relu ? 0 : -128),
          .plain = !conv.wide && !absolute && left_shift == 0,
          .wide = conv.wide,
          .absolute = absolute,
          .left_shift = left_shift};
}

/// Window by window, and down each column of a window.
std::vector<PixelOffsets> pixels_of(const Phase& phase, const Image& target, Extent window) {
  std::vector<PixelOffsets> pixels;
  const int stride = phase.output_stride;
  for (int row = phase.first_output.rows; row < target.shape.rows; row += stride)
    for (int column = phase.first_output.columns; column < target.shape.columns; column += stride)
      for (int i = 0; i < window.area(); ++i)
        pixels.push_back({phase.input_of(row * window.rows + i % window.rows,
                                         column * window.columns + i / window.rows),
                          static_cast<std::int32_t>(target.offset(row, column))});
  return pixels;
}

/// A square is in 2x2 windows, and both go down each column. Squares at the edge may overhang.
std::vector<PixelOffsets> squares_of(const Phase& phase, const Image& target, Extent window) {
  std::vector<PixelOffsets> pixels;
  for (int top = 0; top < target.shape.rows * window.rows; top += kSquareSide) {
    for (int left = 0; left < target.shape.columns * window.columns; left += kSquareSide) {
      for (int i = 0; i < kSquarePixels; ++i) {
        const int row = (top + i / 4 % 2 * 2 + i % 2) / window.rows;
        const int column = (left + i / 8 * 2 + i / 2 % 2) / window.columns;
        const bool inside = row < target.shape.rows && column < target.shape.columns;
        pixels.push_back({phase.input_of(top, left),
                          static_cast<std::int32_t>(inside ? target.offset(row, column)
                                                           : target.spare_offset())});
      }
    }
  }
  return pixels;
}

}  // namespace

bool can_pool_outputs(const Layer& layer, const Convolution& conv) {
  return conv.op != Operator::conv_transpose2d && output_stage(layer, conv).plain;
}

ConvPlan::ConvPlan(const Layer& layer, const Convolution& conv, const Image& input,
                   const Kernel& kernel)
    : kernel_(kernel),
      input_(input),
      method_(method_for(layer, conv, kernel)),
      stage_(output_stage(layer, conv)),
      patch_channels_(method_ == Method::winograd ? patch_channels(conv, kernel) : 0),
      patch_bytes_(std::int64_t{patch_channels_} * kPatchPoints * 2),
      phases_(phases_of(layer, conv, input)) {
  if (method_ == Method::winograd) stage_.right_shift += kWinogradShift;
  for (const Phase& phase : phases_)
    panels_.push_back(pack_panels(layer, conv, input, phase, kernel, method_));
}

ConvPlan::Route ConvPlan::route_to(const Image& target, Extent window) const {
  Route route{target.origin, stage_};
  route.stage.flip = target.flip;
  route.stage.window = window.area();
  for (const Phase& phase : phases_)
    route.pixels.push_back(method_ == Method::winograd ? squares_of(phase, target, window)
                                                       : pixels_of(phase, target, window));
  return route;
}

void ConvPlan::run(const Route& route, std::int8_t* memory, std::int8_t* scratch) const {
  const bool transforms = method_ == Method::winograd;
  const auto* const input = reinterpret_cast<const std::uint8_t*>(memory + input_.origin);
  auto* const transformed = reinterpret_cast<std::uint8_t*>(scratch);
  const int strip = transforms ? kernel_.tile_squares * kSquarePixels : kStripPixels;
  const std::int64_t value_bytes = stage_.wide ? 4 : 1;
  Panel panel{.method = method_,
              .input = transforms ? transformed : input,
              .patch_bytes = patch_bytes_,
              .stage = route.stage};
  for (std::size_t phase = 0; phase < phases_.size(); ++phase) {
    const int count = static_cast<int>(route.pixels[phase].size());
    for (int first = 0; first < count; first += strip) {
      panel.pixels = &route.pixels[phase][first];
      panel.pixel_count = std::min(strip, count - first);
      if (transforms)
        kernel_.transform({input, input_.pixel_step, input_.row_step, patch_channels_, panel.pixels,
                           panel.pixel_count, transformed});
      for (const PackedPanel& packed : panels_[phase]) {
        panel.vectors = packed.lanes / kernel_.lanes;
        panel.group_offsets = packed.group_offsets.data();
        panel.group_count = static_cast<int>(packed.group_offsets.size());
        panel.chains = packed.chains.data();
        panel.weights = packed.weights.data();
        panel.initial_sums = packed.initial_sums.data();
        panel.output = memory + route.origin + packed.first_channel * value_bytes;
        kernel_.run(panel);
      }
    }
  }
}

}  // namespace q7::fast
