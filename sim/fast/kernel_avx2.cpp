#include <immintrin.h>

#include "fast/tile.h"

namespace q7::fast {
namespace {

using Int32x8 = std::int32_t __attribute__((vector_size(32)));

struct Avx2 {
  struct Sums {
    Int32x8 low, high;
  };

  static __m256i load_half(const std::int8_t* packed, int half) {
    return _mm256_load_si256(reinterpret_cast<const __m256i*>(packed) + half);
  }

  static Sums load_sums(const std::int32_t* values) {
    const auto* halves = reinterpret_cast<const __m256i*>(values);
    return {reinterpret_cast<Int32x8>(_mm256_loadu_si256(halves)),
            reinterpret_cast<Int32x8>(_mm256_loadu_si256(halves + 1))};
  }

  static void store_sums(const Sums& sums, std::int32_t* output) {
    auto* halves = reinterpret_cast<__m256i*>(output);
    _mm256_storeu_si256(halves, reinterpret_cast<__m256i>(sums.low));
    _mm256_storeu_si256(halves + 1, reinterpret_cast<__m256i>(sums.high));
  }

  static void store(const Sums& sums, const OutputStage& stage, std::int8_t* output) {
    const auto low = reinterpret_cast<__m256i>(scale<Avx2>(sums.low, stage));
    const auto high = reinterpret_cast<__m256i>(scale<Avx2>(sums.high, stage));
    const __m256i words = _mm256_packs_epi32(low, high);
    const __m128i bytes =
        _mm_packs_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
    // Packing works within 128-bit lanes, which swaps the two middle quarters.
    const __m128i ordered = _mm_shuffle_epi32(bytes, _MM_SHUFFLE(3, 1, 2, 0));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(output),
                     _mm_max_epi8(ordered, _mm_set1_epi8(stage.lowest)));
  }

  static Int32x8 multiply_pairs(__m256i left, __m256i right) {
    return reinterpret_cast<Int32x8>(_mm256_madd_epi16(left, right));
  }

  /// The addition wraps around, as a partial sum may.
  static void add(Int32x8& sums, Int32x8 more) {
    sums = reinterpret_cast<Int32x8>(
        _mm256_add_epi32(reinterpret_cast<__m256i>(sums), reinterpret_cast<__m256i>(more)));
  }
};

/// Multiplies bytes. The instruction saturates each pair of products at 16 bits, so this is exact
/// only where the plan has shown that none can: after a ReLU, or with narrow weights.
struct Avx2Bytes : Avx2 {
  struct Weights {
    __m256i low, high;
  };

  static Weights load(const std::int8_t* packed) {
    return {load_half(packed, 0), load_half(packed, 1)};
  }

  static void accumulate(Sums& sums, std::int32_t group, const Weights& weights) {
    const __m256i bytes = _mm256_set1_epi32(group);
    const __m256i ones = _mm256_set1_epi16(1);
    add(sums.low, multiply_pairs(_mm256_maddubs_epi16(bytes, weights.low), ones));
    add(sums.high, multiply_pairs(_mm256_maddubs_epi16(bytes, weights.high), ones));
  }
};

/// Widens the even and the odd bytes to 16 bits first, which is exact for any values.
struct Avx2Words : Avx2 {
  struct Weights {
    __m256i low_even, low_odd, high_even, high_odd;
  };

  static Weights load(const std::int8_t* packed) {
    const auto even = [](__m256i bytes) {
      return _mm256_srai_epi16(_mm256_slli_epi16(bytes, 8), 8);
    };
    const __m256i low = load_half(packed, 0);
    const __m256i high = load_half(packed, 1);
    return {even(low), _mm256_srai_epi16(low, 8), even(high), _mm256_srai_epi16(high, 8)};
  }

  static void accumulate(Sums& sums, std::int32_t group, const Weights& weights) {
    const __m256i bytes = _mm256_set1_epi32(group);
    const __m256i even = _mm256_and_si256(bytes, _mm256_set1_epi16(0xff));
    add(sums.low, multiply_pairs(even, weights.low_even));
    add(sums.high, multiply_pairs(even, weights.high_even));
    const __m256i odd = _mm256_srli_epi16(bytes, 8);
    add(sums.low, multiply_pairs(odd, weights.low_odd));
    add(sums.high, multiply_pairs(odd, weights.high_odd));
  }
};

}  // namespace

void run_panel_avx2(const Panel& panel) {
  if (panel.pairs_fit_16_bits) {
    run_tiles<Avx2Bytes, 1, 4>(panel);
  } else {
    run_tiles<Avx2Words, 1, 4>(panel);
  }
}

}  // namespace q7::fast
