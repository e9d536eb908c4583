#include "loops.h"

#include <cstdio>

#define EXTRA_PERCENT 0
#define UNRELATED 0

#if UNRELATED
void unrelated(int number) { std::printf("%d %s\n", number, name_of(number).c_str()); }
#endif

uint64_t run_loop(int number, uint64_t state) {
    const int steps = (1000 + 140 * number) * (100 + (number == 1 ? EXTRA_PERCENT : 0)) / 100;
    for (int step = 0; step < steps; step++) state = (state ^ state >> 29) * 0x9e3779b97f4a7c15u;
    return state;
}
