#include "experiments/cli/comparison.h"
#include "experiments/cli/dense_options.h"
#include "experiments/cli/findings.h"
#include "experiments/report/error_map.h"
#include "experiments/report/gnuplot.h"
#include "reference/diagnose.h"
#include "support/progress.h"

static void print_recipes(int recipes) {
    printf("recipes that give it:%s", recipes ? "" : " none");
    for (int recipe = 0; recipe < FP4_RECIPE_COUNT; recipe++)
        if (recipes & 1 << recipe)
            printf(" %s", fp4_recipe_name((fp4_recipe)recipe));
    printf("\n");
}

static fp4_status print_statistics(fp4_tensor *expected, fp4_tensor *got, const fp4_dtype *type,
                                   fp4_error *error) {
    fp4_tensor_comparison comparison;
    fp4_status status = fp4_tensors_compare(expected, got, type, &comparison, error);
    if (status == FP4_OK) {
        (void)fp4_print_comparison(&comparison);
        printf("\n");
    }
    fp4_comparison_free(&comparison.values);
    return status;
}

/* `map` is NULL without --plot. The cause is printed even if the picture cannot be drawn. */
static fp4_status conclude(fp4_file_call *call, const fp4_diagnosis *diagnosis,
                           const fp4_error_map *map, fp4_error *error) {
    fp4_print_findings(diagnosis, "");
    printf("cause: %s\n", fp4_cause_name(diagnosis->cause));
    call->mismatch = diagnosis->cause > FP4_CAUSE_SUMMATION_ORDER;
    return map ? fp4_error_map_draw(map, diagnosis, call->given[FP4_OPT_PLOT], &call->outputs,
                                    error)
               : FP4_OK;
}

static fp4_status diagnose_quantizer(fp4_file_call *call, fp4_error *error) {
    fp4_recipe recipe = call->product.recipe;
    const float *calibrated = call->single.calibrated ? &call->single.tensor_scale : NULL;
    fp4_tensor expected;
    fp4_tensor got;
    fp4_diagnosis diagnosis;
    if (fp4_call_is_weight_only(call))
        return fp4_fail(error, FP4_INVALID, "--input needs a recipe that quantizes it, not none");
    FP4_TRY(fp4_tensor_load(&call->pool, call->given[FP4_OPT_INPUT], NULL, &expected, error));
    FP4_TRY(
        fp4_tensor_load(&call->pool, call->given[FP4_OPT_GOT], &call->single.options, &got, error));
    if (!got.quantized || got.stack_scales)
        return fp4_fail(error, FP4_INVALID, "%s: with --input, --got is one quantized tensor",
                        got.name);
    FP4_TRY(fp4_tensor_quantize(&call->pool, &expected, recipe, calibrated, 0, error));
    FP4_TRY(fp4_about(got.name,
                      fp4_diagnose_quantizer(&expected.floats, recipe, &expected.matrix,
                                             &got.matrix, &diagnosis, error),
                      error));
    if (diagnosis.cause == FP4_CAUSE_UNKNOWN)
        FP4_TRY(print_statistics(&expected, &got, NULL, error));
    fp4_error_map *map = NULL;
    if (call->given[FP4_OPT_PLOT])
        FP4_TRY(fp4_map_tensor(&call->pool, &expected.matrix, &got.matrix, &map, error));
    print_recipes(diagnosis.recipes);
    return conclude(call, &diagnosis, map, error);
}

static fp4_status print_product_statistics(fp4_pool *pool, fp4_dense dense, fp4_tensor *got,
                                           fp4_error *error) {
    fp4_dtype type = fp4_dense_shape_of(dense).out_type;
    fp4_tensor exact = *got;
    void *values = fp4_pool_alloc(pool, fp4_array_count(&got->stored), fp4_dtype_size(type), error);
    if (!values)
        return FP4_NO_MEMORY;
    FP4_TRY(fp4_dense_gemm(dense, values, 0, error));
    exact.floats.values = values;
    return print_statistics(&exact, got, &type, error);
}

static void show_progress(void *progress, int64_t faults_tried) {
    fp4_progress_show(progress, faults_tried, 0);
}

