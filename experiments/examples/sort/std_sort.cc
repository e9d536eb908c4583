#include <algorithm>

#include "lanebench.h"

void lanebench_run(const lanebench_call *call) {
    auto *keys = static_cast<uint32_t *>(call->output);
    std::sort(keys, keys + call->input_len / 4);
}
