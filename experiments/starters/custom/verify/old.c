/* Run-length encoding, byte by byte. */
#include "lanebench.h"

void lanebench_run(const lanebench_call *call) {
    const uint8_t *input = (const uint8_t *)call->input;
    uint8_t *pairs = (uint8_t *)call->output;
    size_t written = 0;
    for (size_t start = 0, end = 0; start < call->input_len; start = end) {
        const size_t limit = call->input_len - start < 255 ? call->input_len : start + 255;
        while (end < limit && input[end] == input[start]) end++;
        pairs[written++] = (uint8_t)(end - start);
        pairs[written++] = input[start];
    }
    *call->written = written;
}
