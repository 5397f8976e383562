/* The faults that change the values that a kernel multiplies. */
#include <math.h>
#include <stddef.h>

#include "reference/blocks.h"
#include "reference/diagnose/fault.h"
#include "reference/ranges.h"

static double zero_at_0(uint8_t byte, double right) {
    return byte == 0 ? 0 : right;
}

static double infinite_at_255(uint8_t byte, double right) {
    return byte == 255 ? INFINITY : right;
}

static double halved(uint8_t byte, double right) {
    (void)byte;
    return right / 2;
}

static double doubled(uint8_t byte, double right) {
    (void)byte;
    return right * 2;
}

static double subnormals_flushed(uint8_t byte, double right) {
    return (byte & 0x78) == 0 ? 0 : right;
}

static double subnormals_normal(uint8_t byte, double right) {
    return byte > 0 && byte < 8 ? (8 + byte) * 0x1p-10 : right;
}

static double subnormals_halved(uint8_t byte, double right) {
    return (byte & 0x78) == 0 ? right / 2 : right;
}

static double top_binade_special(uint8_t byte, double right) {
    if ((byte & 0x78) != 0x78)
        return right;
    return byte & 7 ? NAN : copysign(INFINITY, right);
}

static double nan_at_448(uint8_t byte, double right) {
    return (byte & 0x7F) == 0x7E ? NAN : right;
}

static double nan_as_zero(uint8_t byte, double right) {
    (void)byte;
    return isnan(right) ? 0 : right;
}

static double nan_as_480(uint8_t byte, double right) {
    return byte == 0x7F ? 480 : right;
}

static double as_e5m2(uint8_t byte, double right) {
    (void)right;
    return fp4_f16_value((uint16_t)(byte << 8));
}

const fp4_misdecoding fp4_misdecodings[] = {
    {FP4_MXFP4, "scale byte 0 is read as 0, not 2^-127", zero_at_0},
    {FP4_MXFP4, "scale byte 255 is read as Inf, not NaN", infinite_at_255},
    {FP4_MXFP4, "scale byte 255 is read as 0, not NaN", nan_as_zero},
    {FP4_MXFP4, "scales are half what they should be, as with a bias of 128", halved},
    {FP4_MXFP4, "scales are twice what they should be, as with a bias of 126", doubled},
    {FP4_NVFP4, "subnormal scales, bytes 1 to 7, are read as 0", subnormals_flushed},
    {FP4_NVFP4, "subnormal scales, bytes 1 to 7, get a leading 1", subnormals_normal},
    {FP4_NVFP4, "subnormal scales, bytes 1 to 7, are halved", subnormals_halved},
    {FP4_NVFP4, "scale byte 0x7E is read as NaN, not 448", nan_at_448},
    {FP4_NVFP4, "scales from 256 to 448 are read as Inf or NaN", top_binade_special},
    {FP4_NVFP4, "NaN scales are read as 0", nan_as_zero},
    {FP4_NVFP4, "scale byte 0x7F is read as 480, not NaN", nan_as_480},
    {FP4_NVFP4, "scales are half what they should be, as with e4m3fnuz's bias of 8", halved},
    {FP4_NVFP4, "scales are twice what they should be, as with a bias of 6", doubled},
    {FP4_NVFP4, "scales are read as E5M2", as_e5m2},
    {FP4_NVFP4, NULL, NULL}};

static float rounded(fp4_dtype type, double value) {
    return fp4_round_and_move(type, value, 0);
}

static double faulty_scale(const fp4_fault *fault, fp4_format format, uint8_t byte, double factor) {
    double right = fp4_scale_table(format)[byte];
    if (fault->kind == FP4_MISDECODED)
        return fp4_misdecodings[fault->number].value(byte, right);
    if (fault->kind == FP4_SCALE_TABLE)
        return fault->table[byte];
    if (fault->kind == FP4_SCALE_FOLDED)
        return fp4_e4m3_value(fp4_e4m3_round((float)(right * factor)));
    if (fault->kind == FP4_VALUES_NARROWED)
        return fault->number ? rounded(fault->type, (float)(right * factor)) : right * factor;
    return right;
}

static void misdecode(const fp4_matrix *row, const fp4_fault *fault, double factor, float *values) {
    int block = fp4_block_size(row->format);
    for (int64_t first = 0; first < row->cols; first += block) {
        double scale = faulty_scale(fault, row->format, row->scales[first / block], factor);
        for (int64_t k = first; k < first + block; k++) {
            uint8_t code = fp4_code_at(row->data, k);
            double value =
                fault->kind == FP4_CODE_TABLE ? fault->table[code] : fp4_doubled_codes[code] / 2.0;
            values[k] = (float)(value * scale);
        }
    }
}

