/* Tests with a short form for every run, and a long one for 'make check-long'. */
#ifndef FP4_TESTS_SUPPORT_LONG_H
#define FP4_TESTS_SUPPORT_LONG_H

#include <stdlib.h>

static inline int is_long_run(void) {
    const char *value = getenv("FP4LAB_LONG");
    return value && *value;
}

#endif
