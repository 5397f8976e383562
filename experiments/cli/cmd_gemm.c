#include <string.h>

#include "experiments/cli/file_command.h"
#include "experiments/files/save.h"
#include "experiments/predict/predict.h"
#include "reference/gemm.h"

/* No tensor core stands for the exact product. */
static fp4_status find_model(const char *name, const fp4_tensor_core **core, fp4_error *error) {
    *core = name && strcmp(name, "hopper") == 0 ? &fp4_hopper_core : NULL;
    if (!name || *core || strcmp(name, "exact") == 0)
        return FP4_OK;
    if (strcmp(name, "blackwell") == 0)
        return fp4_fail(error, FP4_UNSUPPORTED,
                        "--model: blackwell is not served; the models are exact and hopper");
    return fp4_fail(error, FP4_INVALID, "--model: '%s' is not exact or hopper", name);
}

static fp4_status gemm(fp4_file_call *call, fp4_error *error) {
    const char *output = call->given[FP4_OPT_OUTPUT];
    const fp4_tensor_core *core = NULL;
    fp4_loaded_product loaded;
    FP4_TRY(find_model(call->given[FP4_OPT_MODEL], &core, error));
    FP4_TRY(fp4_product_load(&call->pool, &call->product, &loaded, error));
    const fp4_product *product = &loaded.product;
    fp4_array shape = {.element = (fp4_element)product->out_type,
                       .rank = 2,
                       .shape = {product->a.rows, product->b[0].rows}};
    FP4_TRY(fp4_about(output, fp4_array_validate(&shape, error), error));
    /* The file is opened first, so that a bad path does not cost a long product. */
    FILE *stream = NULL;
    FP4_TRY(fp4_save_begin(&call->outputs, output, &shape, &stream, error));
    void *c = fp4_pool_alloc(&call->pool, fp4_array_bytes(&shape), 1, error);
    if (!c)
        return fp4_about(output, FP4_NO_MEMORY, error);
    FP4_TRY(core ? fp4_predict(core, product, c, 0, error) : fp4_gemm(product, c, 0, error));
    (void)fwrite(c, 1, (size_t)fp4_array_bytes(&shape), stream);
    return FP4_OK;
}

static int run(int argc, char **argv, fp4_error *error) {
    static const fp4_file_command command = {.allowed = FP4_OPTS_OF_PRODUCT | FP4_OPT(MODEL),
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
    "  --model M          exact (default), or hopper: the bits of an H100's tensor cores, with\n"
    "                     operands widened to bf16, K ascending and one accumulator\n"
    FP4_HELP_PRODUCT
    "\n"
    "example: fp4lab gemm --a x.npy --b model.safetensors:lm_head --recipe nv-modelopt -o c.npy\n";
/* clang-format on */

const fp4_command fp4_cmd_gemm = {"gemm", "multiply tensors exactly, or as a tensor core would",
                                  help, run};
