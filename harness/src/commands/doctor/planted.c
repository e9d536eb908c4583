/* A workload and its kernel in one file. With EXTRA, the kernel does that many hundredths more of the same work.
   Another SALT changes its machine code, and not its work. */
#include "lanebench.h"

/* Its branch cannot be predicted, which makes its time scatter as that of real kernels does. */
__attribute__((noinline)) static uint64_t walk(const uint64_t *values, size_t count, uint64_t state) {
    for (size_t index = 0; index < count; index++) {
        if (values[index] >> 63) {
            state = (state ^ values[index]) * 0x9e3779b97f4a7c15u;
            __asm__ volatile(""); /* keeps the branch a branch */
        } else {
            state += values[index] >> 3;
        }
    }
    return state;
}

lanebench_shape lanebench_generate(const lanebench_case *of, void *input) {
    const size_t count = (size_t)lanebench_number(of, "count");
    uint64_t state = of->seed;
    for (size_t index = 0; input && index < count; index++) {
        ((uint64_t *)input)[index] = state = state * 6364136223846793005u + 1442695040888963407u;
    }
    lanebench_shape shape = {count * sizeof(uint64_t), sizeof(uint64_t), count};
    return shape;
}

void lanebench_reference(const lanebench_call *call) {
    *(uint64_t *)call->output = walk(call->input, call->input_len / 8, 0);
}

void lanebench_run(const lanebench_call *call) {
    const size_t count = call->input_len / 8;
    const uint64_t answer = walk(call->input, count, 0);
    volatile uint64_t wasted = walk(call->input, count / 100 * EXTRA, answer ^ SALT);
    (void)wasted;
    *(uint64_t *)call->output = answer;
}
