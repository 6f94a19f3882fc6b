// Compiled once per instruction set. Which side of a merge advances is a coin toss, so neither
// version of it branches on that.
#include "kernelmap/cpu/loops.h"

static void add_column(const int32_t *cells, uint64_t weight, int64_t count, int64_t *keys) {
  for (int64_t i = 0; i < count; i++) {
    keys[i] = (int64_t)((uint64_t)keys[i] + (uint64_t)(int64_t)cells[i] * weight);
  }
}

#ifdef VLX_TARGET_AVX512
#include <immintrin.h>

// Eight queries at a time do a binary search in sixteen keys that are held in two registers.
static int32_t merge(const vlx_merge *job, uint64_t *candidates) {
  const vlx_merge self = *job;
  const __m512i shift = _mm512_set1_epi64(self.shift);
  const __m512i span = _mm512_set1_epi64(self.span);
  const __m512i lanes = _mm512_slli_epi64(_mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7), 32);
  int64_t count = 0;
  int64_t key = self.first_key;
  unsigned settled = 0;  // The lanes that found their place among earlier keys.
  for (int64_t query = self.begin; query < self.end;) {
    const int64_t left = self.end - query < 8 ? self.end - query : 8;
    const int64_t last_key = self.keys[key + 15];
    const int64_t queries_done =
        -(int64_t)(self.queries[query + left - 1] + self.shift <= last_key);
    const __m512i wanted = _mm512_add_epi64(_mm512_loadu_si512(self.queries + query), shift);
    const __m512i low = _mm512_loadu_si512(self.keys + key);
    const __m512i high = _mm512_loadu_si512(self.keys + key + 8);
    __m512i place = _mm512_maskz_set1_epi64(
        _mm512_cmplt_epi64_mask(_mm512_set1_epi64(self.keys[key + 7]), wanted), 8);
    for (int step = 4; step > 0; step /= 2) {
      const __m512i probe = _mm512_add_epi64(place, _mm512_set1_epi64(step - 1));
      const __mmask8 less =
          _mm512_cmplt_epi64_mask(_mm512_permutex2var_epi64(low, probe, high), wanted);
      place = _mm512_mask_add_epi64(place, less, place, _mm512_set1_epi64(step));
    }
    const __m512i found = _mm512_permutex2var_epi64(low, place, high);
    const unsigned near = _mm512_cmple_epu64_mask(_mm512_sub_epi64(found, wanted), span);
    const unsigned hits = _bzhi_u32(near & ~settled, (unsigned)left);
    const __m512i base = _mm512_add_epi64(lanes, _mm512_set1_epi64(query << 32 | key));
    _mm512_storeu_si512(candidates + count,
                        _mm512_maskz_compress_epi64((__mmask8)hits, _mm512_add_epi64(base, place)));
    count += __builtin_popcount(hits);
    settled =
        _mm512_cmple_epi64_mask(wanted, _mm512_set1_epi64(last_key)) & ~(unsigned)queries_done;
    query += 8 & queries_done;
    key += 16 & ~queries_done;
  }
  return (int32_t)count;
}

#else

static int32_t merge(const vlx_merge *job, uint64_t *candidates) {
  const vlx_merge self = *job;
  int64_t count = 0;
  int64_t key = self.first_key;
  for (int64_t query = self.begin; query < self.end;) {
    const int64_t wanted = self.queries[query] + self.shift;
    // Four keys at a time: the next step has to wait for this one's loads either way.
    const int64_t *keys = self.keys + key;
    const int64_t less =
        (keys[0] < wanted) + (keys[1] < wanted) + (keys[2] < wanted) + (keys[3] < wanted);
    key += less;
    candidates[count] = (uint64_t)(query << 32 | key);
    count += (less < 4) & ((uint64_t)(self.keys[key] - wanted) <= (uint64_t)self.span);
    query += less < 4;
  }
  return (int32_t)count;
}

#endif

const vlx_join_loops VLX_ISA_NAME(vlx_join_loops) = {.add_column = add_column, .merge = merge};
