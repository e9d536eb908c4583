/* Snappy's raw format: a length, then literals, and copies of earlier output. */
#include <string.h>

#include "lanebench.h"

/* The next `count` bytes as a number, the lowest first. */
static size_t take(const uint8_t **block, size_t count) {
    size_t number = 0;
    for (size_t place = 0; place < count; place++) number |= (size_t)*(*block)++ << (8 * place);
    return number;
}

void lanebench_decompress(const uint8_t *block, size_t block_len, uint8_t *out, size_t out_len) {
    const uint8_t *end = block + block_len;
    (void)out_len; /* A kernel with wider stores must stay inside this. */
    while (*block++ >= 0x80) continue;
    while (block < end) {
        const size_t kind = *block & 3, rest = *block >> 2;
        block++;
        if (kind == 0) {
            const size_t len = 1 + (rest < 60 ? rest : take(&block, rest - 59));
            memcpy(out, block, len);
            out += len;
            block += len;
            continue;
        }
        const size_t offset = kind == 1 ? rest / 8 * 256 + take(&block, 1) : take(&block, kind == 2 ? 2 : 4);
        /* A copy may overlap what it writes. */
        for (size_t len = kind == 1 ? 4 + rest % 8 : 1 + rest; len > 0; len--, out++) *out = *(out - offset);
    }
}
