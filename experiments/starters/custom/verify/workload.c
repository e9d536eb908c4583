/* Bytes in runs. Any pairs of a length and a byte that spell them out are a right answer. */
#include "lanebench.h"

lanebench_shape lanebench_generate(const lanebench_case *of, void *input) {
    const size_t count = (size_t)lanebench_number(of, "count");
    uint8_t *values = (uint8_t *)input;
    uint64_t state = of->seed;
    for (size_t index = 0; input && index < count; index++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        values[index] = index > 0 && state >> 59 != 0 ? values[index - 1] : (uint8_t)(state >> 40);
    }
    lanebench_shape shape = {count * sizeof *values, 2 * count, count};
    return shape;
}

int lanebench_verify(const lanebench_call *call) {
    const uint8_t *input = (const uint8_t *)call->input, *pairs = (const uint8_t *)call->output;
    size_t done = 0;
    for (size_t pair = 0; pair + 1 < *call->written; pair += 2) {
        for (unsigned repeat = 0; repeat < pairs[pair]; repeat++) {
            if (done == call->input_len || input[done++] != pairs[pair + 1]) return 0;
        }
    }
    return done == call->input_len && *call->written % 2 == 0;
}
