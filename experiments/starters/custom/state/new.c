/* Reverses each byte through a table. */
#include <stdlib.h>

#include "lanebench.h"

void *lanebench_setup(const lanebench_call *call) {
    (void)call;
    uint8_t *table = (uint8_t *)calloc(256, 1);
    for (unsigned byte = 1; byte < 256; byte++) table[byte] = (uint8_t)(table[byte >> 1] >> 1 | byte << 7);
    return table;
}

void lanebench_teardown(void *state) { free(state); }

void lanebench_run(const lanebench_call *call) {
    const uint8_t *table = (const uint8_t *)call->state, *input = (const uint8_t *)call->input;
    uint8_t *output = (uint8_t *)call->output;
    for (size_t index = 0, count = call->input_len; index < count; index++) output[index] = table[input[index]];
}
