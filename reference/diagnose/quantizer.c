/* Diagnosing a quantized tensor. There is no summation order here: a fault gives its bytes or not.
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "reference/blocks.h"
#include "reference/compare.h"
#include "reference/diagnose/fault.h"
#include "reference/float_mode.h"
#include "reference/ranges.h"

typedef struct inquiry {
    fp4_suspect suspect;
    const fp4_matrix *got;
    uint8_t *row; /* room for codes, then scales */
    fp4_fault found;
} inquiry;

static int gives_blocks(const inquiry *job, const fp4_fault *fault) {
    fp4_matrix ours = *job->got;
    fp4_matrix theirs = *job->got;
    ours.rows = theirs.rows = 1;
    ours.data = job->row;
    ours.scales = job->row + ours.cols / 2;
    for (int64_t row = 0; row < job->got->rows; row++) {
        if (!fp4_faulty_bytes(&job->suspect, fault, row, job->row, job->row + ours.cols / 2))
            return 0;
        theirs.data = fp4_row_codes(job->got, row);
        theirs.scales = fp4_row_scales(job->got, row);
        fp4_code_comparison differences = fp4_compare_codes(&ours, &theirs);
        if (differences.codes || differences.scales)
            return 0;
    }
    return 1;
}

/* Over what the fault makes of the tensor scale. */
static double factor_ratio(const inquiry *job, const fp4_fault *fault) {
    fp4_suspect theirs = {.matrix = *job->got};
    return fp4_faulty_factor(&theirs, &(fp4_fault){0}, 0) /
           fp4_faulty_factor(&job->suspect, fault, 0);
}

static void try_fault(void *context, fp4_fault fault) {
    inquiry *job = context;
    double rounding = fault.kind == FP4_TENSOR_SCALE ? 0x1p-22 : 0;
    if (job->found.kind == FP4_NO_FAULT &&
        (fault.kind < FP4_MISDECODED || fault.kind == FP4_TENSOR_SCALE) &&
        fabs(factor_ratio(job, &fault) - 1) <= rounding && gives_blocks(job, &fault))
        job->found = fault;
}

static int gives_tensor(const inquiry *job, fp4_recipe recipe) {
    const fp4_rules *rules = fp4_recipe_rules(recipe);
    fp4_fault fault = {FP4_OTHER_RECIPE, (int)recipe, .ties = rules->ties};
    return rules->format == job->got->format && factor_ratio(job, &fault) == 1 &&
           gives_blocks(job, &fault);
}

/* Whether the blocks are right, for the recipe's own tensor scale or for the tensor's. */
static int blames_tensor_scale(inquiry *job, fp4_diagnosis *diagnosis) {
    fp4_recipe recipe = job->suspect.recipe;
    fp4_tensor_scale theirs = job->got->tensor_scale;
    if (gives_blocks(job, &(fp4_fault){0})) {
        fp4_say(diagnosis->finding,
                "the blocks are right, but the tensor scale makes the values %.9g times what they "
                "should be.",
                factor_ratio(job, &(fp4_fault){0}));
        return 1;
    }
    if (theirs.scaling == FP4_UNSCALED || theirs.scaling != fp4_recipe_scaling(recipe))
        return 0;
    fp4_say(diagnosis->finding,
            "the blocks are right for the tensor scale %.9g, but the recipe's is %.9g. That is no "
            "fault if it was calibrated.",
            theirs.value, job->suspect.tensor_scales[recipe]);
    job->suspect.tensor_scales[recipe] = theirs.value;
    return gives_tensor(job, recipe);
}

/* The tensor scales, as multipliers, under which a magnitude rounds to value `index` of a format.
 */
static void narrow_by(fp4_range *scales, double magnitude, fp4_encoding format, uint32_t index,
                      uint32_t last) {
    double value = fp4_decode_magnitude(format, index);
    if (index < last)
        scales->low =
            fmax(scales->low, 2 * magnitude / (value + fp4_decode_magnitude(format, index + 1)));
    if (index > 0)
        scales->high =
            fmin(scales->high, 2 * magnitude / (value + fp4_decode_magnitude(format, index - 1)));
}

/* Every scale and code narrows down the tensor scale that the quantizer used. */
static void fit_tensor_scale(inquiry *job) {
    const fp4_matrix *got = job->got;
    const fp4_rules *rules = fp4_recipe_rules(job->suspect.recipe);
    fp4_range scales = {0, INFINITY};
    for (int64_t block = 0; rules->tensor_scale && block < got->rows * fp4_row_blocks(got);
         block++) {
        uint8_t byte = got->scales[block];
        float values[16], largest = 0;
        if (byte <= 8 || byte >= 0x7F) /* which may come from a clamp */
            continue;
        fp4_floats_values(&job->suspect.floats, block * 16, 16, values);
        for (int i = 0; i < 16; i++) {
            largest = fmaxf(largest, fabsf(values[i]));
            narrow_by(&scales, fabsf(values[i]) / (double)fp4_e4m3_value(byte), FP4_E2M1_ENCODING,
                      fp4_code_at(got->data, block * 16 + i) & 7U, 7);
        }
        if (largest > 0)
            narrow_by(&scales, largest / 6.0, FP4_E4M3_ENCODING, byte, 0x7E);
    }
    double used = sqrt(scales.low * scales.high);
    if (used > 0 && isfinite(used))
        try_fault(job,
                  (fp4_fault){FP4_OTHER_TENSOR_SCALE, (int)job->suspect.recipe, .ties = rules->ties,
                              .value = (float)(rules->scaling == FP4_DIVIDES ? 1 / used : used)});
}

