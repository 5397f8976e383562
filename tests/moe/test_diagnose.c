#include "tests/moe/planted.h"
#include "tests/support/long.h"

static fp4_diagnosis diagnose(const fp4_moe *moe, const void *got) {
    fp4_moe_expected *expected = NULL;
    fp4_diagnosis diagnosis;
    FP4_REQUIRE_OK(fp4_moe_expected_create(moe, 1, &expected, &error));
    FP4_REQUIRE_OK(fp4_diagnose_moe(expected, got, &diagnosis, &error));
    fp4_moe_expected_destroy(expected);
    return diagnosis;
}

static void expect_cause(const fp4_moe *moe, const void *got, const char *cause,
                         const char *words) {
    fp4_diagnosis diagnosis = diagnose(moe, got);
    cr_expect(strcmp(fp4_cause_name(diagnosis.cause), cause) == 0 &&
                  strstr(diagnosis.finding, words),
              "%s, %s: not %s (%s), but %s: %s %s", fp4_format_name(moe->down.matrix.format),
              fp4_activation_name(moe->activation), cause, words, fp4_cause_name(diagnosis.cause),
              diagnosis.finding, diagnosis.evidence);
}

/* With biases, in NVFP4 factors, and routing weights that add up to 2. */
static fp4_moe layer(fp4_problem problem, const char *options, uint64_t seed) {
    fp4_moe moe =
        generate_layer(problem, (fp4_shape){6, 64, 128, 5}, options, FP4_DATA_OUTLIERS, seed);
    for (int64_t pair = 0; pair < moe.x.rows * moe.top; pair++)
        ((float *)moe.weights)[pair] *= 2;
    return moe;
}

enum { SILU = 1, OSS = 2, RELU2 = 4, GATED = 3, ANY = 7, SCALED = 8 };

static const struct {
    layer_fault fault;
    int needs;
    const char *cause, *words;
} planted[] = {
    {SWAPS_GATE_AND_UP, GATED, "swapped-gate", "exchanged"},
    {TAKES_THE_OTHER_ORDER, GATED, "gate-layout", "other order"},
    {TAKES_THE_OTHER_ACTIVATION, SILU, "activation", "is gpt-oss"},
    {TAKES_THE_OTHER_ACTIVATION, OSS, "activation", "is silu"},
    {TAKES_GELU, SILU, "activation", "GELU"},
    {OMITS_THE_CLAMP, GATED, "activation", "clamp"},
    {OMITS_ALPHA, OSS, "activation", "alpha is 1,"},
    {OMITS_THE_ONE, OSS, "activation", "+ 1"},
    {OMITS_THE_WEIGHTS, ANY, "routing-weights", "left out"},
    {WEIGHS_TWICE, ANY, "routing-weights", "twice"},
    {WEIGHS_THE_INPUT, ANY, "routing-weights", "to the input"},
    {NORMALIZES_THE_WEIGHTS, ANY, "routing-weights", "their sum"},
    {READS_THE_NEXT_EXPERT, ANY, "wrong-expert", "the next"},
    {READS_ONE_EXPERT_FOR_ANOTHER, ANY, "wrong-expert", "expert 2 is read as expert 0"},
    {READS_THE_FIRST_EXPERTS_SCALES, ANY | SCALED, "wrong-expert", "first one's tensor scale"},
    {ROUNDS_THE_FIRST_PRODUCT, ANY, "narrow-partials", "the first product"},
    {ROUNDS_EACH_EXPERT, ANY, "narrow-partials", "each expert's output"},
    {ROUNDS_THE_RUNNING_SUM, ANY, "narrow-partials", "each weighted output"},
    {TRUNCATES_HIDDEN, ANY, "narrow-partials", "h is truncated"},
    {OMITS_THE_FIRST_BIAS, ANY, "bias", "left out, in gate-up"},
    {OMITS_THE_SECOND_BIAS, ANY, "bias", "left out, in down"},
    {INVERTS_THE_SCALES, ANY | SCALED, "global-scale", "wrong direction"},
    {USES_THE_GATES_SCALE_FOR_UP, GATED | SCALED, "global-scale", "for up too"},
    {SWAPS_NIBBLES, ANY, "nibble-order", "both products"},
    {SCALES_THE_OUTPUT, ANY, "constant-factor", "2.5 times"}};

