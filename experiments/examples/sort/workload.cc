// Random keys, and the same in order.
#include <algorithm>
#include <random>

#include "lanebench.h"

lanebench_shape lanebench_generate(const lanebench_case *of, void *input) {
    const size_t keys = lanebench_number(of, "keys");
    if (input) std::generate_n(static_cast<uint32_t *>(input), keys, std::mt19937_64(of->seed));
    return {4 * keys, 4 * keys, keys};
}

void lanebench_reference(const lanebench_call *call) {
    auto *keys = static_cast<uint32_t *>(call->output);
    std::stable_sort(keys, keys + call->input_len / 4);
}
