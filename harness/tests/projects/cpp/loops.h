#pragma once
#include <cstdint>
#include <string>

#ifndef LOOPS
#define LOOPS 3
#endif

uint64_t run_loop(int number, uint64_t state);

inline std::string name_of(int number) { return "loop_" + std::to_string(number); }
