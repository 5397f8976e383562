/* The order of the trials: small shapes with every kind of values, then the timed ones. */
#include <stdlib.h>

#include "experiments/studies/quantizers/trial.h"

/* Recipes with both sources of a tensor scale in 3 layouts, and the patterns of strides. */
_Static_assert((1 + FP4_MAX_QUANTIZER_SHAPES) * (3 * (FP4_RECIPE_COUNT + 4) + 5) <=
                   FP4_MAX_QUANTIZER_ROWS,
               "every row must have room");

/* Around the sizes of a block, a tile and each layout's padding. The rows leave every remainder of
 * 8, so that every kind of values meets every calibrated scale. */
static const fp4_extent edges[] = {{1, 16, 1},    {2, 32, 3},    {3, 48, 1},     {36, 272, 2},
                                   {31, 96, 1},   {129, 288, 3}, {133, 64, 1},   {262, 544, 2},
                                   {128, 256, 2}, {5, 8224, 1},  {1024, 1024, 1}};

fp4_status fp4_quantizer_request_add_shape(fp4_quantizer_request *request, const char *text,
                                           fp4_error *error) {
    if (request->shape_count == FP4_MAX_QUANTIZER_SHAPES)
        return fp4_fail(error, FP4_INVALID, "at most %d shapes", FP4_MAX_QUANTIZER_SHAPES);
    char *end = NULL;
    int64_t rows = strtoll(text, &end, 10), cols = *end == 'x' ? strtoll(end + 1, &end, 10) : 0;
    if (*end || rows < 1 || rows > FP4_MAX_DIMENSION || cols < 1 || cols > FP4_MAX_DIMENSION ||
        cols % 32 != 0)
        return fp4_fail(error, FP4_INVALID,
                        "'%s' is not ROWSxCOLS, each 1 to 2^20, with COLS a multiple of 32", text);
    request->shapes[request->shape_count].rows = rows;
    request->shapes[request->shape_count++].cols = cols;
    return FP4_OK;
}

static fp4_status try_edge(fp4_trial *trial, fp4_extent edge, fp4_error *error) {
    trial->rows = edge.rows;
    trial->cols = edge.cols;
    for (fp4_value_kind kind = 0; kind < FP4_VALUE_KINDS; kind++) {
        FP4_TRY(fp4_try_recipes(trial, kind, error));
        fp4_pool_free(&trial->pool);
    }
    if (!trial->arena.device->runtime->block_scales)
        return FP4_OK;
    return fp4_try_strides(trial, (fp4_extent){edge.rows, edge.cols / 16, edge.batches}, error);
}

static fp4_status try_timed(fp4_trial *trial, int64_t rows, int64_t cols, fp4_error *error) {
    const fp4_device *device = trial->arena.device;
    trial->rows = rows;
    trial->cols = cols;
    trial->is_timed = 1;
    trial->sets = fp4_trial_sets(device, 2 * rows * cols);
    FP4_TRY(fp4_try_recipes(trial, FP4_VALUES_NORMAL, error));
    fp4_pool_free(&trial->pool);
    if (!device->runtime->block_scales)
        return FP4_OK;

    /* The scales are smaller, so they need more sets, and the copy beside them is of as much. */
    int64_t scale_bytes = rows * cols / 16;
    trial->sets = fp4_trial_sets(device, 2 * scale_bytes);
    FP4_TRY(fp4_trial_prepare(trial, &trial->values, "the values", scale_bytes, error));
    return fp4_try_strides(trial, (fp4_extent){rows, cols / 16, 1}, error);
}

static fp4_status try_all(fp4_trial *trial, const fp4_quantizer_request *request,
                          fp4_error *error) {
    for (int i = 0; i < FP4_COUNT(edges); i++)
        FP4_TRY(try_edge(trial, edges[i], error));
    for (int i = 0; i < request->shape_count; i++)
        FP4_TRY(try_timed(trial, request->shapes[i].rows, request->shapes[i].cols, error));
    return FP4_OK;
}

fp4_status fp4_quantizers_run(fp4_device *device, const fp4_quantizer_request *request,
                              fp4_quantizer_results *results, fp4_error *error) {
    results->count = 0;
    results->machine = fp4_trial_machine(device);
    if (!device->runtime->quantize)
        return fp4_fail(error, FP4_UNSUPPORTED, "%s has no quantizer", device->name);

    fp4_trial trial = {.arena = {.device = device, .is_guarded = !request->omits_guards},
                       .results = results,
                       .sets = 1};
    fp4_error cause = {""}; /* the rows need a message even if the caller does not */
    fp4_status status = try_all(&trial, request, &cause);
    fp4_trial_free(&trial);
    return status == FP4_OK ? FP4_OK : fp4_fail(error, status, "%s", cause.text);
}