static fp4_matrix block_at(const fp4_matrix *matrix, int64_t index) {
    int size = fp4_block_size(matrix->format);
    return (fp4_matrix){matrix->format,         1,  size, matrix->data + index * size / 2,
                        matrix->scales + index, {0}};
}

/* If the input was a slice whose rows are `stride` blocks apart, how many blocks past the first row
 * show that it was read as contiguous. The blocks between its rows may hold anything. */
static int64_t blocks_at_stride(const inquiry *job, int64_t stride) {
    int64_t blocks = fp4_row_blocks(job->got), matched = 0;
    for (int64_t i = 0; i < job->got->rows * blocks; i++) {
        if (i % stride >= blocks)
            continue;
        fp4_matrix ours = block_at(&job->suspect.matrix, i / stride * blocks + i % stride),
                   theirs = block_at(job->got, i);
        fp4_code_comparison differences = fp4_compare_codes(&ours, &theirs);
        if (differences.codes || differences.scales)
            return 0;
        matched += i >= stride && memcmp(theirs.data, block_at(&job->suspect.matrix, i).data,
                                         (size_t)ours.cols / 2) != 0;
    }
    return matched;
}

static void find_stride(inquiry *job, fp4_diagnosis *diagnosis) {
    int64_t blocks = fp4_row_blocks(job->got), size = fp4_block_size(job->got->format);
    for (int64_t stride = blocks + 1;
         job->found.kind == FP4_NO_FAULT && stride <= blocks * fp4_min(job->got->rows, 64);
         stride++) {
        int64_t matched = blocks_at_stride(job, stride);
        if (matched < 2)
            continue;
        job->found = (fp4_fault){FP4_ROW_STRIDE, FP4_STRIDE_OF_BOTH, .first = stride * size,
                                 .end = blocks * size};
        fp4_say(diagnosis->evidence,
                "replayed, this gives every block that does not come from between the rows, and "
                "moves %" PRId64 ".",
                matched);
    }
}

static void conclude(inquiry *job, fp4_diagnosis *diagnosis) {
    *diagnosis = (fp4_diagnosis){.finding = "every scale and code is the recipe's."};
    for (fp4_recipe recipe = 0; recipe < FP4_RECIPE_COUNT; recipe++)
        diagnosis->recipes |= gives_tensor(job, recipe) << recipe;
    if (diagnosis->recipes & 1 << job->suspect.recipe)
        return;
    fp4_list_value_faults(&job->suspect, try_fault, job);
    fp4_list_byte_faults(&job->suspect, try_fault, job);
    fp4_say(diagnosis->evidence, "replayed, this gives every scale and code.");
    if (job->found.kind == FP4_NO_FAULT && blames_tensor_scale(job, diagnosis)) {
        fp4_conclude(diagnosis, FP4_CAUSE_GLOBAL_SCALE);
        return;
    }
    fit_tensor_scale(job);
    find_stride(job, diagnosis);
    if (job->found.kind != FP4_NO_FAULT) {
        fp4_explain_fault(&job->found, job->got->format, diagnosis);
    } else if (factor_ratio(job, &(fp4_fault){0}) != 1 ||
               !fp4_fit_codes(&job->suspect, job->got, diagnosis)) {
        fp4_conclude(diagnosis, FP4_CAUSE_UNKNOWN);
        fp4_say(diagnosis->finding, "no recipe gives this tensor, and no single known fault does.");
        diagnosis->evidence[0] = '\0';
    }
}

fp4_status fp4_diagnose_quantizer(const fp4_floats *input, fp4_recipe recipe,
                                  const fp4_matrix *expected, const fp4_matrix *got,
                                  fp4_diagnosis *diagnosis, fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    FP4_TRY(fp4_matrix_validate(expected, error));
    FP4_TRY(fp4_matrix_validate(got, error));
    if (got->format != expected->format || got->rows != expected->rows ||
        got->cols != expected->cols)
        return fp4_fail(error, FP4_INVALID,
                        "it is %s [%" PRId64 ", %" PRId64 "], but the recipe gives %s [%" PRId64
                        ", %" PRId64 "]",
                        fp4_format_name(got->format), got->rows, got->cols,
                        fp4_format_name(expected->format), expected->rows, expected->cols);
    if (!input->values || got->rows == 0 || got->cols == 0)
        return fp4_fail(error, FP4_INVALID, "an empty tensor cannot be diagnosed");
    inquiry job = {.got = got, .row = malloc((size_t)got->cols)};
    if (!job.row)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory to replay a fault");
    fp4_status status = fp4_suspect_open(&job.suspect, expected, input, recipe, error);
    if (status == FP4_OK)
        conclude(&job, diagnosis);
    fp4_suspect_close(&job.suspect);
    free(job.row);
    return status;
}
