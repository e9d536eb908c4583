/* Run-length encoding, eight bytes at a time. */
#include <string.h>

#include "lanebench.h"

void lanebench_run(const lanebench_call *call) {
    const uint8_t *input = (const uint8_t *)call->input;
    uint8_t *pairs = (uint8_t *)call->output;
    size_t written = 0;
    for (size_t start = 0, end = 0; start < call->input_len; start = end) {
        const size_t limit = call->input_len - start < 255 ? call->input_len : start + 255;
        const uint64_t eight = input[start] * 0x0101010101010101u;
        while (end + 8 <= limit && memcmp(input + end, &eight, 8) == 0) end += 8;
        while (end < limit && input[end] == input[start]) end++;
        pairs[written++] = (uint8_t)(end - start);
        pairs[written++] = input[start];
    }
    *call->written = written;
}
