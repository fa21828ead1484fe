#include "fast/plan.h"

#include <algorithm>
#include <memory>

#include "core/math.h"
#include "fast/conv_plan.h"
#include "fast/pixel_ops.h"
#include "fast/transpose.h"

namespace q7::fast {
namespace {

constexpr Extent kNoBorder{0, 0};

bool same_extent(const Shape& a, const Shape& b) {
  return a.rows == b.rows && a.columns == b.columns;
}

/// Whether the operands have the rows and columns of a source of this shape.
bool keeps_rows(const Gather& gather, const Shape& source) {
  return same_extent(gather.shape, source) && same_extent(gather.joined, source) &&
         (gather.split == Along::channels || gather.operands == 1);
}

/// The border with which the layer's operator can read its operand where it lies.
Extent border_to_read_in_place(const Layer& layer) {
  return layer.conv && layer.input.operands == 1 && !layer.pools()
             ? border_needed(layer, *layer.conv)
             : kNoBorder;
}

/// Other rows and columns need an image whose rows adjoin.
Image reshaped(Image image, const Shape& shape) {
  if (!same_extent(image.shape, shape)) {
    image.row_step = shape.columns * image.pixel_step;
    image.border = kNoBorder;
  }
  image.shape = shape;
  return image;
}

bool all_non_negative(const std::vector<Image>& images) {
  return std::ranges::all_of(images, &Image::non_negative);
}

/// Windows that neither overlap nor leave gaps, of a size that divides the kernels' tiles.
bool suits_tiles(const Pool& pool, const Shape& input) {
  return pool.kind == PoolKind::max && pool.dilation == Extent{1, 1} && pool.window.rows == 2 &&
         pool.stride.rows == 2 && pool.window.columns <= 2 &&
         (pool.stride.columns == pool.window.columns || input.columns == 1);
}

class Planner {
 public:
  Planner(const Network& network, const Kernel& kernel) : network_(network), kernel_(kernel) {
    for (const int number : network.order)
      for (const int source : network.layers[number].input.sources)
        readers_[source].push_back(&network.layers[number]);
  }

  Plan make() && {
    plan_.images[kNetworkInput] = new_image(network_.input, border_for(kNetworkInput), false,
                                            input_pixel_step(network_.input.channels));
    plan_.images[kDataBuffer] = new_image(network_.shape_of(kDataBuffer), kNoBorder, false);
    for (const int number : network_.order) {
      const Layer& layer = network_.layers[number];
      layer.conv ? add_convolution(layer, *layer.conv) : add_passthrough(layer);
      if (layer.buffer_position) add_buffer_insertion(layer, *layer.buffer_position);
    }
    // A load may run past its image: by a vector, and an overhanging square's by three rows.
    plan_.memory_bytes += kSquareSide * longest_row_ + kCacheLineBytes;
    return std::move(plan_);
  }

 private:
  Image new_image(const Shape& shape, Extent border, bool non_negative, std::int64_t pixel_step) {
    Image image{
        .shape = shape,
        .pixel_step = pixel_step,
        .row_step = (shape.columns + 2 * border.columns) * pixel_step,
        .border = border,
        .non_negative = non_negative,
        .flip = static_cast<std::uint8_t>(kernel_.unsigned_input && !non_negative ? 0x80 : 0)};
    const std::int64_t start = plan_.memory_bytes;
    image.origin = start + image.offset(border.rows, border.columns);
    plan_.memory_bytes =
        round_up(image.origin + image.spare_offset() + pixel_step, kCacheLineBytes);
    if (image.flip != 0) plan_.fills.push_back({start, plan_.memory_bytes - start, image.flip});
    return image;
  }

  Image new_image(const Shape& shape, Extent border, bool non_negative) {
    return new_image(shape, border, non_negative, round_up(shape.channels, kChunkBytes));
  }

  /// Enough for all readers, unless one of them needs the rows to adjoin.
  Extent border_for(int source) {
    Extent border = kNoBorder;
    for (const Layer* reader : readers_[source]) {
      if (!keeps_rows(reader->input, network_.shape_of(source))) return kNoBorder;
      if (reader->input.sources.size() > 1) continue;
      const Extent wanted = border_to_read_in_place(*reader);
      border = {std::max(border.rows, wanted.rows), std::max(border.columns, wanted.columns)};
    }
    return border;
  }

  /// The only reader of the layer's output, if the layer's kernel can do that reader's pooling.
  const Layer* pooling_reader(const Layer& layer, const Convolution& conv) {
    const std::vector<const Layer*>& readers = readers_[layer.id.number];
    // A data buffer may have changed by the time that the whole output is asked for.
    if (readers.size() != 1 || !can_pool_outputs(layer, conv) || network_.data_buffer ||
        network_.is_output(layer.id.number))
      return nullptr;
    const Gather& gather = readers[0]->input;
    const bool reads_all =
        gather.sources.size() == 1 && gather.operands == 1 && keeps_rows(gather, layer.output);
    return reads_all && suits_tiles(readers[0]->pool, layer.output) ? readers[0] : nullptr;
  }

