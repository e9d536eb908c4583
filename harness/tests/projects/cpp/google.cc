#include <benchmark/benchmark.h>

#include "loops.h"

int main(int count, char** words) {
    for (int number = 0; number < LOOPS; number++) {
        benchmark::RegisterBenchmark(name_of(number).c_str(), [number](benchmark::State& timer) {
            uint64_t state = 1;
            for (auto _ : timer) benchmark::DoNotOptimize(state = run_loop(number, state));
        });
    }
    benchmark::Initialize(&count, words);
    benchmark::RunSpecifiedBenchmarks();
}
