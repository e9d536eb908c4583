// Times itself, and prints the Go format.
#include <chrono>
#include <cinttypes>
#include <cstdio>

#include "loops.h"

int main() {
    const int iterations = 2000;
    uint64_t state = 1;
    for (int number = 0; number < LOOPS; number++) {
        const auto started = std::chrono::steady_clock::now();
        for (int done = 0; done < iterations; done++) state = run_loop(number, state);
        const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - started;
        std::printf("Benchmark_%s %d %.1f ns/op\n", name_of(number).c_str(), iterations, time.count() / iterations);
    }
    std::printf("state: %" PRIu64 "\n", state);
}
