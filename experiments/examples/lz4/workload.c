/* A file. Whatever decompresses to it is a right answer. */
#include <lz4.h>
#include <stdlib.h>
#include <string.h>

#include "lanebench.h"

lanebench_shape lanebench_generate(const lanebench_case *of, void *input) {
    if (input) memcpy(input, of->data, of->data_len);
    return (lanebench_shape){of->data_len, LZ4_COMPRESSBOUND(of->data_len), of->data_len};
}

int lanebench_verify(const lanebench_call *call) {
    char *restored = malloc(call->input_len + 1);
    const int len = LZ4_decompress_safe(call->output, restored, (int)*call->written, (int)call->input_len + 1);
    const int is_right = len == (int)call->input_len && memcmp(restored, call->input, call->input_len) == 0;
    free(restored);
    return is_right;
}
