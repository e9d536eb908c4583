/* A workload and its kernel in one file. With EXTRA, the kernel does that many hundredths more of the same work. */
#include "lanebench.h"

static uint64_t mix(const uint64_t *values, size_t count, uint64_t state) {
    for (size_t index = 0; index < count; index++) state = (state ^ values[index] ^ state >> 29) * 0x9e3779b97f4a7c15u;
    return state;
}

lanebench_shape lanebench_generate(const lanebench_case *of, void *input) {
    const size_t count = (size_t)lanebench_number(of, "count");
    for (size_t index = 0; input && index < count; index++) ((uint64_t *)input)[index] = of->seed * (2 * index + 1);
    lanebench_shape shape = {count * sizeof(uint64_t), sizeof(uint64_t), count};
    return shape;
}

void lanebench_reference(const lanebench_call *call) {
    *(uint64_t *)call->output = mix(call->input, call->input_len / 8, 0);
}

void lanebench_run(const lanebench_call *call) {
    const size_t count = call->input_len / 8;
    const uint64_t answer = mix(call->input, count, 0);
    volatile uint64_t wasted = mix(call->input, count / 100 * EXTRA, answer);
    (void)wasted;
    *(uint64_t *)call->output = answer;
}
