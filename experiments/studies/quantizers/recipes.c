/* Trying `quantize` on one matrix: every recipe, source of the tensor scale and layout. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "experiments/studies/quantizers/trial.h"

enum { E4M3_NAN = 0x7F };

/* A call, and what the reference makes of it. */
typedef struct attempt {
    fp4_value_kind kind;
    fp4_quantizer_args args; /* without the buffers */
    const uint16_t *values;
    fp4_extent extent; /* of the plain scales */
    uint8_t *data, *scales, *shuffled;
    float tensor_scale;
} attempt;

/* Ties need a scale of 1. The last two are refused. */
static float calibration(const fp4_trial *trial, const attempt *want) {
    static const float scales[] = {0.0123F, 3.7e-4F, 1, 913.7F, 1.1e-30F, 7.3e29F, 0, INFINITY};
    if (trial->is_timed)
        return fp4_recipe_scaling(want->args.recipe) == FP4_DIVIDES ? 1 / scales[0] : scales[0];
    return want->kind == FP4_VALUES_TIES ? 1
                                         : scales[(trial->rows + want->kind) % FP4_COUNT(scales)];
}

/* Returns whether it takes these values. */
static int ask_reference(const fp4_trial *trial, attempt *want) {
    const fp4_quantizer_args *args = &want->args;
    fp4_matrix result = {.tensor_scale.value = NAN};
    float given = calibration(trial, want);
    int is_taken =
        fp4_quantize(args->recipe, &(fp4_floats){FP4_BF16, args->rows, args->cols, want->values},
                     args->calibrated ? &given : NULL, want->data, want->scales, &result, 0,
                     NULL) == FP4_OK;
    if (!is_taken)
        memset(want->scales, E4M3_NAN, (size_t)(want->extent.rows * want->extent.cols));
    want->tensor_scale = args->calibrated ? given : result.tensor_scale.value;
    return is_taken;
}

static fp4_status call(fp4_trial *trial, const void *context, int set, fp4_error *error) {
    fp4_device *device = trial->arena.device;
    fp4_quantizer_args args = ((const attempt *)context)->args;
    args.values = fp4_buffer_at(&trial->values, set);
    args.data = fp4_buffer_at(&trial->data, set);
    args.scales = fp4_buffer_at(&trial->scales, set);
    if (fp4_recipe_scaling(args.recipe) != FP4_UNSCALED)
        args.tensor_scale = fp4_buffer_at(&trial->tensor_scale, set);
    args.stream = device->stream;
    return device->runtime->quantize(device, &args, error);
}

static fp4_status judge_tensor_scale(fp4_trial *trial, const attempt *want, fp4_error *error) {
    const uint8_t *host = NULL;
    FP4_TRY(fp4_trial_fetch(trial, &trial->tensor_scale, &host, error));
    float got = fp4_load(FP4_F32, host, 0);
    if (isnan(want->tensor_scale) ? isnan(got) : got == want->tensor_scale)
        return FP4_OK;
    return fp4_fail(error, FP4_INVALID, "the tensor scale is %.9g, not %.9g", (double)got,
                    (double)want->tensor_scale);
}

static fp4_status judge_scales(fp4_trial *trial, const attempt *want, fp4_error *error) {
    const fp4_layout *layout = want->args.scale_layout;
    const uint8_t *got = NULL, *right = layout ? want->shuffled : want->scales;
    if (layout)
        FP4_TRY(fp4_layout_to(*layout, want->extent, want->scales, 0, want->shuffled, error));
    FP4_TRY(fp4_trial_fetch(trial, &trial->scales, &got, error));
    int64_t at = fp4_first_difference(got, right, trial->scales.bytes);
    if (at < 0)
        return FP4_OK;
    for (int64_t i = 0; i < want->extent.rows * want->extent.cols; i++) {
        int64_t row = i / want->extent.cols, block = i % want->extent.cols;
        if ((layout ? fp4_layout_offset(*layout, want->extent, row, block, 0) : i) == at)
            return fp4_fail(error, FP4_INVALID,
                            "the scale of row %" PRId64 ", block %" PRId64 " is 0x%02X, not 0x%02X",
                            row, block, got[at], right[at]);
    }
    return fp4_fail(error, FP4_INVALID, "byte %" PRId64 " of the scales is padding, but 0x%02X", at,
                    got[at]);
}

/* Codes under a NaN scale mean nothing. */
static fp4_status judge_codes(fp4_trial *trial, const attempt *want, fp4_error *error) {
    fp4_format format = fp4_recipe_format(want->args.recipe);
    int64_t block_bytes = fp4_block_size(format) / 2;
    const uint8_t *got = NULL;
    FP4_TRY(fp4_trial_fetch(trial, &trial->data, &got, error));
    int64_t first = fp4_first_difference(got, want->data, trial->data.bytes);
    for (int64_t at = first; first >= 0 && at < trial->data.bytes; at++) {
        uint8_t scale = got[at] == want->data[at] ? 0 : want->scales[at / block_bytes];
        if (got[at] == want->data[at] || isnan(fp4_scale_value(format, scale)))
            continue;
        int high = ((got[at] ^ want->data[at]) & 15) == 0;
        int64_t index = 2 * at + high;
        return fp4_fail(error, FP4_INVALID,
                        "the code at row %" PRId64 ", column %" PRId64
                        " is %d, not %d, for 0x%04X under the scale 0x%02X",
                        index / trial->cols, index % trial->cols, got[at] >> 4 * high & 15,
                        want->data[at] >> 4 * high & 15, want->values[index], scale);
    }
    return FP4_OK;
}

