#include <folly/Benchmark.h>
#include <gflags/gflags.h>

#include "loops.h"

int main(int count, char** words) {
    for (int number = 0; number < LOOPS; number++) {
        // A name that starts with % is shown relative to the one before it.
        folly::addBenchmark(__FILE__, (number == 1 ? "%" : "") + name_of(number), [number](unsigned iterations) {
            uint64_t state = 1;
            for (unsigned done = 0; done < iterations; done++) state = run_loop(number, state);
            folly::doNotOptimizeAway(state);
            return iterations;
        });
    }
    gflags::ParseCommandLineFlags(&count, &words, true);
    folly::runBenchmarks();
}