static int read_codes(const fp4_suspect *suspect, const fp4_fault *fault, int64_t row,
                      uint8_t *scratch, float *values) {
    fp4_fault_kind kind = fault->kind;
    fp4_matrix one = suspect->matrix;
    one.rows = 1;
    one.data = scratch;
    one.scales = scratch + one.cols / 2;
    if (!fp4_faulty_bytes(suspect, fault, row, scratch, scratch + one.cols / 2))
        return 0;
    if ((kind >= FP4_MISDECODED && kind <= FP4_SCALE_TABLE) || kind == FP4_SCALE_FOLDED ||
        kind == FP4_VALUES_NARROWED)
        misdecode(&one, fault, fp4_faulty_factor(suspect, &(fp4_fault){0}, row), values);
    else
        fp4_matrix_values(&one, 0, 0, one.cols, values);
    return 1;
}

static int read_floats(const fp4_floats *floats, const fp4_fault *fault, int64_t row,
                       float *values) {
    int64_t first = row * floats->cols;
    if (fault->kind == FP4_ROW_STRIDE) {
        first = row * fault->end / fault->first * floats->cols;
        if (row * fault->end % fault->first != 0 || first >= floats->rows * floats->cols)
            return 0;
    }
    fp4_floats_values(floats, first, floats->cols, values);
    return 1;
}

/* What follows a row in memory is the next one. */
static int read_past_row(const fp4_suspect *suspect, const fp4_fault *fault, int64_t row,
                         float *values) {
    const fp4_matrix *matrix = &suspect->matrix;
    int64_t start = row * matrix->cols;
    if (start + fault->end > matrix->rows * matrix->cols)
        return 0;
    int64_t block = fp4_block_size(matrix->format);
    for (int64_t k = matrix->cols, at = start + k; k < fault->end; k++, at++) {
        if (!matrix->data)
            values[k] = fp4_load(suspect->floats.type, suspect->floats.values, at);
        else
            values[k] =
                fp4_e2m1_value(fp4_code_at(matrix->data, at)) *
                (fault->number ? 1 : fp4_scale_value(matrix->format, matrix->scales[at / block]));
    }
    return 1;
}

int fp4_faulty_values(const fp4_suspect *suspect, const fp4_fault *fault, int64_t row,
                      uint8_t *scratch, float *values) {
    int64_t cols = suspect->matrix.cols;
    int is_known = suspect->matrix.data && fault->kind != FP4_UNQUANTIZED
                       ? read_codes(suspect, fault, row, scratch, values)
                       : read_floats(&suspect->floats, fault, row, values);
    for (int64_t k = 0; fault->kind == FP4_VALUES_NARROWED && k < cols; k++)
        values[k] = rounded(fault->type, values[k]);
    for (int64_t k = fault->first; fault->kind == FP4_K_RANGE && k < fault->end; k++)
        values[k] = fault->number ? values[k] * (float)fault->number : 0;
    for (int64_t k = 0; fault->kind == FP4_K_WEIGHTS && k < cols; k++)
        values[k] *= (float)fault->table[k / fault->end];
    return fault->kind == FP4_K_OVERRUN ? read_past_row(suspect, fault, row, values) : is_known;
}

double fp4_faulty_factor(const fp4_suspect *suspect, const fp4_fault *fault, int64_t row) {
    fp4_tensor_scale scale =
        suspect->banded ? fp4_linear_scale(suspect->banded, row) : suspect->matrix.tensor_scale;
    fp4_fault_kind kind = fault->kind;
    if (kind == FP4_OTHER_RECIPE)
        scale = (fp4_tensor_scale){fp4_recipe_scaling((fp4_recipe)fault->number),
                                   suspect->tensor_scales[fault->number]};
    if (scale.scaling == FP4_UNSCALED || kind == FP4_UNQUANTIZED || kind == FP4_SCALE_FOLDED ||
        (kind == FP4_VALUES_NARROWED && suspect->matrix.data))
        return 1;
    if (kind == FP4_SCALE_NARROWED || kind == FP4_SCALE_REPLACED)
        scale.value = kind == FP4_SCALE_REPLACED ? fault->value : rounded(fault->type, scale.value);
    int power = kind == FP4_TENSOR_SCALE ? fault->number : 1;
    return pow(scale.value, scale.scaling == FP4_DIVIDES ? -power : power);
}
