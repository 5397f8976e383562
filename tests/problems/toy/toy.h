/* A problem that only a build for the tests has: C[m, n] = A[m, n mod K] with a coefficient for
 * each column, which the option `operation` adds or multiplies by. */
#ifndef FP4_TESTS_PROBLEMS_TOY_TOY_H
#define FP4_TESTS_PROBLEMS_TOY_TOY_H

#include "kernels/problem.h"

#define TOY_PROBLEM ((fp4_problem)FP4_PROBLEM_COUNT)

enum { TOY_ADD, TOY_MULTIPLY };

typedef struct toy_args {
    fp4_args base;
    const float *coefficients; /* [n] */
} toy_args;

static inline void toy_compute(const toy_args *args, fp4_shape shape, int operation, void *c) {
    for (int64_t i = 0; i < shape.m * shape.n; i++) {
        float a = fp4_bf16_value(args->base.a_bf16[i / shape.n * shape.k + i % shape.n % shape.k]);
        float coefficient = args->coefficients[i % shape.n];
        fp4_store(FP4_BF16, c, i, operation == TOY_ADD ? a + coefficient : a * coefficient);
    }
}

#endif
