#include "tests/problems/toy/toy.h"
#include "variants/buffers.h"

static fp4_extent per_column(const fp4_instance *instance) {
    return (fp4_extent){1, instance->task.shape.n, 1};
}

static const char *const operations[] = {[TOY_ADD] = "add", [TOY_MULTIPLY] = "multiply"};

const fp4_descriptor fp4_toy_problem = {
    .id = TOY_PROBLEM,
    .info = {"toy", FP4_MXFP4, FP4_BF16, .products = 1},
    .summary = "A with a coefficient for each column",
    .k_multiple = 2,
    .args_bytes = sizeof(toy_args),
    .options = {{"operation", "what the coefficients do", TOY_ADD, TOY_ADD, TOY_MULTIPLY,
                 .names = operations},
                {"spread", "the largest coefficient", 4, 1, 100, .is_of_data = 1}},
    .buffers = {FP4_BF16_A,
                {FP4_ARG_OF(toy_args, coefficients), FP4_WEIGHT, 0, FP4_HOLDS_F32, per_column,
                 .file = "coefficients"},
                FP4_C},
};
