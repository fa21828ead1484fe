#include "fast/pixel_ops.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/layer.h"

namespace q7::fast {
namespace {

/// Holds any window's sum (256 values at most) and any element-wise result.
using Sums = std::array<std::int16_t, kChunkBytes>;

/// Writes `chunk_at(row, column, channel)` all over the frame. A pixel's last chunk may run into
/// the next pixel or into padding, so those are always written afterwards.
template <class ChunkAt>
void write_frame(Shape shape, Frame target, ChunkAt chunk_at) {
  const FrameLayout layout = target.layout;
  std::memset(target.data, layout.flip, layout.origin);
  for (std::int64_t row = 0; row < shape.rows; ++row) {
    const std::int64_t start = layout.origin + row * layout.row_step;
    std::int8_t* pixel = target.data + start;
    for (std::int64_t column = 0; column < shape.columns; ++column, pixel += layout.pixel_step)
      for (int channel = 0; channel < shape.channels; channel += kChunkBytes)
        store_chunk(pixel + channel, chunk_at(row, column, channel) ^ layout.flip);
    const std::int8_t* next =
        target.data + (row + 1 < shape.rows ? start + layout.row_step : layout.bytes);
    for (; pixel < next; pixel += kChunkBytes) store_chunk(pixel, Chunk{} ^ layout.flip);
  }
}

/// Where a pool window's values lie, in bytes.
struct Windows {
  Windows(const Pool& pool, const Image& source)
      : data(source.data),
        size(pool.window),
        row_step(source.pixel_step * source.shape.columns * pool.stride.rows),
        column_step(source.pixel_step * pool.stride.columns),
        inner_row_step(source.pixel_step * source.shape.columns * pool.dilation.rows),
        inner_column_step(source.pixel_step * pool.dilation.columns) {}

  template <class Visit>
  void visit(std::int64_t row, std::int64_t column, int channel, Visit visit) const {
    const std::int8_t* corner = data + row * row_step + column * column_step + channel;
    for (int y = 0; y < size.rows; ++y)
      for (int x = 0; x < size.columns; ++x)
        visit(corner + y * inner_row_step + x * inner_column_step);
  }

  const std::int8_t* data;
  Extent size;
  std::int64_t row_step, column_step, inner_row_step, inner_column_step;
};

/// `Rows` and `Columns` fix the window at compile time, unless they are 0.
template <int Rows = 0, int Columns = 0>
void max_pool(Windows windows, const Shape& pooled, const Frame& target) {
  write_frame(pooled, target,
              [windows](std::int64_t row, std::int64_t column, int channel) mutable {
                if constexpr (Rows > 0) windows.size = {Rows, Columns};
                // Compared as unsigned, which the x86-64 baseline has an instruction for.
                Chunk largest{};
                windows.visit(row, column, channel, [&](const std::int8_t* values) {
                  const Chunk chunk = load_chunk(values) ^ 0x80;
                  largest = chunk > largest ? chunk : largest;
                });
                return largest ^ 0x80;
              });
}

void average_pool(Windows windows, const std::int8_t* average_of_sum, const Shape& pooled,
                  const Frame& target) {
  write_frame(pooled, target, [=](std::int64_t row, std::int64_t column, int channel) {
    Sums sums{};
    windows.visit(row, column, channel, [&](const std::int8_t* values) {
      for (int i = 0; i < kChunkBytes; ++i)
        sums[i] = static_cast<std::int16_t>(sums[i] + values[i]);
    });
    std::array<std::int8_t, kChunkBytes> averages{};
    for (int i = 0; i < kChunkBytes; ++i) averages[i] = average_of_sum[sums[i]];
    return load_chunk(averages.data());
  });
}

template <Elementwise Operation>
void combine_with(std::span<const Image> operands, const Frame& target) {
  const Shape shape = operands[0].shape;
  write_frame(shape, target, [=](std::int64_t row, std::int64_t column, int channel) {
    const auto values_of = [&](const Image& image) {
      return image.data + (row * shape.columns + column) * image.pixel_step + channel;
    };
    Sums sums{};
    std::copy_n(values_of(operands[0]), kChunkBytes, sums.begin());
    for (const Image& operand : operands.subspan(1)) {
      const std::int8_t* values = values_of(operand);
      for (int i = 0; i < kChunkBytes; ++i)
        sums[i] = static_cast<std::int16_t>(combine_unclipped(Operation, sums[i], values[i]));
    }
    std::array<std::int8_t, kChunkBytes> clipped{};
    for (int i = 0; i < kChunkBytes; ++i)
      clipped[i] = static_cast<std::int8_t>(std::clamp<std::int16_t>(sums[i], -128, 127));
    return load_chunk(clipped.data());
  });
}

}  // namespace

void copy(const Image& source, const Frame& target) {
  Image image = source;
  Frame frame = target;
  if (source.pixel_step == target.layout.pixel_step) {
    // A row is one run of bytes, so treat it as a single pixel.
    image.pixel_step = frame.layout.pixel_step = source.pixel_step * source.shape.columns;
    image.shape = {static_cast<int>(image.pixel_step), source.shape.rows, 1};
  }
  write_frame(image.shape, frame, [image](std::int64_t row, std::int64_t column, int channel) {
    return load_chunk(image.data + (row * image.shape.columns + column) * image.pixel_step +
                      channel);
  });
}

void insert(const Image& source, std::int8_t* target, std::int64_t target_pixel_step) {
  for (std::int64_t pixel = 0; pixel < source.shape.pixels(); ++pixel)
    std::memcpy(target + pixel * target_pixel_step, source.data + pixel * source.pixel_step,
                source.shape.channels);
}

void combine(Elementwise operation, std::span<const Image> operands, const Frame& target) {
  switch (operation) {
    case Elementwise::add:
      combine_with<Elementwise::add>(operands, target);
      break;
    case Elementwise::sub:
      combine_with<Elementwise::sub>(operands, target);
      break;
    case Elementwise::bit_or:
      combine_with<Elementwise::bit_or>(operands, target);
      break;
    case Elementwise::bit_xor:
      combine_with<Elementwise::bit_xor>(operands, target);
      break;
  }
}

Pooler::Pooler(const Pool& pool) : pool_(pool) {
  if (pool.kind != PoolKind::average) return;
  const int count = pool.window.area();
  for (int sum = -128 * count; sum <= 127 * count; ++sum)
    averages_.push_back(static_cast<std::int8_t>(average(sum, count, pool.round_average)));
}

void Pooler::operator()(const Image& source, const Frame& target) const {
  const Windows windows(pool_, source);
  const Shape pooled = output_shape(pool_, source.shape);
  if (pool_.kind == PoolKind::average) {
    average_pool(windows, &averages_[std::size_t{128} * pool_.window.area()], pooled, target);
  } else if (pool_.window == Extent{2, 2}) {
    max_pool<2, 2>(windows, pooled, target);
  } else if (pool_.window == Extent{2, 1}) {
    max_pool<2, 1>(windows, pooled, target);
  } else {
    max_pool(windows, pooled, target);
  }
}

}  // namespace q7::fast
