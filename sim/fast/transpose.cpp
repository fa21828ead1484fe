#include "fast/transpose.h"

#include <algorithm>

#include "core/math.h"

namespace q7::fast {
namespace {

/// One perfect shuffle. Doing it log2(Planes) times leaves the chunks in channels-last order.
template <int Planes>
[[gnu::always_inline]] inline std::array<Chunk, Planes> interleave(
    const std::array<Chunk, Planes>& chunks) {
  std::array<Chunk, Planes> result;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Planes / 2; ++i) {
    const Chunk a = chunks[i];
    const Chunk b = chunks[i + Planes / 2];
    result[2 * i] =
        __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    result[2 * i + 1] =
        __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
  }
  return result;
}

/// Transposes the first `pixels` pixels, a multiple of the chunk size, `Planes` channels at a time.
template <int Planes>
void transpose_chunks(const std::int8_t* planes, Image target, std::int64_t pixels) {
  const Shape shape = target.shape;
  const std::int64_t chunk_step = target.pixel_step * (kChunkBytes / Planes);
  for (int first = 0; first < shape.channels; first += Planes) {
    std::array<const std::int8_t*, Planes> sources;
    for (int i = 0; i < Planes; ++i)
      sources[i] = planes + std::min(first + i, shape.channels - 1) * shape.pixels();
    for (std::int64_t pixel = 0; pixel < pixels; pixel += kChunkBytes) {
      std::array<Chunk, Planes> chunks;
#pragma GCC unroll 16
      for (int i = 0; i < Planes; ++i) chunks[i] = load_chunk(sources[i] + pixel);
#pragma GCC unroll 4
      for (int width = 1; width < Planes; width *= 2) chunks = interleave<Planes>(chunks);
#pragma GCC unroll 16
      for (int i = 0; i < Planes; ++i)
        store_chunk(target.data + pixel * target.pixel_step + first + i * chunk_step, chunks[i]);
    }
  }
}

template <class Value>
void gather_planes(const Image& source, std::int32_t* planes) {
  for (int channel = 0; channel < source.shape.channels; ++channel) {
    for (std::int64_t pixel = 0; pixel < source.shape.pixels(); ++pixel) {
      Value value = 0;
      std::memcpy(&value, source.data + (pixel * source.pixel_step + channel) * sizeof value,
                  sizeof value);
      *planes++ = value;
    }
  }
}

}  // namespace

int input_pixel_step(int channels) {
  if (channels == 1) return 1;
  return channels <= 4 ? 4 : round_up(channels, kChunkBytes);
}

void to_channels_last(std::span<const std::int8_t> planes, const Image& target) {
  const std::int64_t pixels = target.shape.pixels();
  const std::int64_t in_chunks = round_down(pixels, kChunkBytes);
  if (target.pixel_step == 1) {
    transpose_chunks<1>(planes.data(), target, in_chunks);
  } else if (target.pixel_step == 4) {
    transpose_chunks<4>(planes.data(), target, in_chunks);
  } else {
    transpose_chunks<kChunkBytes>(planes.data(), target, in_chunks);
  }
  for (std::int64_t pixel = in_chunks; pixel < pixels; ++pixel)
    for (int channel = 0; channel < target.shape.channels; ++channel)
      target.data[pixel * target.pixel_step + channel] = planes[channel * pixels + pixel];
}

void to_channels_first(const Image& source, bool wide, std::span<std::int32_t> planes) {
  if (wide) {
    gather_planes<std::int32_t>(source, planes.data());
  } else {
    gather_planes<std::int8_t>(source, planes.data());
  }
}

}  // namespace q7::fast
