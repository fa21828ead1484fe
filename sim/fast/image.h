// The fast engine keeps data channels-last, so that a pixel's channels are neighbouring bytes.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include "q7/tensor.h"

namespace q7::fast {

/// Data moves in chunks of one 128-bit vector, which every CPU has.
constexpr int kChunkBytes = 16;
using Chunk = std::uint8_t __attribute__((vector_size(kChunkBytes)));

inline Chunk load_chunk(const void* source) {
  Chunk chunk;
  std::memcpy(&chunk, source, sizeof chunk);
  return chunk;
}

inline void store_chunk(void* target, Chunk chunk) { std::memcpy(target, &chunk, sizeof chunk); }

/// Zeroed, aligned bytes, with room behind them for a chunk that runs past the end.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::int64_t bytes) : lines_(bytes / sizeof(Line) + 2) {}

  std::int8_t* data() { return reinterpret_cast<std::int8_t*>(lines_.data()); }
  [[nodiscard]] const std::int8_t* data() const {
    return reinterpret_cast<const std::int8_t*>(lines_.data());
  }

 private:
  struct alignas(64) Line {
    std::array<std::int8_t, 64> bytes;
  };
  std::vector<Line> lines_;
};

/// Pixels in row-major order. The bytes between a pixel's channels and the next pixel mean nothing.
struct Image {
  std::int8_t* data = nullptr;
  Shape shape;
  std::int64_t pixel_step = 0;
};

/// Where pixels are written, with the padding that surrounds them.
struct FrameLayout {
  std::int64_t pixel_step = 0;
  std::int64_t row_step = 0;
  std::int64_t origin = 0;  ///< Of the first pixel.
  std::int64_t bytes = 0;
  /// Every byte is xor-ed with this. 0x80 adds 128, for the kernels' unsigned operand.
  std::uint8_t flip = 0;

  static FrameLayout unpadded(const Shape& shape, std::int64_t pixel_step) {
    return {pixel_step, pixel_step * shape.columns, 0, pixel_step * shape.pixels()};
  }
};

struct Frame {
  std::int8_t* data = nullptr;
  FrameLayout layout;
};

}  // namespace q7::fast
