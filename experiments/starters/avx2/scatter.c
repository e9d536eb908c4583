/* Dense values to the tuples of the present rows, and a null bit for each of the others, by the bits of a mask. */
#include <immintrin.h>
#include <string.h>

#include "lanebench.h"

/* A bit for each of the next 32 rows, or of as many as are left, that is present. */
static inline uint32_t present_rows(const uint8_t *levels, size_t rows) {
    uint8_t tail[32] = {0};
    if (rows < 32) levels = (const uint8_t *)memcpy(tail, levels, rows);
    const __m256i is_null = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)levels), _mm256_setzero_si256());
    return ~(uint32_t)_mm256_movemask_epi8(is_null);
}

static inline void scatter(lanebench_window window, lanebench_layout layout, uint8_t *tuples, size_t size) {
    for (size_t first = 0; first < window.rows; first += 32, tuples += 32 * layout.width) {
        const size_t rows = window.rows - first < 32 ? window.rows - first : 32;
        const uint32_t present = present_rows(window.levels + first, rows);
        for (uint32_t left = present; left; left = _blsr_u32(left), window.values += size) {
            memcpy(tuples + _tzcnt_u32(left) * layout.width + layout.slot_offset, window.values, size);
        }
        for (uint32_t left = _bzhi_u32(~present, (unsigned)rows); left; left = _blsr_u32(left)) {
            tuples[_tzcnt_u32(left) * layout.width + layout.null_offset] |= layout.null_mask;
        }
    }
}

void lanebench_scatter(const lanebench_window *window, const lanebench_layout *layout, uint8_t *tuples) {
    /* A constant size turns memcpy into one move. */
    switch (layout->slot_size) {
    case 4: scatter(*window, *layout, tuples, 4); break;
    case 8: scatter(*window, *layout, tuples, 8); break;
    default: scatter(*window, *layout, tuples, 16); break;
    }
}