static fp4_status find_cause(const fp4_loaded_dense *loaded, const void *got,
                             fp4_diagnosis *diagnosis, fp4_error *error) {
    const fp4_loaded_product *quantized = &loaded->quantized;
    const fp4_floats *floats = quantized->floats;
    fp4_product_case operands = {
        quantized->product, {floats[0], floats[1], floats[2]}, quantized->recipe, got};
    fp4_progress progress = fp4_progress_start(stderr, "faults tried");
    fp4_dense_case given = {loaded->dense, got, loaded->is_weight_only ? NULL : &operands,
                            show_progress, &progress};
    fp4_status status = fp4_diagnose_dense(&given, 0, diagnosis, error);
    fp4_progress_clear(&progress);
    return status;
}

static fp4_status diagnose_product(fp4_file_call *call, fp4_error *error) {
    fp4_loaded_dense loaded;
    fp4_tensor got;
    fp4_diagnosis diagnosis;
    FP4_TRY(fp4_call_load_dense(call, &loaded, error));
    FP4_TRY(fp4_result_load(&call->pool, call->given[FP4_OPT_GOT], call->product.out_type_given,
                            &loaded, &got, error));
    FP4_TRY(find_cause(&loaded, got.floats.values, &diagnosis, error));
    if (diagnosis.cause == FP4_CAUSE_UNKNOWN || diagnosis.cause == FP4_CAUSE_SUMMATION_ORDER)
        FP4_TRY(print_product_statistics(&call->pool, loaded.dense, &got, error));
    fp4_error_map *map = NULL;
    if (call->given[FP4_OPT_PLOT])
        FP4_TRY(fp4_map_product(&call->pool, loaded.dense, got.floats.values, &map, error));
    return conclude(call, &diagnosis, map, error);
}

enum {
    OF_QUANTIZER =
        FP4_OPT(INPUT) | FP4_OPT(RECIPE) | FP4_OPT(TENSOR_SCALE) | FP4_OPT(LAYOUT) | FP4_OPT(FORMAT)
};

static fp4_status diagnose(fp4_file_call *call, fp4_error *error) {
    int64_t given = 0;
    const char *kind = NULL;
    if (call->given[FP4_OPT_PLOT]) { /* a bad name should not cost a diagnosis */
        FP4_TRY(fp4_figure_kind(call->given[FP4_OPT_PLOT], &kind, error));
        FP4_TRY(fp4_output_check(call->given[FP4_OPT_PLOT], NULL, error));
    }
    for (int i = 0; i < FP4_OPT_COUNT; i++)
        given |= (int64_t)(call->given[i] && i != FP4_OPT_GOT && i != FP4_OPT_PLOT) << i;
    if (given & FP4_OPT(INPUT) && given & FP4_OPT(RECIPE) && !(given & ~OF_QUANTIZER))
        return diagnose_quantizer(call, error);
    if (given & FP4_OPT(A) && given & FP4_OPT(B) && !(given & ~FP4_OPTS_OF_DENSE))
        return diagnose_product(call, error);
    return fp4_fail(error, FP4_INVALID,
                    "diagnose needs either --a and --b, or --input and --recipe, each with its own "
                    "options; 'fp4lab diagnose --help' lists them");
}

static int run(int argc, char **argv, fp4_error *error) {
    static const fp4_file_command command = {.allowed =
                                                 FP4_OPTS_OF_DENSE | OF_QUANTIZER | FP4_OPT(PLOT),
                                             .required = FP4_OPT(GOT),
                                             .body = diagnose};
    return fp4_file_command_run(&command, argc, argv, error);
}

/* clang-format off */
static const char help[] =
    "usage: fp4lab diagnose --a X|Q --b X|Q --got C.npy [OPTIONS]\n"
    "       fp4lab diagnose --input X --recipe NAME --got Q [OPTIONS]\n\n"
    "Replays known and fitted faults until one gives your output. The last line is 'cause: NAME',\n"
    "and the exit status is 1 unless that is none or summation-order.\n"
    FP4_HELP_NAMES
    "\n"
    "  --plot FIGURE      draws where the errors lie, as .svg, .png or .pdf; needs gnuplot\n"
    "\n"
    "For a product:\n"
    FP4_HELP_DENSE
    "\n"
    "For a quantized tensor:\n"
    "  --tensor-scale V   the calibrated tensor scale that it should have\n"
    FP4_HELP_LAYOUT
    "\n"
    "example: fp4lab diagnose --a x.npy --b weights --got my_output.npy\n";
/* clang-format on */

const fp4_command fp4_cmd_diagnose = {
    "diagnose", "name the fault behind a kernel's or a quantizer's wrong output", help, run};
