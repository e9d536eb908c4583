/* How many rows of a window are present, 32 at a time. */
#include <immintrin.h>

#include "lanebench.h"

size_t lanebench_count_levels(const uint8_t *levels, size_t count, unsigned max_level) {
    const __m256i least = _mm256_set1_epi8((char)max_level);
    size_t present = 0, row = 0;
    for (; row + 32 <= count; row += 32) {
        const __m256i next = _mm256_loadu_si256((const __m256i *)(levels + row));
        /* There is no unsigned comparison, but a level is large enough if it is the greater of the two. */
        const __m256i is_present = _mm256_cmpeq_epi8(_mm256_max_epu8(next, least), next);
        present += (size_t)_mm_popcnt_u32((unsigned)_mm256_movemask_epi8(is_present));
    }
    for (; row < count; row++) present += levels[row] >= max_level;
    return present;
}
