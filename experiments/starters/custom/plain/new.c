/* Prefix sums, four at a time, in the vectors of GCC 12 and Clang. */
#include <string.h>

#include "lanebench.h"

typedef uint32_t Lanes __attribute__((vector_size(16)));

void lanebench_run(const lanebench_call *call) {
    const uint32_t *input = (const uint32_t *)call->input;
    uint32_t *output = (uint32_t *)call->output;
    const size_t count = call->input_len / sizeof(uint32_t);
    const Lanes zero = {0, 0, 0, 0};
    Lanes before = zero;
    size_t index = 0;
    for (; index + 4 <= count; index += 4) {
        Lanes sums;
        memcpy(&sums, input + index, sizeof sums);
        /* Add the lane one to the left, then the pair two to the left, then all that came before. */
        sums += __builtin_shufflevector(zero, sums, 3, 4, 5, 6);
        sums += __builtin_shufflevector(zero, sums, 2, 3, 4, 5);
        const Lanes total = __builtin_shufflevector(sums, sums, 3, 3, 3, 3);
        sums += before;
        before += total;
        memcpy(output + index, &sums, sizeof sums);
    }
    for (uint32_t sum = before[0]; index < count; index++) output[index] = sum += input[index];
}
