// Panels by Winograd's method; winograd.h explains it. A tile's "pixels" are whole squares here.
#pragma once

#include "fast/tile_sums.h"

// NOLINTBEGIN(modernize-avoid-c-arrays): see tile_sums.h
namespace q7::fast {

/// One row or column of a patch.
template <class Isa, class Words>
[[gnu::always_inline]] inline void transform_inputs(const Words* in, Words* out,
                                                    std::intptr_t step) {
  const Words even = in[4] - in[2];
  const Words odd = in[3] - in[1];
  const Words steep_even = in[4] - (in[2] << 2);
  const Words steep_odd = in[3] - (in[1] << 2);
  out[0] = ((in[0] - in[2]) << 2) + even;
  out[step] = steep_even + steep_odd;
  out[2 * step] = steep_even - steep_odd;
  out[3 * step] = even + (odd + odd);
  out[4 * step] = even - (odd + odd);
  out[5 * step] = in[5] - in[3] - (odd << 2);
}

/// One row or column of sums. The last weights lack a factor of 4, which would overflow them.
template <class Isa, class Sums>
[[gnu::always_inline]] inline void transform_sums(const Sums* in, std::intptr_t step, Sums* out) {
  const Sums near_sum = in[step] + in[2 * step];
  const Sums near_difference = in[step] - in[2 * step];
  const Sums far_sum = in[3 * step] + in[4 * step];
  const Sums far_difference = (in[3 * step] - in[4 * step]) * 2;
  out[0] = in[0] + near_sum + far_sum;
  out[1] = near_difference + far_difference;
  out[2] = near_sum + (far_sum << 2);
  out[3] = near_difference + ((far_difference + in[5 * step]) << 2);
}

template <class Isa>
void transform_patches(const Patches& shared) {
  using Words = typename Isa::Words;
  const Patches patches = shared;
  constexpr std::intptr_t kWords = 2 * kLanes<Isa>;
  const std::intptr_t vectors = patches.channels / kWords;
  auto* target = reinterpret_cast<Words*>(patches.transformed);
  for (int i = 0; i < patches.pixel_count; i += kSquarePixels, target += kPatchPoints * vectors) {
    for (std::intptr_t v = 0; v < vectors; ++v) {
      const std::uint8_t* source = patches.input + patches.pixels[i].source + v * kWords;
      Words columns[kPatchPoints];
      for (int y = 0; y < kPatchSide; ++y, source += patches.row_step) {
        Words row[kPatchSide];
        Q7_UNROLLED for (int x = 0; x < kPatchSide; ++x) {
          row[x] = Isa::load_words(source + x * patches.pixel_step);
        }
        transform_inputs<Isa>(row, columns + y, kPatchSide);
      }
      for (std::intptr_t x = 0; x < kPatchSide; ++x)
        transform_inputs<Isa>(columns + x * kPatchSide, target + x * vectors + v,
                              kPatchSide * vectors);
    }
  }
}

/// Turns the sums at a patch's points into the outputs of its square.
template <class Isa, int Vectors>
[[gnu::noinline]] void store_square(const typename Isa::Sums* points, const PixelOffsets* pixels,
                                    const Panel& panel) {
  using Sums = typename Isa::Sums;
  // The transforms multiply by 576. This divides by 9, modulo 2^32; the shift does the rest.
  constexpr std::uint32_t kInverseOf9 = 0x38e38e39;
  static_assert(kInverseOf9 * 9 == 1);
  const OutputStage stage = panel.stage;
  std::int8_t* const output = panel.output;

  Sums rows[kPatchSide * Vectors * kSquareSide];
  Q7_UNROLLED for (int i = 0; i < kPatchSide * Vectors; ++i) {
    transform_sums<Isa>(points + i / Vectors * kPatchSide * Vectors + i % Vectors, Vectors,
                        rows + i * kSquareSide);
  }
  for (int left = 0; left < kSquareSide; left += 2, pixels += 2 * kSquareSide) {
    Tile<Isa, Vectors, 4> windows[2];
    Q7_UNROLLED for (int i = 0; i < 2 * Vectors; ++i) {
      const int x = i % 2;
      Sums column[kSquareSide];
      transform_sums<Isa>(rows + i / 2 * kSquareSide + left + x, kSquareSide * Vectors, column);
      Q7_UNROLLED for (int y = 0; y < kSquareSide; ++y) {
        windows[y / 2].sums[2 * x + y % 2][i / 2] = column[y] * kInverseOf9;
      }
    }
    windows[0].store(pixels, stage, output);
    windows[1].store(pixels + 4, stage, output);
  }
}

template <class Isa, int Vectors, int Squares>
[[gnu::always_inline]] inline void run_winograd_tile(const Panel& panel, std::intptr_t first) {
  // Only this point adds to every output of the square, and with a factor of 1.
  constexpr int kPointOfBias = kPatchSide + 1;
  const std::uint8_t* sources[Squares];
  Q7_UNROLLED for (int s = 0; s < Squares; ++s) {
    sources[s] = panel.input + (first + s) * panel.patch_bytes;
  }

  static constexpr typename Isa::Sums kZeros[Vectors]{};
  typename Isa::Sums points[Squares][kPatchPoints * Vectors];
  Cursor at{panel.group_offsets, panel.weights};
  const int groups = panel.group_count / kPatchPoints;
  for (int point = 0; point < kPatchPoints; ++point) {
    Tile<Isa, Vectors, Squares> tile;
    tile.start(point == kPointOfBias ? static_cast<const void*>(panel.initial_sums) : kZeros);
    tile.template multiply<Method::winograd>(sources, at, groups);
    Q7_UNROLLED for (int s = 0; s < Squares; ++s) {
      Q7_UNROLLED for (int v = 0; v < Vectors; ++v) {
        points[s][point * Vectors + v] = tile.sums[s][v];
      }
    }
  }
  for (int s = 0; s < Squares; ++s)
    store_square<Isa, Vectors>(points[s], panel.pixels + (first + s) * kSquarePixels, panel);
}

template <class Isa, int Vectors, int Squares = kTilePixels<Isa, Vectors>>
[[gnu::noinline]] void run_winograd(const Panel& panel, int first = 0) {
  const int count = panel.pixel_count / kSquarePixels;
  for (; first + Squares <= count; first += Squares)
    run_winograd_tile<Isa, Vectors, Squares>(panel, first);
  if constexpr (Squares > 1)
    if (first < count) run_winograd<Isa, Vectors, kFewerPixels<Squares>>(panel, first);
}

}  // namespace q7::fast
// NOLINTEND(modernize-avoid-c-arrays)
