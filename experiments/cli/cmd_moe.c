#include <stdlib.h>

#include "experiments/cli/comparison.h"
#include "experiments/cli/file_command.h"
#include "experiments/cli/findings.h"
#include "experiments/tensors/moe_files.h"
#include "experiments/tensors/save.h"
#include "support/ticker.h"

static fp4_status load(fp4_file_call *call, fp4_moe *moe, fp4_error *error) {
    const char *const *given = call->given, *limit = given[FP4_OPT_LIMIT];
    *moe = (fp4_moe){.interleaved = given[FP4_OPT_INTERLEAVED] != NULL,
                     .out_type = call->product.out_type_given ? call->product.out_type : FP4_BF16};
    FP4_TRY(fp4_activation_find(given[FP4_OPT_ACTIVATION], &moe->activation, error));
    char *end = NULL;
    moe->limit = limit ? strtof(limit, &end) : 0;
    if (limit && (*end || !(moe->limit > 0)))
        return fp4_fail(error, FP4_INVALID, "--limit: '%s' is not a number above 0, or inf", limit);
    fp4_moe_files files = {given[FP4_OPT_X],
                           given[FP4_OPT_IDS],
                           given[FP4_OPT_WEIGHTS],
                           {given[FP4_OPT_GATE_UP], given[FP4_OPT_DOWN]},
                           {given[FP4_OPT_GATE_UP_BIAS], given[FP4_OPT_DOWN_BIAS]},
                           call->single.options};
    return fp4_moe_load(&call->pool, &files, moe, error);
}

static fp4_status write_layer(fp4_file_call *call, const fp4_moe *moe, fp4_error *error) {
    const char *output = call->given[FP4_OPT_OUTPUT];
    fp4_array shape = {
        .element = (fp4_element)moe->out_type, .rank = 2, .shape = {moe->x.rows, moe->x.cols}};
    FILE *stream = NULL;
    FP4_TRY(fp4_save_begin(&call->outputs, output, &shape, &stream, error));
    void *y = fp4_pool_alloc(&call->pool, fp4_array_bytes(&shape), 1, error);
    if (!y)
        return fp4_about(output, FP4_NO_MEMORY, error);
    fp4_ticker ticker;
    fp4_ticker_start(&ticker, fp4_progress_start(stderr, "still multiplying"));
    fp4_status status = fp4_moe_layer(moe, y, NULL, 0, error);
    fp4_ticker_stop(&ticker);
    FP4_TRY(status);
    (void)fwrite(y, 1, (size_t)fp4_array_bytes(&shape), stream);
    return FP4_OK;
}

static fp4_status report(fp4_file_call *call, fp4_moe_expected *expected, fp4_tensor *got,
                         const fp4_diagnosis *diagnosis, fp4_error *error) {
    double ratio = 1;
    FP4_TRY(fp4_error_ratio(fp4_moe_expected_outputs(expected), got->floats.values, &ratio, error));
    if (diagnosis->cause == FP4_CAUSE_UNKNOWN || diagnosis->cause == FP4_CAUSE_SUMMATION_ORDER) {
        fp4_tensor exact = *got;
        fp4_tensor_comparison comparison;
        exact.floats.values = fp4_expected_values(fp4_moe_expected_outputs(expected));
        fp4_status status = fp4_tensors_compare(&exact, got, &got->floats.type, &comparison, error);
        if (status == FP4_OK)
            (void)fp4_print_comparison(&comparison);
        fp4_comparison_free(&comparison.values);
        FP4_TRY(status);
        printf("\n");
    }
    printf("error: %.3g times that of the correctly rounded result\n", ratio);
    fp4_print_findings(diagnosis, "");
    printf("cause: %s\n", fp4_cause_name(diagnosis->cause));
    call->mismatch = diagnosis->cause > FP4_CAUSE_SUMMATION_ORDER;
    return FP4_OK;
}

