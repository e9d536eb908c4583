/* Reverses each byte, bit by bit. */
#include "lanebench.h"

void lanebench_run(const lanebench_call *call) {
    for (size_t index = 0; index < call->input_len; index++) {
        const unsigned byte = ((const uint8_t *)call->input)[index];
        unsigned reversed = 0;
        for (unsigned bit = 0; bit < 8; bit++) reversed = reversed << 1 | (byte >> bit & 1);
        ((uint8_t *)call->output)[index] = (uint8_t)reversed;
    }
}
