#include <math.h>

#include "tests/moe/oracle.h"
#include "tests/moe/planted.h"
#include "tests/reference/oracle.h"
#include "tests/support/long.h"

static const char *const activations[] = {"activation=silu top=2", "activation=gpt-oss top=3",
                                          "activation=relu2 top=2",
                                          "activation=silu limit=2 top=1"};

static void expect_the_oracles_bits(const fp4_moe *moe) {
    int64_t cols = moe->x.cols, each = moe->top * moe->down.matrix.cols;
    void *y = scratch_memory(moe->x.rows * cols * fp4_dtype_size(moe->out_type));
    uint16_t *hidden = scratch_memory(2 * moe->x.rows * each);
    float *want_hidden = scratch_memory(4 * each), *want = scratch_memory(4 * cols);
    FP4_REQUIRE_OK(fp4_moe_layer(moe, y, hidden, 2, &error));
    for (int64_t token = 0; token < moe->x.rows; token++, hidden += each) {
        oracle_token(moe, token, want_hidden, want);
        for (int64_t i = 0, width = each / moe->top; i < each; i++) {
            int32_t id = moe->ids[token * moe->top + i / width];
            FP4_REQUIRE(fp4_bf16_value(hidden[i]) == want_hidden[i], "h is %a, not %a",
                        fp4_bf16_value(hidden[i]), want_hidden[i]);
            FP4_REQUIRE(id < 0 || fp4_bf16_value(fp4_moe_hidden_at(moe, token, id, i % width)) ==
                                      want_hidden[i],
                        "the definition of h");
        }
        for (int64_t col = 0; col < cols; col++) {
            float got = fp4_load(moe->out_type, y, token * cols + col);
            FP4_REQUIRE(identical(got, want[col]), "y is %a, not %a", got, want[col]);
            FP4_REQUIRE(identical(fp4_moe_at(moe, hidden, token, col), got), "the definition of y");
        }
    }
}

Test(moe, has_the_bits_of_mpfr_for_every_activation_order_and_direction) {
    static const fp4_data kinds[] = {FP4_DATA_OUTLIERS, FP4_DATA_WIDE, FP4_DATA_NARROW};
    for (int trial = 0; trial < (is_long_run() ? 480 : 24); trial++) {
        fp4_moe moe = generate_layer(FP4_MXFP4_MOE + trial / 4 % 2, (fp4_shape){2, 32, 32, 3},
                                     activations[trial % 4], kinds[trial / 8 % 3], trial / 3);
        moe.out_type = (fp4_dtype)(trial % 5 % 3);
        ((int32_t *)moe.ids)[0] = trial % 7 == 0 ? -1 : moe.ids[0];
        expect_the_oracles_bits(&moe);
    }
}

/* With zero weights, g, u and the experts' outputs are the biases. */
static fp4_moe layer_of_biases(fp4_activation activation, float gate, float up, int top) {
    int64_t rows = activation == FP4_RELU2 ? 16 : 32;
    float *first = scratch_memory(4 * rows * top), *weights = scratch_memory(4L * top);
    int32_t *ids = scratch_memory(4L * top);
    for (int64_t i = 0; i < rows * top; i++)
        first[i] = i % rows < rows - 16 ? gate : up;
    for (int i = 0; i < top; i++) {
        ids[i] = i;
        weights[i] = 1;
    }
    return (fp4_moe){.x = {FP4_F32, 1, 16, scratch_memory(64)},
                     .experts = top,
                     .top = top,
                     .ids = ids,
                     .weights = weights,
                     .gate_up = {blank_draft(FP4_NVFP4, rows * top, 16).matrix,
                                 .bias = {FP4_F32, top, rows, first}},
                     .down = {blank_draft(FP4_NVFP4, 16L * top, 16).matrix},
                     .activation = activation};
}

static float hidden_of(fp4_activation activation, float limit, float gate, float up) {
    fp4_moe moe = layer_of_biases(activation, gate, up, 1);
    uint16_t y[16], hidden[16];
    moe.limit = limit;
    FP4_REQUIRE_OK(fp4_moe_layer(&moe, y, hidden, 1, &error));
    cr_expect_eq(hidden[3], fp4_moe_hidden_at(&moe, 0, 0, 3));
    return fp4_bf16_value(hidden[3]);
}

Test(moe, rounds_h_correctly_at_a_midpoint_and_spreads_nan_and_inf) {
    cr_expect_eq(hidden_of(FP4_SILU, 0, 259, 1), 258); /* a sigmoid is under 1, however little */
    cr_expect_eq(hidden_of(FP4_SILU, 0, 4144, -1), -4128);
    cr_expect_eq(hidden_of(FP4_GPT_OSS, INFINITY, 259, 0), 258);
    cr_expect_eq(hidden_of(FP4_RELU2, 0, 0, 17), 288);
    cr_expect_eq(hidden_of(FP4_RELU2, 0, 0, -INFINITY), 0);
    cr_expect_eq(hidden_of(FP4_GPT_OSS, 0, INFINITY, -INFINITY), -42);
    cr_expect_eq(hidden_of(FP4_GPT_OSS, 1, 5, -3), 0);
    cr_expect_eq(hidden_of(FP4_SILU, 0, INFINITY, -2), -INFINITY);
    cr_expect(isnan(hidden_of(FP4_SILU, 0, INFINITY, 0)));
    cr_expect(isnan(hidden_of(FP4_GPT_OSS, 0, 1, NAN)));
    cr_expect(isnan(hidden_of(FP4_SILU, 10, NAN, 1)));
    cr_expect(isnan(hidden_of(FP4_RELU2, 0, 0, NAN)));
}