static fp4_status judge(fp4_trial *trial, const attempt *want, fp4_error *error) {
    FP4_TRY(trial->arena.device->runtime->finish(trial->arena.device, error));
    if (fp4_recipe_scaling(want->args.recipe) != FP4_UNSCALED)
        FP4_TRY(judge_tensor_scale(trial, want, error));
    FP4_TRY(judge_scales(trial, want, error));
    return judge_codes(trial, want, error);
}

static fp4_status prepare(fp4_trial *trial, const attempt *want, fp4_error *error) {
    int64_t bytes = want->extent.rows * want->extent.cols;
    if (want->args.scale_layout)
        FP4_TRY(fp4_layout_bytes(*want->args.scale_layout, want->extent, &bytes, error));
    FP4_TRY(fp4_trial_prepare(trial, &trial->scales, "the scales", bytes, error));
    FP4_TRY(fp4_trial_prepare(trial, &trial->data, "the codes", trial->values.bytes / 4, error));
    const char *name = "the tensor scale";
    if (want->args.calibrated)
        return fp4_trial_upload(trial, &trial->tensor_scale, name, &want->tensor_scale,
                                sizeof(float), error);
    return fp4_trial_prepare(trial, &trial->tensor_scale, name, sizeof(float), error);
}

static fp4_status try_layout(fp4_trial *trial, const attempt *want, fp4_error *error) {
    const fp4_quantizer_args *args = &want->args;
    FP4_TRY(prepare(trial, want, error));
    fp4_status status = call(trial, want, 0, error);
    if (status == FP4_UNSUPPORTED)
        return trial->observe ? trial->observe(trial, want->kind, NULL, status, error) : FP4_OK;
    int is_derived = fp4_recipe_scaling(args->recipe) != FP4_UNSCALED && !args->calibrated;
    const char *source = args->calibrated ? "calibrated" : "";
    fp4_quantizer_row *row =
        fp4_trial_row(trial, fp4_recipe_name(args->recipe), is_derived ? "derived" : source,
                      args->scale_layout ? fp4_layout_name(*args->scale_layout) : "plain");
    if (status == FP4_OK && trial->is_timed) {
        row->bytes = (uint64_t)((1 + is_derived) * trial->values.bytes + trial->data.bytes +
                                trial->scales.bytes);
        status = fp4_trial_time(trial, call, want, row, error);
    }
    if (status == FP4_OK && trial->only) /* its timed calls leave their results elsewhere */
        status = call(trial, want, trial->sets - 1, error);
    if (status == FP4_OK)
        status = judge(trial, want, error);
    if (trial->observe)
        FP4_TRY(trial->observe(trial, want->kind, row, status, error));
    if (status != FP4_OK)
        fp4_fail(error, status, "%" PRId64 "x%" PRId64 " %s values, tensor scale %.9g: %s",
                 trial->rows, trial->cols, fp4_value_kind_name(want->kind),
                 (double)want->tensor_scale, error->text);
    return fp4_trial_count(row, status, error);
}

static fp4_status try_recipe(fp4_trial *trial, attempt *want, fp4_error *error) {
    static const fp4_layout blocked = FP4_BLOCKED, aiter = FP4_AITER_SCALES;
    const fp4_layout *const layouts[] = {NULL, &blocked, &aiter};
    int block = fp4_block_size(fp4_recipe_format(want->args.recipe));
    if (trial->cols % block != 0)
        return FP4_OK;
    want->extent = (fp4_extent){trial->rows, trial->cols / block, 1};
    if (!ask_reference(trial, want) && trial->only) /* how a function refuses is its own affair */
        return FP4_OK;
    for (int i = 0; i < (trial->only ? 1 : FP4_COUNT(layouts)); i++) {
        want->args.scale_layout = layouts[i];
        FP4_TRY(try_layout(trial, want, error));
    }
    return FP4_OK;
}

fp4_status fp4_try_recipes(fp4_trial *trial, fp4_value_kind kind, fp4_error *error) {
    int64_t count = trial->rows * trial->cols, most_shuffled = 0;
    FP4_TRY(fp4_layout_bytes(FP4_AITER_SCALES, (fp4_extent){trial->rows, trial->cols / 16, 1},
                             &most_shuffled, error));
    uint16_t *values = fp4_pool_alloc(&trial->pool, count, sizeof *values, error);
    attempt want = {
        .kind = kind,
        .args = {.rows = trial->rows, .cols = trial->cols, .overlap = kind % 2 == 0},
        .values = values,
        .data = fp4_pool_alloc(&trial->pool, count / 2, 1, error),
        .scales = fp4_pool_alloc(&trial->pool, count / 16, 1, error),
        .shuffled = fp4_pool_alloc(&trial->pool, most_shuffled, 1, error),
    };
    if (!values || !want.data || !want.scales || !want.shuffled)
        return FP4_NO_MEMORY;
    fp4_make_values(kind, values, count);
    trial->poison = (trial->rows + kind) % 2 ? FP4_FIRST_POISON : FP4_SECOND_POISON;
    FP4_TRY(fp4_trial_upload(trial, &trial->values, "the values", values, 2 * count, error));
    for (fp4_recipe recipe = 0; recipe < FP4_RECIPE_COUNT; recipe++) {
        want.args.recipe = recipe;
        for (int calibrated = fp4_recipe_scaling(recipe) != FP4_UNSCALED; calibrated >= 0;
             calibrated--) {
            want.args.calibrated = calibrated;
            if (!trial->only || (recipe == *trial->only && !calibrated))
                FP4_TRY(try_recipe(trial, &want, error));
        }
    }
    return FP4_OK;
}
