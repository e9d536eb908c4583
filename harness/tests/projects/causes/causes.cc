// A command whose time is in one function. Each value of CHANGE makes it slower in another way.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHANGE 0
enum { NONE, SCALAR, OUTLINED, TWICE, SHUFFLED, ALLOCATES };

#if CHANGE == 2
#define INLINING __attribute__((noinline))
#else
#define INLINING __attribute__((always_inline))
#endif

INLINING static inline uint32_t weigh(uint32_t value) { return (value ^ value >> 3) + 7; }

__attribute__((noinline)) uint32_t sum_weights(const uint32_t *values, size_t count) {
    uint32_t sum = 0;
    for (size_t index = 0; index < count; index++) {
        sum += weigh(values[index]);
#if CHANGE == 1
        asm volatile("" : "+r"(sum));
#endif
    }
    return sum;
}

// Fast if its branch can be predicted.
__attribute__((noinline)) uint32_t count_odd(const uint32_t *values, size_t count) {
    uint32_t odd = 0;
    for (size_t index = 0; index < count; index++) {
        if (values[index] & 1) asm volatile("" : "+r"(++odd));
    }
    return odd;
}

int main() {
    std::vector<uint32_t> values(50000);
    uint64_t state = 1;
    for (uint32_t &value : values) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        value = CHANGE == SHUFFLED ? state >> 40 : state >> 40 | 1;
    }
    volatile size_t count = values.size();
    volatile uint32_t sink;
    for (int round = 0; round < 60; round++) {
        for (int call = 0; call < (CHANGE == TWICE ? 20 : 10); call++) {
            asm volatile("" ::: "memory");
            sink = sum_weights(values.data(), count);
        }
        sink = count_odd(values.data(), count);
        for (int block = 0; block < (CHANGE == ALLOCATES ? 10000 : 0); block++) {
            void *volatile memory = std::malloc(2000);
            std::free(memory);
        }
    }
    (void)sink;
    std::puts("done");
}
