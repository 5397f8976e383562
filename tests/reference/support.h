/* Matrices for the reference's tests. Memory lasts as long as the test's process. */
#ifndef FP4_TESTS_REFERENCE_SUPPORT_H
#define FP4_TESTS_REFERENCE_SUPPORT_H

#include <criterion/criterion.h>

#include "experiments/harness/data/random.h"
#include "experiments/tensors/array.h"
#include "reference/fp4lab.h"
#include "reference/rounding.h"

#define FP4_REQUIRE_OK(call)                                                                       \
    do {                                                                                           \
        fp4_error error = {""};                                                                    \
        fp4_status status = (call);                                                                \
        cr_assert_eq(status, FP4_OK, "%s", error.text);                                            \
    } while (0)

#define FP4_REQUIRE_REFUSAL(call, words)                                                           \
    do {                                                                                           \
        fp4_error error = {""};                                                                    \
        cr_assert_eq((call), FP4_INVALID);                                                         \
        cr_assert(strstr(error.text, (words)), "the message is '%s'", error.text);                 \
    } while (0)

/* For loops of many rounds: Criterion spends microseconds on each assertion that passes. */
#define FP4_REQUIRE(condition, ...)                                                                \
    do {                                                                                           \
        if (!(condition))                                                                          \
            cr_assert_fail(__VA_ARGS__);                                                           \
    } while (0)

void *scratch_memory(int64_t bytes); /* zeroed, of just this size so that overruns show */

/* The same bits, or both NaN. */
int identical(float a, float b);

/* tests/golden/FOLDER/STEM[.PART].npy. `values` is NULL if there is no such file. */
fp4_array golden_array(const char *folder, const char *stem, const char *part);
fp4_matrix golden_matrix(const char *folder, const char *stem);

/* A matrix that a test may write to. It starts as zeros under scales of 1. */
typedef struct draft {
    fp4_matrix matrix;
    uint8_t *data, *scales;
} draft;

draft blank_draft(fp4_format format, int64_t rows, int64_t cols);
void set_code(draft *to, int64_t row, int64_t col, uint8_t code);

/* Any codes, under scale bytes from `least` to `most`. */
draft random_draft(fp4_random *random, fp4_format format, int64_t rows, int64_t cols, int least,
                   int most);

/* One MXFP4 row whose product with a row of ones is the sum of the terms. Each is a code times a
 * power of two. */
fp4_matrix row_of_terms(const double *terms, int count);
fp4_matrix row_of_ones(int blocks);

/* Small operands of one of several kinds that are hard to round, with random tensor scales. */
fp4_product hard_product(fp4_random *random, int64_t m, int64_t n, int64_t blocks);

void *exact_outputs(const fp4_product *product);

#endif
