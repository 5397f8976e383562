#include <math.h>

#include "kernels/moe_replay.h"
#include "reference/moe/parts.h"
#include "tests/moe/planted.h"
#include "tests/support/long.h"

static fp4_judgement judge(const fp4_moe *moe, const void *got, const fp4_moe_replay *replay) {
    fp4_moe_expected *expected = NULL;
    fp4_judgement judgement;
    FP4_REQUIRE_OK(fp4_moe_expected_create(moe, 2, &expected, &error));
    FP4_REQUIRE_OK(fp4_moe_judge(expected, got, replay, &judgement, &error));
    fp4_moe_expected_destroy(expected);
    return judgement;
}

static float replay_on(const void *core, const fp4_moe_stage *stage, int64_t row, int64_t col) {
    return fp4_replay_experts(core, stage, row, col);
}

static uint16_t *run_on_hopper(const fp4_moe *moe) {
    int64_t width = fp4_moe_width(moe), cols = moe->x.cols;
    uint16_t *y = scratch_memory(2 * moe->x.rows * cols), *h = scratch_memory(2 * moe->top * width);
    for (int64_t token = 0; token < moe->x.rows; token++) {
        for (int64_t i = 0, pair = token * moe->top; i < moe->top * width; i++)
            if (moe->ids[pair + i / width] >= 0)
                h[i] = fp4_bf16_round(replay_on(&fp4_hopper_core, &(fp4_moe_stage){moe, NULL},
                                                pair + i / width, i % width));
        for (int64_t col = 0; col < cols; col++)
            y[token * cols + col] =
                fp4_bf16_round(replay_on(&fp4_hopper_core, &(fp4_moe_stage){moe, h}, token, col));
    }
    return y;
}

Test(moe_verdict, no_honest_kernel_is_accused_on_any_kind_of_data) {
    static const char *const options[] = {"activation=silu top=2", "activation=gpt-oss top=3",
                                          "activation=relu2 top=1"};
    static const fp4_shape shapes[] = {
        {8, 32, 256, 3}, {1, 256, 64, 2}, {14, 96, 2880, 4}, {14, 1440, 1024, 4}, {200, 32, 32, 9}};
    const fp4_moe_replay replay = {replay_on, &fp4_hopper_core, 0};
    int modelled = 0;
    for (int trial = 0; trial < (is_long_run() ? 1500 : 60); trial++) {
        fp4_moe moe = generate_layer(FP4_MXFP4_MOE + trial % 2, shapes[trial / 30 % 5],
                                     options[trial % 3], trial % 5, trial / 7);
        fp4_judgement plain = judge(&moe, run_planted(&moe, NO_FAULT), NULL);
        fp4_judgement hopper = judge(&moe, run_on_hopper(&moe), &replay);
        cr_expect_neq(plain.verdict, FP4_FAIL, "trial %d: %s", trial, plain.reason);
        cr_expect_leq(hopper.verdict, FP4_MODEL, "trial %d: %s", trial, hopper.reason);
        modelled += hopper.verdict == FP4_MODEL;
    }
    cr_expect_gt(modelled, 0);
}

/* The layer's y, had this h been rounded to the next bf16. */
static uint16_t *with_one_flip(const fp4_moe *moe, const uint16_t *exact, int64_t col, int step) {
    uint16_t *y = scratch_memory(2 * moe->x.cols), hidden[32];
    memcpy(hidden, exact, sizeof hidden);
    hidden[col] = (uint16_t)(hidden[col] + step);
    for (int64_t i = 0; i < moe->x.cols; i++)
        y[i] = fp4_bf16_round(fp4_moe_at(moe, hidden, 0, i));
    return y;
}

