// Stands in for the compiler's header: SIMDe's portable versions, under the native names.
#pragma once

#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512/and.h>
#include <simde/x86/avx512/broadcast.h>
#include <simde/x86/avx512/cvt.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/dpwssd.h>
#include <simde/x86/avx512/packs.h>
#include <simde/x86/avx512/set1.h>

// SIMDe 0.7 knows AVX-VNNI's instructions only by their AVX-512 names.
#define _mm256_dpbusd_avx_epi32 _mm256_dpbusd_epi32
#define _mm256_dpwssd_avx_epi32 _mm256_dpwssd_epi32

// It lacks these two.
inline __m512i _mm512_cvtepu8_epi16(__m256i bytes) {
  return _mm512_and_si512(_mm512_cvtepi8_epi16(bytes), _mm512_set1_epi16(0xff));
}

inline __m512i _mm512_maskz_srav_epi32(simde__mmask16 mask, __m512i values, __m512i counts) {
  using Lanes = int __attribute__((vector_size(64)));
  return _mm512_maskz_mov_epi32(mask, __m512i(Lanes(values) >> Lanes(counts)));
}
