#include <inttypes.h>
#include <unistd.h>

#include "experiments/cli/file_command.h"
#include "experiments/studies/sums/sums.h"
#include "experiments/tensors/save.h"

static fp4_status write_probe(fp4_file_call *call, const char *folder, fp4_error *error) {
    const fp4_load_options *given = &call->single.options;
    const char *a = fp4_pool_format(&call->pool, error, "%s/a", folder);
    const char *b = fp4_pool_format(&call->pool, error, "%s/b", folder);
    if (!a || !b)
        return FP4_NO_MEMORY;
    fp4_sums_probe probe;
    fp4_sums_probe_init(&probe, given->format_given ? given->format : FP4_MXFP4);
    FP4_TRY(fp4_make_directories(folder, error));
    FP4_TRY(fp4_save_quantized(&call->outputs, a, &probe.product.a, error));
    return fp4_save_quantized(&call->outputs, b, probe.product.b, error);
}

static fp4_status load_case(fp4_pool *pool, const char *folder, fp4_loaded_dense *loaded,
                            fp4_tensor *got, fp4_error *error) {
    const char *a = fp4_pool_format(pool, error, "%s/a.npy", folder);
    if (a && access(a, F_OK) != 0)
        a = fp4_pool_format(pool, error, "%s/a", folder);
    const char *b = fp4_pool_format(pool, error, "%s/b", folder);
    const char *c = fp4_pool_format(pool, error, "%s/c.npy", folder);
    if (!a || !b || !c)
        return FP4_NO_MEMORY;
    fp4_operand_files files = {
        .operands = {{.name = a}, {.name = b}}, .out_type_given = 1, .out_type = FP4_BF16};
    FP4_TRY(fp4_dense_load(pool, &files, 0, NULL, loaded, error));
    const fp4_product *product = loaded->dense.product;
    if (product->a.rows != FP4_PROBE_ROWS || product->b[0].rows != FP4_PROBE_ROWS ||
        product->a.cols != FP4_PROBE_K)
        return fp4_fail(error, FP4_INVALID, "%s: its operands are not those of 'fp4lab sums -o'",
                        folder);
    return fp4_result_load(pool, c, 1, loaded, got, error);
}

static fp4_status compare(fp4_file_call *call, const char *folder, fp4_error *error) {
    fp4_loaded_dense loaded;
    fp4_tensor got;
    FP4_TRY(load_case(&call->pool, folder, &loaded, &got, error));
    const char *found = NULL;
    int outputs = FP4_PROBE_ROWS * FP4_PROBE_ROWS;
    for (const fp4_sums_model *model = fp4_sums_models; model->name; model++) {
        int64_t count = fp4_sums_predicted(model, loaded.dense.product, got.floats.values);
        printf("%-9s  predicts %4" PRId64 " of %d outputs\n", model->name, count, outputs);
        found = count == outputs ? model->name : found;
    }
    printf("model: %s\n", found ? found : "none");
    call->mismatch = !found;
    return FP4_OK;
}

static fp4_status sums(fp4_file_call *call, fp4_error *error) {
    const char *output = call->given[FP4_OPT_OUTPUT], *got = call->given[FP4_OPT_GOT];
    if (!output == !got)
        return fp4_fail(error, FP4_INVALID,
                        "sums needs either -o or --got; 'fp4lab sums --help' has an example");
    return got ? compare(call, got, error) : write_probe(call, output, error);
}

static int run(int argc, char **argv, fp4_error *error) {
    static const fp4_file_command command = {
        .allowed = FP4_OPT(FORMAT) | FP4_OPT(OUTPUT) | FP4_OPT(GOT), .body = sums};
    return fp4_file_command_run(&command, argc, argv, error);
}

const fp4_command fp4_cmd_sums = {
    "sums", "find which model of the tensor cores a card follows",
    "usage: fp4lab sums (-o DIR [--format F] | --got DIR)\n\n"
    "-o writes the operands DIR/a and DIR/b, whose products cancel, so that an output holds only\n"
    "what the card's f32 sums lost. Give them to a kernel that takes K ascending in one\n"
    "accumulator. --got compares the case that 'fp4lab run' saved with each model. The last line\n"
    "is then 'model: NAME', and the exit status is 1 if that is none.\n\n"
    "  --format F         mxfp4 (default) or nvfp4\n\n"
    "example: fp4lab sums -o probe\n"
    "         fp4lab run --variant mxfp4-mm/cpu/auto --a probe/a --b probe/b -o case\n"
    "         fp4lab sums --got case\n",
    run};
