/* Bit-unpacking: `count` values of `width` bits, lowest bit first, eight at a time. */
#include <immintrin.h>

#include "lanebench.h"

#ifndef UNROLL
#define UNROLL 1 /* try --param UNROLL=1,2,4 */
#endif

void lanebench_unpack(const uint8_t *packed, size_t packed_len, unsigned width, uint32_t *out, size_t count) {
    const uint64_t mask = ((uint64_t)1 << width) - 1;
    size_t index = 0;
    /* Eight values take `width` bytes. A value of up to 25 bits lies within the four bytes from its first one. */
    const __m256i starts = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32((int)width));
    const __m256i bytes = _mm256_srli_epi32(starts, 3), shifts = _mm256_and_si256(starts, _mm256_set1_epi32(7));
    while (width <= 25 && index + 8 * UNROLL <= count && UNROLL * width + 4 <= packed_len) {
        for (int step = 0; step < UNROLL; step++, index += 8, packed += width, packed_len -= width) {
            const __m256i words = _mm256_srlv_epi32(_mm256_i32gather_epi32((const int *)packed, bytes, 1), shifts);
            _mm256_storeu_si256((__m256i *)(out + index), _mm256_and_si256(words, _mm256_set1_epi32((int)mask)));
        }
    }
    uint64_t pending = 0;
    for (unsigned bits = 0; index < count; index++, pending >>= width, bits -= width) {
        for (; bits < width; bits += 8) pending |= (uint64_t)*packed++ << bits;
        out[index] = (uint32_t)(pending & mask);
    }
}
