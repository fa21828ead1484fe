#include <immintrin.h>

#include "fast/tile.h"

namespace q7::fast {
namespace {

struct Avx512Vnni {
  using Sums = std::int32_t __attribute__((vector_size(64)));
  using Weights = __m512i;

  static Weights load(const std::int8_t* packed) { return _mm512_load_si512(packed); }

  static Sums load_sums(const std::int32_t* values) {
    return reinterpret_cast<Sums>(_mm512_loadu_si512(values));
  }

  static void store_sums(const Sums& sums, std::int32_t* output) {
    _mm512_storeu_si512(output, reinterpret_cast<__m512i>(sums));
  }

  static void accumulate(Sums& sums, std::int32_t group, const Weights& weights) {
    sums = reinterpret_cast<Sums>(
        _mm512_dpbusd_epi32(reinterpret_cast<__m512i>(sums), _mm512_set1_epi32(group), weights));
  }

  static void store(const Sums& sums, const OutputStage& stage, std::int8_t* output) {
    const auto scaled = reinterpret_cast<__m512i>(scale<Avx512Vnni>(sums, stage));
    const __m128i bytes = _mm512_maskz_cvtsepi32_epi8(0xffff, scaled);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(output),
                     _mm_max_epi8(bytes, _mm_set1_epi8(stage.lowest)));
  }
};

}  // namespace

// Up to 24 of the 32 vector registers hold sums. More than 8 pixels would need more pointers
// than there are general registers.
void run_panel_avx512_vnni(const Panel& panel) {
  switch (panel.blocks) {
    case 1:
      run_tiles<Avx512Vnni, 1, 8>(panel);
      break;
    case 2:
      run_tiles<Avx512Vnni, 2, 8>(panel);
      break;
    case 3:
      run_tiles<Avx512Vnni, 3, 8>(panel);
      break;
    default:
      run_tiles<Avx512Vnni, 4, 6>(panel);
  }
}

}  // namespace q7::fast
