/* The faults that change an operand's codes or scale bytes. */
#include <math.h>
#include <stdlib.h>

#include "reference/blocks.h"
#include "reference/diagnose/fault.h"
#include "reference/rounding.h"
#include "reference/sizes.h"

static fp4_extent extent_of(const fp4_matrix *matrix, fp4_layout layout) {
    return (fp4_extent){matrix->rows,
                        layout == FP4_AITER_WEIGHT ? matrix->cols / 2 : fp4_row_blocks(matrix), 1};
}

static const uint8_t *plain_of(const fp4_matrix *matrix, fp4_layout layout) {
    return layout == FP4_AITER_WEIGHT ? matrix->data : matrix->scales;
}

/* A calibrated scale serves every recipe of its direction, and its reciprocal the others. */
static void find_tensor_scales(fp4_suspect *suspect) {
    const fp4_floats *floats = &suspect->floats;
    const fp4_rules *own = fp4_recipe_rules(suspect->recipe);
    float given = suspect->matrix.tensor_scale.value;
    float largest = 0;
    for (int64_t i = 0; own->format == FP4_NVFP4 && i < floats->rows * floats->cols; i++)
        largest = fmaxf(largest, fabsf(fp4_load(floats->type, floats->values, i)));
    int calibrated = own->tensor_scale && own->tensor_scale(largest) != given;
    for (int recipe = 0; recipe < FP4_RECIPE_COUNT; recipe++) {
        const fp4_rules *rules = fp4_recipe_rules((fp4_recipe)recipe);
        float *scale = &suspect->tensor_scales[recipe];
        *scale = rules->tensor_scale && largest > 0 ? rules->tensor_scale(largest) : 1;
        if (rules->tensor_scale && calibrated)
            *scale = rules->scaling == own->scaling ? given : 1 / given;
    }
}

fp4_status fp4_suspect_open(fp4_suspect *suspect, const fp4_matrix *matrix,
                            const fp4_floats *floats, fp4_recipe recipe, fp4_error *error) {
    *suspect = (fp4_suspect){.matrix = *matrix, .floats = *floats, .recipe = recipe};
    const fp4_rules *rules = fp4_recipe_rules(recipe);
    if (floats->values && (!rules || rules->format != matrix->format ||
                           floats->rows != matrix->rows || floats->cols != matrix->cols))
        return fp4_fail(error, FP4_INVALID, "the recipe and the floats do not fit the operand");
    if (floats->values)
        find_tensor_scales(suspect);
    for (fp4_layout layout = 0; layout < FP4_LAYOUT_COUNT; layout++) {
        fp4_extent extent = extent_of(matrix, layout);
        int64_t *bytes = &suspect->shuffled_bytes[layout];
        if (fp4_layout_bytes(layout, extent, bytes, NULL) != FP4_OK)
            continue;
        for (int ones = 0; ones <= (layout != FP4_AITER_WEIGHT); ones++) {
            uint8_t *copy = suspect->shuffled[layout][ones] = malloc((size_t)*bytes);
            if (!copy)
                return fp4_fail(error, FP4_NO_MEMORY, "no memory for the shuffled operands");
            FP4_TRY(fp4_layout_to(layout, extent, plain_of(matrix, layout), ones ? 0xFF : 0, copy,
                                  error));
        }
    }
    return FP4_OK;
}

void fp4_suspect_close(fp4_suspect *suspect) {
    for (int layout = 0; layout < FP4_LAYOUT_COUNT; layout++) {
        free(suspect->shuffled[layout][0]);
        free(suspect->shuffled[layout][1]);
    }
}

/* The element of its block whose code the kernel takes for element i. */
static int misplaced(fp4_fault_kind kind, int block, int i) {
    if (kind == FP4_NIBBLES_SWAPPED)
        return i ^ 1;
    int half = block / 2;
    return kind == FP4_READ_IN_GGML_ORDER ? i % half * 2 + i / half : i / 2 + i % 2 * half;
}

static void reorder_nibbles(const fp4_matrix *matrix, fp4_fault_kind kind, int64_t row,
                            uint8_t *data) {
    const uint8_t *codes = fp4_row_codes(matrix, row);
    int block = fp4_block_size(matrix->format);
    memset(data, 0, (size_t)matrix->cols / 2);
    for (int64_t first = 0; first < matrix->cols / 2; first += block / 2) {
        for (int i = 0; i < block; i++) {
            int from = misplaced(kind, block, i);
            data[first + i / 2] |=
                (uint8_t)((codes[first + from / 2] >> from % 2 * 4 & 15) << i % 2 * 4);
        }
    }
}

/* A rule of one level has no use for a tensor scale, so this one takes its byte there. */
static fp4_block_scale dictated_scale(float largest, float byte) {
    (void)largest;
    return (fp4_block_scale){(uint8_t)byte, (float)fp4_power_of_two(127 - (int64_t)byte)};
}

