/* Drops the negative numbers. */
#include "lanebench.h"

void lanebench_run(const lanebench_call *call) {
    int32_t *values = (int32_t *)call->output;
    size_t kept = 0;
    for (size_t index = 0; index < call->input_len / sizeof *values; index++) {
        const int32_t value = values[index];
        if (value >= 0) values[kept++] = value;
    }
    *call->written = kept * sizeof *values;
}