  void add_convolution(const Layer& layer, const Convolution& conv) {
    const int number = layer.id.number;
    const Image input = operator_input(layer, border_needed(layer, conv));
    const auto packed = std::make_shared<const ConvPlan>(layer, conv, input, kernel_);
    plan_.scratch_bytes = std::max(plan_.scratch_bytes, packed->scratch_bytes());
    longest_row_ = std::max(longest_row_, input.row_step);
    const auto step_to = [&packed](const Image& target, Extent window) -> Step {
      return
          [packed, route = packed->route_to(target, window)](
              std::int8_t* memory, std::int8_t* scratch) { packed->run(route, memory, scratch); };
    };

    const bool non_negative = conv.activation != Activation::none;
    const int pixel_step = round_up(layer.output.channels, kChunkBytes) * (layer.wide() ? 4 : 1);
    plan_.images[number] = new_image(layer.output, border_for(number), non_negative, pixel_step);
    Step whole = step_to(plan_.images[number], {});
    if (const Layer* reader = pooling_reader(layer, conv)) {
      const Extent border =
          reader->conv ? border_needed(*reader, *reader->conv) : border_for(reader->id.number);
      pooled_[reader] = new_image(reader->pooled, border, non_negative);
      plan_.steps.push_back(step_to(pooled_[reader], reader->pool.window));
      plan_.on_demand[number] = std::move(whole);
    } else {
      plan_.steps.push_back(std::move(whole));
    }
  }

  void add_passthrough(const Layer& layer) {
    const int number = layer.id.number;
    plan_.images[number] = pooled_.contains(&layer)
                               ? pooled_[&layer]
                               : pool_and_combine(layer, operands_of(layer), border_for(number));
  }

  void add_buffer_insertion(const Layer& layer, int position) {
    Image target = reshaped(plan_.images[kDataBuffer], layer.output);
    target.origin += position * target.pixel_step;
    add_copy(plan_.images[layer.id.number], target);
  }

  Image operator_input(const Layer& layer, Extent border) {
    if (pooled_.contains(&layer)) return pooled_[&layer];
    const std::vector<Image> operands = operands_of(layer);
    const bool in_place = operands.size() == 1 && !layer.pools() &&
                          operands[0].border.rows >= border.rows &&
                          operands[0].border.columns >= border.columns;
    return in_place ? operands[0] : pool_and_combine(layer, operands, border);
  }

  /// Into a new image.
  Image pool_and_combine(const Layer& layer, std::vector<Image> operands, Extent border) {
    if (operands.size() == 1) {
      if (layer.pools()) return add_pool(layer, operands[0], border);
      return add_copy(operands[0], new_image(layer.pooled, border, operands[0].non_negative));
    }
    if (layer.pools() && !layer.pool_first)
      return add_pool(layer, add_combination(layer, operands, kNoBorder), border);
    if (layer.pools())
      for (Image& operand : operands) operand = add_pool(layer, operand, kNoBorder);
    return add_combination(layer, operands, border);
  }

  Image add_copy(const Image& source, const Image& target) {
    plan_.steps.emplace_back(
        [=](std::int8_t* memory, std::int8_t* /*scratch*/) { copy(source, target, memory); });
    return target;
  }

  Image add_pool(const Layer& layer, const Image& source, Extent border) {
    const Image target = new_image(layer.pooled, border, source.non_negative);
    plan_.steps.emplace_back(
        [=, settings = layer.pool](std::int8_t* memory, std::int8_t* /*scratch*/) {
          pool(settings, source, target, memory);
        });
    return target;
  }

  Image add_combination(const Layer& layer, const std::vector<Image>& operands, Extent border) {
    const Elementwise operation = layer.elementwise;
    const Image target = new_image(operands[0].shape, border,
                                   operation != Elementwise::sub && all_non_negative(operands));
    plan_.steps.emplace_back([=](std::int8_t* memory, std::int8_t* /*scratch*/) {
      combine(operation, operands, target, memory);
    });
    return target;
  }

  /// A part's last chunk may run into the next part, which is copied later.
  Image add_join(const Layer& layer, const std::vector<Image>& parts) {
    const Gather& gather = layer.input;
    const bool by_channel = gather.join == Along::channels;
    const bool keeps_all_rows = std::ranges::all_of(
        parts, [&](const Image& part) { return keeps_rows(gather, part.shape); });
    const int last = parts.back().shape.channels;
    const Image joined = new_image(
        gather.joined, keeps_all_rows ? border_to_read_in_place(layer) : kNoBorder,
        all_non_negative(parts),
        round_up(gather.joined.channels - last + round_up(last, kChunkBytes), kChunkBytes));
    Image rest = joined;
    for (const Image& part : parts) {
      add_copy(part, reshaped(rest, part.shape));
      rest.origin += by_channel ? part.shape.channels : part.shape.pixels() * joined.pixel_step;
    }
    return joined;
  }

  /// Cropping, reshaping and splitting are only views. Sources are copied only to join them.
  std::vector<Image> operands_of(const Layer& layer) {
    const Gather& gather = layer.input;
    std::vector<Image> sources;
    sources.reserve(gather.sources.size());
    for (const int source : gather.sources) sources.push_back(plan_.images.at(source));
    const bool one_source_each = std::ssize(sources) == gather.operands;
    if (sources.size() > 1 && !one_source_each) sources = {add_join(layer, sources)};

    std::vector<Image> operands;
    for (std::int64_t operand = 0; operand < gather.operands; ++operand) {
      Image view = sources[one_source_each ? operand : 0];
      view.origin += gather.first_pixel * view.pixel_step;
      if (gather.split == Along::pixels) {
        view.origin += operand * view.pixel_step;
        view.pixel_step *= gather.operands;
      } else if (!one_source_each) {
        view.origin += operand * gather.shape.channels;
      }
      operands.push_back(reshaped(view, gather.shape));
    }
    return operands;
  }

  const Network& network_;
  const Kernel& kernel_;
  std::map<int, std::vector<const Layer*>> readers_;  ///< By source.
  std::map<const Layer*, Image> pooled_;  ///< Inputs that their source's kernel has pooled.
  std::int64_t longest_row_ = 0;
  Plan plan_;
};

}  // namespace

Plan make_plan(const Network& network, const Kernel& kernel) {
  return Planner(network, kernel).make();
}

}  // namespace q7::fast
