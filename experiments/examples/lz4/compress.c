#include <lz4.h>

#include "lanebench.h"

void lanebench_run(const lanebench_call *call) {
    *call->written = LZ4_compress_fast(call->input, call->output, (int)call->input_len, (int)call->output_len, ACCELERATION);
}
