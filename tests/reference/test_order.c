#include <math.h>

#include "tests/reference/support.h"

enum { M = 4, N = 32, K = 1280 };

/* A split-K kernel, written without the orders' code. */
typedef struct split_k {
    const fp4_tensor_core *core;
    int tile, parts, in_turn, scales_parts, from_last;
    int calls, changes_at; /* from that call on, it has one part more */
} split_k;

static float sum_of(const split_k *how, const float *a, const float *b, float factor) {
    float sums[16] = {0}, total = 0;
    int parts = how->parts + (how->changes_at && how->calls >= how->changes_at);
    int each = (K / how->tile + parts - 1) / parts;
    for (int64_t i = 0; i < K / how->tile; i++) {
        float *sum = &sums[how->in_turn ? i % parts : i / each];
        *sum = fp4_tensor_core_dot(how->core, FP4_BF16, *sum, a + i * how->tile, b + i * how->tile,
                                   how->tile);
    }
    for (int i = 0; i < parts; i++)
        total += sums[how->from_last ? parts - 1 - i : i] * (how->scales_parts ? factor : 1);
    return total * (how->scales_parts ? 1 : factor);
}

static fp4_status run_split_k(void *context, fp4_dense operands, void *c, fp4_error *error) {
    (void)error;
    split_k *how = context;
    how->calls++;
    for (int i = 0; i < M * N; i++) {
        float a[K], b[K];
        fp4_dense_values(operands, 0, i / N, 0, K, a);
        fp4_dense_values(operands, 1, i % N, 0, K, b);
        float sum = sum_of(how, a, b, (float)fp4_dense_factor(operands, 0, i % N));
        fp4_store(fp4_dense_shape_of(operands).out_type, c, i,
                  sum + fp4_dense_bias(operands, i % N));
    }
    return FP4_OK;
}

static fp4_product wide_product(fp4_dtype type) {
    fp4_random random = {1};
    fp4_product product = {random_draft(&random, FP4_MXFP4, M, K, 120, 134).matrix,
                           .out_type = type};
    product.b[0] = random_draft(&random, FP4_MXFP4, N, K, 120, 134).matrix;
    return product;
}

static void expect_note(fp4_dense operands, split_k how, const char *note) {
    fp4_discovery found;
    FP4_REQUIRE_OK(
        fp4_discover_order(operands, (fp4_dense_kernel){run_split_k, &how}, 1, &found, &error));
    cr_expect_str_eq(found.note, note, "'%s', not '%s'", found.note, note);
    cr_expect(found.found == (*note != 0) && how.calls == 3);
}

Test(order, is_discovered_through_a_16_bit_output) {
    fp4_product product = wide_product(FP4_BF16);
    fp4_dense operands = {.product = &product};
    const fp4_tensor_core *hopper = &fp4_hopper_core;
    expect_note(operands, (split_k){hopper, 64, .parts = 1}, "K in one f32 sum");
    expect_note(operands, (split_k){hopper, 64, .parts = 4}, "K in 4 parts of 320, added in f32");
    expect_note(operands, (split_k){hopper, 128, 3, .from_last = 1},
                "K in 3 parts of up to 512, added in f32 from the last");
    expect_note(operands, (split_k){hopper, 64, 2, .in_turn = 1},
                "K in 2 parts that take tiles of 64 in turn, added in f32");
    expect_note(operands, (split_k){&fp4_ampere_core, 64, .parts = 2},
                "K in 2 parts of 640, added in f32, as Ampere's tensor cores sum");
}

Test(order, says_where_a_weight_only_kernel_applies_its_factor) {
    fp4_product product = wide_product(FP4_BF16);
    product.b[0].tensor_scale = (fp4_tensor_scale){FP4_MULTIPLIES, 0.3F};
    float a[M * K];
    fp4_linear linear;
    FP4_REQUIRE_OK(fp4_linear_of_product(&product, a, &linear, &error));
    linear.bias = (fp4_floats){FP4_F32, 1, N, a};
    expect_note((fp4_dense){.linear = &linear},
                (split_k){&fp4_hopper_core, 64, 5, .scales_parts = 1},
                "K in 5 parts of 256, scaled and then added in f32");
}

Test(order, must_hold_on_fresh_data) {
    fp4_product product = wide_product(FP4_BF16);
    expect_note((fp4_dense){.product = &product},
                (split_k){&fp4_hopper_core, 64, 4, .changes_at = 3}, "");
}

Test(order, is_found_from_an_output_that_shows_enough_roundings) {
    for (fp4_dtype type = FP4_BF16; type <= FP4_F32; type += FP4_F32) {
        fp4_product product = wide_product(type);
        fp4_dense operands = {.product = &product};
        float c[M * N];
        fp4_discovery found;
        FP4_REQUIRE_OK(
            run_split_k(&(split_k){&fp4_hopper_core, 64, .parts = 10}, operands, c, &error));
        FP4_REQUIRE_OK(fp4_find_order(operands, c, 1, &found, &error));
        cr_expect(type == FP4_F32 ? found.found && found.order.parts == 10 : !found.found);
    }
}