static fp4_status diagnose(fp4_file_call *call, fp4_moe *moe, fp4_error *error) {
    fp4_tensor got;
    fp4_moe_expected *expected = NULL;
    FP4_TRY(fp4_moe_result_load(&call->pool, call->given[FP4_OPT_GOT], call->product.out_type_given,
                                moe, &got, error));
    fp4_diagnosis diagnosis;
    fp4_ticker ticker;
    fp4_ticker_start(&ticker, fp4_progress_start(stderr, "still diagnosing"));
    fp4_status status = fp4_moe_expected_create(moe, 0, &expected, error);
    if (status == FP4_OK)
        status = fp4_diagnose_moe(expected, got.floats.values, &diagnosis, error);
    fp4_ticker_stop(&ticker);
    if (status == FP4_OK)
        status = report(call, expected, &got, &diagnosis, error);
    fp4_moe_expected_destroy(expected);
    return status;
}

static fp4_status run_layer(fp4_file_call *call, fp4_error *error) {
    fp4_moe moe;
    if (!call->given[FP4_OPT_OUTPUT] == !call->given[FP4_OPT_GOT])
        return fp4_fail(error, FP4_INVALID,
                        "moe needs either -o or --got; 'fp4lab moe --help' has an example");
    FP4_TRY(load(call, &moe, error));
    return call->given[FP4_OPT_GOT] ? diagnose(call, &moe, error) : write_layer(call, &moe, error);
}

static int run(int argc, char **argv, fp4_error *error) {
    static const fp4_file_command command = {
        .allowed = FP4_OPT(LIMIT) | FP4_OPT(INTERLEAVED) | FP4_OPT(GATE_UP_BIAS) |
                   FP4_OPT(DOWN_BIAS) | FP4_OPT(OUT_TYPE) | FP4_OPT(FORMAT) | FP4_OPT(LAYOUT) |
                   FP4_OPT(OUTPUT) | FP4_OPT(GOT),
        .required = FP4_OPT(X) | FP4_OPT(IDS) | FP4_OPT(WEIGHTS) | FP4_OPT(GATE_UP) |
                    FP4_OPT(DOWN) | FP4_OPT(ACTIVATION),
        .body = run_layer};
    return fp4_file_command_run(&command, argc, argv, error);
}

/* clang-format off */
static const char help[] =
    "usage: fp4lab moe --x X --ids IDS.npy --weights W.npy --gate-up Q --down Q --activation NAME\n"
    "                  [OPTIONS] (-o Y.npy | --got Y.npy)\n\n"
    "The experts of one layer, exactly. X and Y are [T, H]. IDS is int32 or int64 [T, top], where -1\n"
    "adds nothing, and W has their routing weights. The stacks are [E, 2I, H] and [E, H, I].\n"
    "With --got it diagnoses your Y. The last line is then 'cause: NAME', and the exit status is 1\n"
    "unless that is none or summation-order.\n"
    FP4_HELP_NAMES
    "\n"
    "  --activation NAME  silu, gpt-oss, or relu2, whose first stack is [E, I, H]\n"
    "  --limit L          clamps gate and up (default 7 for gpt-oss, and inf for silu)\n"
    "  --interleaved      the gate is in the even rows, as in gpt-oss, and not the first half\n"
    "  --gate-up-bias X   [E, 2I], in the order of the rows\n"
    "  --down-bias X      [E, H]\n"
    "  --out-type T       bf16 (default), f16 or f32\n"
    FP4_HELP_LAYOUT
    FP4_HELP_FORMAT
    "\n"
    "example: fp4lab moe --x x.npy --ids ids.npy --weights w.npy --gate-up w13 --down w2 \\\n"
    "             --activation silu -o y.npy\n";
/* clang-format on */

const fp4_command fp4_cmd_moe = {
    "moe", "compute a mixture-of-experts layer exactly, or diagnose a kernel's output", help, run};