Test(moe_diagnose, names_every_planted_fault) {
    static const char *const options[] = {"top=3 activation=silu limit=4",
                                          "top=2 activation=gpt-oss", "top=3 activation=relu2"};
    for (int trial = 0; trial < (is_long_run() ? 120 : 3); trial++) {
        int is_scaled = trial % 2 == 0;
        fp4_moe moe = layer(FP4_MXFP4_MOE + is_scaled, options[trial % 3], 1 + trial / 2);
        for (int i = 0; i < FP4_COUNT(planted); i++)
            if (planted[i].needs >> trial % 3 & 1 && (is_scaled || !(planted[i].needs & SCALED)))
                expect_cause(&moe, run_planted(&moe, planted[i].fault), planted[i].cause,
                             planted[i].words);
        cr_expect_leq(diagnose(&moe, run_planted(&moe, NO_FAULT)).cause, FP4_CAUSE_SUMMATION_ORDER);
        ((int32_t *)moe.ids)[4] = -1;
        expect_cause(&moe, run_planted(&moe, TAKES_MINUS_ONE_AS_THE_LAST), "wrong-expert",
                     "-1 is taken as the last");
    }
}

Test(moe_diagnose, fits_ids_and_weights_that_no_list_has) {
    const fp4_moe moe = layer(FP4_MXFP4_MOE, "top=2", 1);
    fp4_moe seen = moe;
    int32_t ids[12];
    float weights[12];
    seen.ids = ids;
    for (int pair = 0; pair < 12; pair++)
        ids[pair] = (moe.ids[pair] + 3) % 5;
    expect_cause(&moe, run_planted(&seen, NO_FAULT), "wrong-expert", "the others as far on");
    for (int pair = 0; pair < 12; pair++)
        ids[pair] = moe.ids[pair] == moe.ids[0] ? -1 : moe.ids[pair];
    expect_cause(&moe, run_planted(&seen, NO_FAULT), "wrong-expert", "is left out");
    seen = moe;
    seen.weights = weights;
    for (int pair = 0; pair < 12; pair++)
        weights[pair] = moe.weights[(pair + 2) % 12];
    expect_cause(&moe, run_planted(&seen, NO_FAULT), "routing-weights", "other weights");
}

Test(moe_diagnose, sees_a_fault_through_a_kernels_own_rounding) {
    const fp4_moe moe = layer(FP4_MXFP4_MOE, "top=2 activation=gpt-oss", 1);
    fp4_moe seen = moe;
    seen.interleaved = 0;
    expect_cause(&moe, run_planted(&seen, ROUNDS_THE_FIRST_PRODUCT), "gate-layout", "other order");
}

Test(moe_diagnose, says_where_the_errors_lie_if_no_fault_gives_them) {
    fp4_moe moe = layer(FP4_MXFP4_MOE, "top=2", 1);
    uint16_t y[6][128], wrong[6][128];
    FP4_REQUIRE_OK(fp4_moe_layer(&moe, y, NULL, 1, &error));
    expect_cause(&moe, y, "none", "");
    memcpy(wrong, y, sizeof y);
    memset(wrong[4], 0xFF, 2 * sizeof *y);
    expect_cause(&moe, wrong, "unwritten", "2 of the tokens from 4 to 5");
    memcpy(wrong, y, sizeof y);
    for (int pair = 0; pair < 12; pair++)
        for (int col = 16; moe.ids[pair] == 3 && col < 32; col++)
            wrong[pair / 2][col] ^= 0x8000;
    expect_cause(&moe, wrong, "unknown", "columns from 16 to 31. All those tokens have expert 3.");
}
