// Dense and depthwise panels, which multiply the input's bytes where they lie.
#pragma once

#include "fast/tile_sums.h"

// NOLINTBEGIN(modernize-avoid-c-arrays): see tile_sums.h
namespace q7::fast {

template <class Isa, Method How, int Vectors, int Pixels>
Q7_INLINED void multiply_chains(Tile<Isa, Vectors, Pixels>& tile,
                                const std::uint8_t* const* sources, const Panel& panel) {
  Cursor at{panel.group_offsets, panel.weights};
  const std::int32_t* length = panel.chains;
  do {
    Tile<Isa, Vectors, Pixels> chain;
    chain.start(at.weights);
    at.weights += Vectors * kVectorBytes<Isa>;
    chain.template multiply<How>(sources, at, *length);
    Q7_UNROLLED for (int p = 0; p < Pixels; ++p) {
      Q7_UNROLLED for (int v = 0; v < Vectors; ++v) {
        tile.sums[p][v] += Isa::widen_pairs(chain.sums[p][v]);
      }
    }
  } while (*++length != 0);
}

template <class Isa, Method How, int Vectors, int Pixels>
Q7_INLINED void run_direct_tile(const Panel& panel, const PixelOffsets* pixels) {
  const std::uint8_t* sources[Pixels];
  Q7_UNROLLED for (int p = 0; p < Pixels; ++p) sources[p] = panel.input + pixels[p].source;
  Tile<Isa, Vectors, Pixels> tile;
  tile.start(panel.initial_sums);
  if constexpr (Isa::kNeedsChains) {
    multiply_chains<Isa, How>(tile, sources, panel);
  } else {
    Cursor at{panel.group_offsets, panel.weights};
    tile.template multiply<How>(sources, at, panel.group_count);
  }
  if constexpr (How == Method::depthwise) {
    Q7_UNROLLED for (auto& row : tile.sums) {
      Q7_UNROLLED for (auto& sums : row) sums = Isa::in_channel_order(sums);
    }
  }
  tile.store(pixels, panel.stage, panel.output);
}

/// Covers the pixels from `first` on with whole tiles, and returns the first that is left.
template <class Isa, Method How, int Vectors, int Pixels>
[[gnu::noinline]] int run_direct_tiles(const Panel& shared, int first) {
  // For all that the compiler knows, each store could change the original.
  const Panel panel = shared;
  for (; first + Pixels <= panel.pixel_count; first += Pixels)
    run_direct_tile<Isa, How, Vectors, Pixels>(panel, panel.pixels + first);
  return first;
}

/// Uses the largest tiles first, of those that hold whole pool windows.
template <class Isa, Method How, int Vectors, int Pixels = kTilePixels<Isa, Vectors>>
void run_direct(const Panel& panel, int first = 0) {
  if (first + Pixels <= panel.pixel_count && (Pixels & (panel.stage.window - 1)) == 0)
    first = run_direct_tiles<Isa, How, Vectors, Pixels>(panel, first);
  if constexpr (Pixels > 1) run_direct<Isa, How, Vectors, kFewerPixels<Pixels>>(panel, first);
}

}  // namespace q7::fast
// NOLINTEND(modernize-avoid-c-arrays)
