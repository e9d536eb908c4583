/* Counts bytes in one table. */
#include <string.h>

#include "lanebench.h"

void lanebench_run(const lanebench_call *call) {
    const uint8_t *input = (const uint8_t *)call->input;
    uint64_t counts[256] = {0};
    for (size_t index = 0; index < call->input_len; index++) counts[input[index]]++;
    memcpy(call->output, counts, sizeof counts);
}
