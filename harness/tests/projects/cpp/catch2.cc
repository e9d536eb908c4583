#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/benchmark/catch_benchmark.hpp>
#include <catch2/catch_test_macros.hpp>
#else
#define CATCH_CONFIG_MAIN
#define CATCH_CONFIG_ENABLE_BENCHMARKING
#include <catch2/catch.hpp>
#endif

#include "loops.h"

TEST_CASE("a unit test") { REQUIRE(run_loop(0, 0) == 0); }

TEST_CASE("loops, <all>", "[!benchmark]") {
    uint64_t state = 1;
    for (int number = 0; number < LOOPS; number++) {
        BENCHMARK(name_of(number)) { return state = run_loop(number, state); };
    }
}