static fp4_block_scale step_at_one_and_a_half(float largest, float tensor_scale) {
    (void)tensor_scale;
    int64_t exponent = (fp4_float_bits(largest) + 0x400000) >> 23;
    return dictated_scale(largest, (float)fp4_max(fp4_min(exponent, 255) - 2, 0));
}

/* `scales` comes with the right bytes. */
static void requantize(const fp4_suspect *suspect, const fp4_fault *fault, int64_t row,
                       fp4_quantizing job) {
    const fp4_floats *floats = &suspect->floats;
    fp4_recipe recipe =
        fault->kind == FP4_OTHER_RECIPE ? (fp4_recipe)fault->number : suspect->recipe;
    fp4_rules rules = *fp4_recipe_rules(recipe);
    rules.ties = fault->ties;
    if (fault->kind == FP4_STEP_AT_ONE_AND_A_HALF || fault->kind == FP4_SCALE_OFF_BY)
        rules.block_scale =
            fault->kind == FP4_SCALE_OFF_BY ? dictated_scale : step_at_one_and_a_half;
    job.rules = &rules;
    job.type = floats->type;
    job.values = (const char *)floats->values + row * floats->cols * fp4_dtype_size(floats->type);
    job.tensor_scale = suspect->tensor_scales[recipe];
    for (int64_t block = 0; block < fp4_row_blocks(&suspect->matrix); block++) {
        if (fault->kind == FP4_SCALE_OFF_BY) {
            if (job.scales[block] == 0 || job.scales[block] == 255)
                continue;
            job.tensor_scale = (float)fp4_min(job.scales[block] + fault->number, 254);
        }
        fp4_quantize_plainly(&job, block, block + 1);
    }
}

/* The byte that the kernel finds, or -1 for padding and for what lies past the buffer. */
static int misread_byte(const fp4_suspect *suspect, const fp4_fault *fault, int64_t row,
                        int64_t col) {
    fp4_layout layout = fault->layout;
    fp4_extent extent = extent_of(&suspect->matrix, layout);
    const uint8_t *plain = plain_of(&suspect->matrix, layout);
    int64_t at = row * extent.cols + col;
    if (fault->kind == FP4_COLUMN_MAJOR_SCALES)
        return plain[col * extent.rows + row];
    if (fault->kind == FP4_READ_AS_SHUFFLED) {
        at = fp4_layout_offset(layout, extent, row, col, 0);
        return at < extent.rows * extent.cols ? plain[at] : -1;
    }
    if (fault->kind == FP4_UNPADDED_STRIDE) {
        int64_t within = row % (layout == FP4_AITER_SCALES ? 32 : 128);
        at = (row - within) * extent.cols + fp4_layout_offset(layout, extent, within, col, 0);
    }
    uint8_t *const *shuffled = suspect->shuffled[layout];
    return !shuffled[1] || shuffled[0][at] == shuffled[1][at] ? shuffled[0][at] : -1;
}

static int misread_row(const fp4_suspect *suspect, const fp4_fault *fault, int64_t row,
                       uint8_t *bytes) {
    for (int64_t col = 0; col < extent_of(&suspect->matrix, fault->layout).cols; col++) {
        int byte = misread_byte(suspect, fault, row, col);
        if (byte < 0 && fault->number == FP4_ANY_PADDING)
            return 0;
        bytes[col] = (uint8_t)(byte < 0 ? fault->number : byte);
    }
    return 1;
}

int fp4_faulty_bytes(const fp4_suspect *suspect, const fp4_fault *fault, int64_t row, uint8_t *data,
                     uint8_t *scales) {
    const fp4_matrix *matrix = &suspect->matrix;
    memcpy(data, fp4_row_codes(matrix, row), (size_t)matrix->cols / 2);
    memcpy(scales, fp4_row_scales(matrix, row), (size_t)fp4_row_blocks(matrix));
    switch (fault->kind) {
    case FP4_NIBBLES_SWAPPED:
    case FP4_READ_IN_GGML_ORDER:
    case FP4_STORED_IN_GGML_ORDER:
        reorder_nibbles(matrix, fault->kind, row, data);
        return 1;
    case FP4_OTHER_TIES:
    case FP4_OTHER_RECIPE:
    case FP4_STEP_AT_ONE_AND_A_HALF:
    case FP4_SCALE_OFF_BY:
        requantize(suspect, fault, row, (fp4_quantizing){.data = data, .scales = scales});
        return 1;
    case FP4_SATURATED_CAST:
        for (int64_t block = 0; block < fp4_row_blocks(matrix); block++)
            scales[block] = (uint8_t)fp4_max(scales[block], 127);
        return 1;
    case FP4_READ_AS_SHUFFLED:
    case FP4_READ_AS_PLAIN:
    case FP4_UNPADDED_STRIDE:
    case FP4_COLUMN_MAJOR_SCALES:
        return misread_row(suspect, fault, row, fault->layout == FP4_AITER_WEIGHT ? data : scales);
    default:
        return 1;
    }
}