Test(moe_verdict, a_flipped_h_passes_only_if_it_lies_near_a_midpoint) {
    fp4_moe moe = generate_layer(FP4_NVFP4_MOE, (fp4_shape){1, 32, 512, 1},
                                 "top=1 activation=relu2", FP4_DATA_CONTEST, 1);
    fp4_linear row = fp4_expert_row(&moe, &moe.gate_up, 0, 5, moe.x);
    float bias[32] = {0};
    uint16_t y[512], hidden[32];
    moe.gate_up.bias = (fp4_floats){FP4_F32, 1, 32, bias};
    bias[5] = sqrtf(128.5F) - fp4_linear_at(&row, 0, 0); /* by far the largest h */
    FP4_REQUIRE_OK(fp4_moe_layer(&moe, y, hidden, 1, &error));
    int step = fp4_bf16_value(hidden[5]) < 128.5F ? 1 : -1;
    fp4_judgement near = judge(&moe, with_one_flip(&moe, hidden, 5, step), NULL);
    cr_expect_eq(near.verdict, FP4_BOUNDED, "%s", near.reason);
    cr_expect_gt(near.inexact, 100);
    cr_expect_eq(judge(&moe, with_one_flip(&moe, hidden, 5, 3 * step), NULL).verdict, FP4_FAIL);

    bias[5] = sqrtf(128.4F) - fp4_linear_at(&row, 0, 0);
    FP4_REQUIRE_OK(fp4_moe_layer(&moe, y, hidden, 1, &error));
    cr_expect_eq(judge(&moe, with_one_flip(&moe, hidden, 5, 1), NULL).verdict, FP4_FAIL);
}

Test(moe_verdict, no_rounding_to_16_bits_hides_behind_the_flips) {
    static const layer_fault faults[] = {ROUNDS_THE_FIRST_PRODUCT, ROUNDS_EACH_EXPERT,
                                         ROUNDS_THE_RUNNING_SUM, TRUNCATES_HIDDEN};
    for (int trial = 0; trial < 2 * FP4_COUNT(faults); trial++) {
        fp4_moe moe = generate_layer(FP4_MXFP4_MOE, (fp4_shape){2, 256, 2880, 2}, "top=2",
                                     trial % 2 ? FP4_DATA_NARROW : FP4_DATA_OUTLIERS, 1);
        cr_expect_eq(judge(&moe, run_planted(&moe, faults[trial / 2]), NULL).verdict, FP4_FAIL,
                     "trial %d", trial);
    }
}

Test(moe_verdict, outputs_that_each_stay_in_their_interval_cannot_all_be_at_its_edge) {
    fp4_moe moe =
        generate_layer(FP4_MXFP4_MOE, (fp4_shape){2, 512, 1024, 2}, "top=2", FP4_DATA_OUTLIERS, 1);
    fp4_moe_expected *expected = NULL;
    const fp4_interval *allowed = NULL;
    uint16_t got[2 * 1024];
    FP4_REQUIRE_OK(fp4_moe_expected_create(&moe, 1, &expected, &error));
    FP4_REQUIRE_OK(fp4_expected_envelope(fp4_moe_expected_outputs(expected), &allowed, &error));
    for (int i = 0; i < FP4_COUNT(got); i++)
        got[i] = fp4_bf16_round(allowed[i].high);
    fp4_moe_expected_destroy(expected);
    fp4_judgement judgement = judge(&moe, got, NULL);
    cr_expect_eq(judgement.verdict, FP4_FAIL);
    cr_expect(strstr(judgement.reason, "each within its bound"), "%s", judgement.reason);
}

Test(moe_verdict, another_order_is_unlike_the_replay) {
    fp4_moe moe =
        generate_layer(FP4_MXFP4_MOE, (fp4_shape){8, 256, 1024, 2}, "top=2", FP4_DATA_WIDE, 1);
    const uint16_t *got = run_planted(&moe, NO_FAULT);
    fp4_judgement judgement = judge(&moe, got, &(fp4_moe_replay){replay_on, &fp4_hopper_core, 0});
    cr_expect_eq(judgement.verdict, FP4_FAIL);
    cr_expect(strstr(judgement.reason, "unlike the replay"), "%s", judgement.reason);
    cr_expect_eq(judge(&moe, got, &(fp4_moe_replay){replay_on, &fp4_hopper_core, 1}).verdict,
                 FP4_BOUNDED);
}
