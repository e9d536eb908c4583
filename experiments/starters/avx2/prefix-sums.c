/* Prefix sums, eight at a time. */
#include <immintrin.h>

#include "lanebench.h"

void lanebench_run(const lanebench_call *call) {
    const uint32_t *input = (const uint32_t *)call->input;
    uint32_t *output = (uint32_t *)call->output;
    const size_t count = call->input_len / sizeof(uint32_t);
    __m256i before = _mm256_setzero_si256();
    size_t index = 0;
    for (; index + 8 <= count; index += 8) {
        __m256i sums = _mm256_loadu_si256((const __m256i *)(input + index));
        /* In each half, add the lane one to the left, then the pair two to the left. Then add the lower half's total. */
        sums = _mm256_add_epi32(sums, _mm256_slli_si256(sums, 4));
        sums = _mm256_add_epi32(sums, _mm256_slli_si256(sums, 8));
        sums = _mm256_add_epi32(sums, _mm256_shuffle_epi32(_mm256_permute2x128_si256(sums, sums, 0x08), 0xff));
        _mm256_storeu_si256((__m256i *)(output + index), _mm256_add_epi32(sums, before));
        before = _mm256_add_epi32(before, _mm256_permutevar8x32_epi32(sums, _mm256_set1_epi32(7)));
    }
    for (uint32_t sum = (uint32_t)_mm256_extract_epi32(before, 0); index < count; index++) output[index] = sum += input[index];
}
