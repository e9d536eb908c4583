// Google's Snappy, which Impala, DuckDB and Arrow's C++ use.
#include <snappy.h>

#include "lanebench.h"

void lanebench_decompress(const uint8_t* block, size_t block_len, uint8_t* out, size_t) {
  snappy::RawUncompress(reinterpret_cast<const char*>(block), block_len, reinterpret_cast<char*>(out));
}
