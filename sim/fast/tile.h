// The tiling that all kernels share. `Isa` says how one instruction set holds a block of sums and
// multiplies; each kernel's file defines its own, in an unnamed namespace.
#pragma once

#include "fast/panel.h"

// Plain arrays, because std::array's members would be shared between instruction sets.
// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace q7::fast {

/// All of the output stage but the final clip. `Sums` is an int or a vector of them.
template <class Isa, class Sums>
[[gnu::always_inline]] inline Sums scale(Sums sums, const OutputStage& stage) {
  sums >>= stage.right_shift;
  if (__builtin_expect(stage.left_shift == 0 && !stage.absolute, 1)) return sums;
  // What lies outside 8 bits is clipped anyway, and must not overflow on the way.
  const Sums zero{};
  sums = sums < zero - 128 ? zero - 128 : sums;
  sums = sums > zero + 127 ? zero + 127 : sums;
  sums <<= stage.left_shift;
  if (stage.absolute) sums = sums < zero ? -sums : sums;
  return sums;
}

/// The sums of a tile stay in registers from the bias to the store.
template <class Isa, int Blocks, int Pixels>
void run_tile(const Panel& panel, const PixelOffsets* pixels) {
  typename Isa::Sums sums[Pixels][Blocks];
  const std::uint8_t* sources[Pixels];
#pragma GCC unroll 16
  for (int p = 0; p < Pixels; ++p) {
    sources[p] = panel.frame + pixels[p].source;
#pragma GCC unroll 16
    for (int b = 0; b < Blocks; ++b)
      sums[p][b] = Isa::load_sums(panel.initial_sums + std::intptr_t{b} * kBlockChannels);
  }

  const std::int8_t* packed = panel.weights;
  const std::int32_t* offset = panel.group_offsets;
  const std::int32_t* const end = offset + panel.group_count;
  do {
    typename Isa::Weights weights[Blocks];
#pragma GCC unroll 16
    for (int b = 0; b < Blocks; ++b, packed += kBlockBytes) weights[b] = Isa::load(packed);
#pragma GCC unroll 16
    for (int p = 0; p < Pixels; ++p) {
      std::int32_t group = 0;
      __builtin_memcpy(&group, sources[p] + *offset, kGroupBytes);
#pragma GCC unroll 16
      for (int b = 0; b < Blocks; ++b) Isa::accumulate(sums[p][b], group, weights[b]);
    }
  } while (++offset != end);

  const OutputStage stage = panel.stage;
  void* const output = panel.output;
#pragma GCC unroll 16
  for (int p = 0; p < Pixels; ++p) {
    std::intptr_t target = pixels[p].target;
#pragma GCC unroll 16
    for (int b = 0; b < Blocks; ++b, target += kBlockChannels) {
      if (__builtin_expect(stage.wide, 0)) {
        Isa::store_sums(sums[p][b], static_cast<std::int32_t*>(output) + target);
      } else {
        Isa::store(sums[p][b], stage, static_cast<std::int8_t*>(output) + target);
      }
    }
  }
}

/// Covers the panel's pixels from `first` on with tiles of `Pixels`, then with smaller ones.
template <class Isa, int Blocks, int Pixels>
void run_tiles(const Panel& panel, int first = 0) {
  for (; first + Pixels <= panel.pixel_count; first += Pixels)
    run_tile<Isa, Blocks, Pixels>(panel, panel.pixels + first);
  if constexpr (Pixels > 1) run_tiles<Isa, Blocks, (Pixels > 4 ? 4 : Pixels / 2)>(panel, first);
}

}  // namespace q7::fast
// NOLINTEND(modernize-avoid-c-arrays)