/* Every expert gives w / d, so that no term is exact in binary, yet the sum is a midpoint. */
Test(moe, rounds_a_sum_over_many_divisors_once) {
    fp4_moe moe = layer_of_biases(FP4_RELU2, 0, 1, FP4_MAX_TOP);
    draft down = blank_draft(FP4_NVFP4, 16L * FP4_MAX_TOP, 16);
    float divisors[FP4_MAX_TOP], *weights = (float *)moe.weights, y[16];
    for (int i = 0; i < FP4_MAX_TOP; i++) {
        set_code(&down, 16L * i, 0, 2);
        divisors[i] = (float)(16777213 - (i & ~1));
        weights[i] = i % 2 ? divisors[i] - 1 : 1;
    }
    moe.down = (fp4_experts){down.matrix, divisors, .bands = 1};
    moe.down.matrix.tensor_scale.scaling = FP4_DIVIDES;
    divisors[0] = divisors[1] = 48;
    for (int odd = 1; odd <= 3; odd += 2) {
        weights[1] = 47 + 3 * (float)odd; /* so the sum is 16 + odd / 16 */
        FP4_REQUIRE_OK(fp4_moe_layer(&moe, y, NULL, 1, &error));
        cr_expect_eq(fp4_load(FP4_BF16, y, 0), odd == 1 ? 16 : 16.25F);
        expect_the_oracles_bits(&moe);
    }
}

Test(moe, special_data_has_the_bits_of_the_definition_on_any_number_of_threads) {
    for (int trial = 0; trial < 6; trial++) {
        fp4_moe moe = generate_layer(FP4_MXFP4_MOE + trial % 2, (fp4_shape){110, 32, 64, 4},
                                     activations[trial % 3], FP4_DATA_SPECIAL, trial);
        uint16_t *y = scratch_memory(2L * 110 * 64), *again = scratch_memory(2L * 110 * 64);
        uint16_t hidden[3 * 32] = {0};
        FP4_REQUIRE_OK(fp4_moe_layer(&moe, y, NULL, 1, &error));
        FP4_REQUIRE_OK(fp4_moe_layer(&moe, again, NULL, 5, &error));
        cr_assert_arr_eq(y, again, 2L * 110 * 64);
        for (int64_t token = 0; token < 110; token += token < 8 ? 1 : 17) {
            const int32_t *ids = moe.ids + token * moe.top;
            for (int64_t i = 0; i < moe.top * 32; i++)
                hidden[i] =
                    ids[i / 32] < 0 ? 0 : fp4_moe_hidden_at(&moe, token, ids[i / 32], i % 32);
            for (int64_t col = 0; col < 64; col++)
                FP4_REQUIRE(identical(fp4_moe_at(&moe, hidden, token, col),
                                      fp4_bf16_value(y[token * 64 + col])),
                            "trial %d at (%d, %d)", trial, (int)token, (int)col);
        }
    }
}

Test(moe, takes_no_tokens_and_says_what_is_wrong_with_a_layer) {
    const fp4_moe good =
        generate_layer(FP4_NVFP4_MOE, (fp4_shape){2, 16, 32, 3}, "top=2", FP4_DATA_OUTLIERS, 1);
    fp4_moe moe = good;
    moe.x.rows = 0;
    FP4_REQUIRE_OK(fp4_moe_layer(&moe, NULL, NULL, 0, &error));
#define REFUSED(change, words)                                                                     \
    moe = good, (change);                                                                          \
    FP4_REQUIRE_REFUSAL(fp4_moe_validate(&moe, &error), words)
    REFUSED(moe.ids = ((int32_t[]){0, 1, 3, 2}), "token 1 has the id 3, but ids are -1 or 0 to 2");
    REFUSED(moe.ids = ((int32_t[]){-2, 1, 0, 2}), "token 0 has the id -2");
    REFUSED(moe.top = 33, "may have 1 to 32");
    REFUSED(moe.experts = 0, "0 experts");
    REFUSED(moe.x.cols = 16, "H is 16 in x, but 32 in gate-up");
    REFUSED(moe.activation = FP4_RELU2, "gate-up: ");
    REFUSED(moe.limit = NAN, "the limit is nan");
    REFUSED(moe.down.bands = 2, "down: an expert has 2 tensor scales");
    REFUSED(moe.down.bias.cols = 16, "the bias is 3x16, but must be 3x32");
    REFUSED(moe.down.scales = ((float[]){1, INFINITY, 1}), "tensor scale");
}
