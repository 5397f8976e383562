#include <string.h>

#include "experiments/cli/dense_options.h"
#include "experiments/harness/predict/predict.h"
#include "experiments/tensors/save.h"
#include "support/protect.h"
#include "support/ticker.h"

static fp4_status find_model(const char *name, fp4_card_model *model, fp4_error *error) {
    *model = strcmp(name, "blackwell") == 0 ? FP4_BLACKWELL_MODEL : FP4_HOPPER_MODEL;
    if (*model == FP4_HOPPER_MODEL && strcmp(name, "hopper") != 0)
        return fp4_fail(error, FP4_INVALID, "--model: '%s' is not exact, hopper or blackwell",
                        name);
    return FP4_OK;
}

static fp4_status multiply(fp4_dense dense, void *c, fp4_error *error) {
    fp4_ticker ticker;
    fp4_ticker_start(&ticker, fp4_progress_start(stderr, "still multiplying"));
    fp4_status status = fp4_dense_gemm(dense, c, 0, error);
    fp4_ticker_stop(&ticker);
    return status;
}

static fp4_status predict(fp4_card_model model, fp4_dense dense, void *c, fp4_error *error) {
    fp4_progress progress = fp4_progress_start(stderr, "columns");
    fp4_status status = fp4_predict_dense(model, dense, c, 0, &progress, error);
    fp4_progress_clear(&progress);
    return status;
}

static fp4_status gemm(fp4_file_call *call, fp4_error *error) {
    const char *output = call->given[FP4_OPT_OUTPUT];
    const char *name = call->given[FP4_OPT_MODEL];
    int is_exact = !name || strcmp(name, "exact") == 0;
    fp4_card_model model = FP4_HOPPER_MODEL;
    fp4_loaded_dense loaded;
    if (!is_exact)
        FP4_TRY(find_model(name, &model, error));
    const char *const *given = call->given;
    const char *inputs[] = {given[FP4_OPT_A], given[FP4_OPT_B],
                            given[FP4_OPT_B2] ? given[FP4_OPT_B2] : given[FP4_OPT_BIAS], NULL};
    FP4_TRY(fp4_protect_inputs(output, inputs, error));
    FP4_TRY(fp4_call_load_dense(call, &loaded, error));
    fp4_dense_shape sizes = fp4_dense_shape_of(loaded.dense);
    fp4_array shape = {
        .element = (fp4_element)sizes.out_type, .rank = 2, .shape = {sizes.m, sizes.n}};
    FP4_TRY(fp4_about(output, fp4_array_validate(&shape, error), error));
    /* The file is opened first, so that a bad path does not cost a long product. */
    FILE *stream = NULL;
    FP4_TRY(fp4_save_begin(&call->outputs, output, &shape, &stream, error));
    void *c = fp4_pool_alloc(&call->pool, fp4_array_bytes(&shape), 1, error);
    if (!c)
        return fp4_about(output, FP4_NO_MEMORY, error);
    FP4_TRY(is_exact ? multiply(loaded.dense, c, error) : predict(model, loaded.dense, c, error));
    if (model == FP4_BLACKWELL_MODEL)
        printf("The blackwell model is unconfirmed: no card's output was compared with it.\n");
    (void)fwrite(c, 1, (size_t)fp4_array_bytes(&shape), stream);
    return FP4_OK;
}

static int run(int argc, char **argv, fp4_error *error) {
    static const fp4_file_command command = {.allowed = FP4_OPTS_OF_DENSE | FP4_OPT(MODEL),
                                             .required = FP4_OPT(A) | FP4_OPT(B) | FP4_OPT(OUTPUT),
                                             .body = gemm};
    return fp4_file_command_run(&command, argc, argv, error);
}

/* clang-format off */
static const char help[] =
    "usage: fp4lab gemm --a X|Q --b X|Q [OPTIONS] -o C.npy\n\n"
    "C = A B^T, with A [M, K] and B [N, K]. In a .npy file, bf16 is stored as uint16.\n"
    FP4_HELP_NAMES
    "\n"
    "  --model M          exact (default), or a card's bits with K ascending and one accumulator:\n"
    "                     hopper (operands widened to bf16) or blackwell (unconfirmed)\n"
    FP4_HELP_DENSE
    "\n"
    "example: fp4lab gemm --a x.npy --b model.safetensors:lm_head --recipe nv-modelopt -o c.npy\n";
/* clang-format on */

const fp4_command fp4_cmd_gemm = {"gemm", "multiply tensors exactly, or as a tensor core would",
                                  help, run};
