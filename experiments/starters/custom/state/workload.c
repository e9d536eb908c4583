/* Bytes, and each with its bits in reverse. */
#include "lanebench.h"

lanebench_shape lanebench_generate(const lanebench_case *of, void *input) {
    const size_t count = (size_t)lanebench_number(of, "count");
    uint8_t *values = (uint8_t *)input;
    uint64_t state = of->seed;
    for (size_t index = 0; input && index < count; index++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        values[index] = (uint8_t)(state >> 56);
    }
    lanebench_shape shape = {count * sizeof *values, count, count};
    return shape;
}

void lanebench_reference(const lanebench_call *call) {
    for (size_t index = 0; index < call->input_len; index++) {
        const unsigned byte = ((const uint8_t *)call->input)[index];
        unsigned reversed = 0;
        for (unsigned bit = 0; bit < 8; bit++) reversed += byte & (1u << bit) ? 128u >> bit : 0;
        ((uint8_t *)call->output)[index] = (uint8_t)reversed;
    }
}
