/* A file, and how often each byte is in it. */
#include <string.h>

#include "lanebench.h"

lanebench_shape lanebench_generate(const lanebench_case *of, void *input) {
    if (input) memcpy(input, of->data, of->data_len);
    lanebench_shape shape = {of->data_len, 256 * sizeof(uint64_t), of->data_len};
    return shape;
}

void lanebench_reference(const lanebench_call *call) {
    memset(call->output, 0, call->output_len);
    for (size_t index = 0; index < call->input_len; index++) {
        ((uint64_t *)call->output)[((const uint8_t *)call->input)[index]]++;
    }
}
