// Counting comparisons with CuTe, which runs on the CPU here. Include this before its headers.
#pragma once

#include <cinttypes>
#include <cstdio>
#include <cute/config.hpp>
#include <string>

// One of CuTe's functions is recursive, and g++ cannot be forced to inline it.
#undef CUTE_HOST_DEVICE
#define CUTE_HOST_DEVICE inline __host__ __device__

// Off the device CuTe takes every shared address as 0, and prints a line each time.
template <class... Values>
CUTE_HOST_DEVICE void print_nothing(Values...) {}
#define printf(...) print_nothing(__VA_ARGS__)

struct Tally {
    std::string what;
    int compared = 0, differing = 0;

    void operator()(uint64_t ours, uint64_t theirs) {
        compared++;
        if (ours != theirs && differing++ == 0)
            (void)fprintf(stdout, "  0x%" PRIx64 ", but CuTe has 0x%" PRIx64 "\n", ours, theirs);
    }

    // Whether all were equal.
    bool report() const {
        bool passes = compared && !differing;
        (void)fprintf(stdout, "%-7s %6d  %s\n", passes ? "equal" : "DIFFERS", compared,
                      what.c_str());
        return passes;
    }
};
