/* Counts bytes in four tables, so that a repeated byte does not wait for its own count. */
#include "lanebench.h"

void lanebench_run(const lanebench_call *call) {
    const uint8_t *input = (const uint8_t *)call->input;
    uint64_t counts[4][256] = {{0}};
    for (size_t index = 0; index < call->input_len; index++) counts[index % 4][input[index]]++;
    for (size_t byte = 0; byte < 256; byte++) {
        ((uint64_t *)call->output)[byte] = counts[0][byte] + counts[1][byte] + counts[2][byte] + counts[3][byte];
    }
}
