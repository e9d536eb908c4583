/* Numbers, and those of them that are not negative. */
#include "lanebench.h"

lanebench_shape lanebench_generate(const lanebench_case *of, void *input) {
    const size_t count = (size_t)lanebench_number(of, "count");
    int32_t *values = (int32_t *)input;
    uint64_t state = of->seed;
    for (size_t index = 0; input && index < count; index++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        values[index] = (int32_t)(state >> 32);
    }
    lanebench_shape shape = {count * sizeof *values, count * sizeof *values, count};
    return shape;
}

void lanebench_reference(const lanebench_call *call) {
    const int32_t *input = (const int32_t *)call->input;
    size_t kept = 0;
    for (size_t index = 0; index < call->input_len / sizeof *input; index++) {
        if (input[index] >= 0) ((int32_t *)call->output)[kept++] = input[index];
    }
    *call->written = kept * sizeof *input;
}
