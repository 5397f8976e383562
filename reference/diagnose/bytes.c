/* The faults that move an operand's codes or scale bytes. */
#include <stdlib.h>

#include "reference/blocks.h"
#include "reference/diagnose/fault.h"
#include "reference/rounding.h"
#include "support/sizes.h"

static fp4_extent extent_of(const fp4_matrix *matrix, fp4_layout layout) {
    return (fp4_extent){matrix->rows,
                        layout == FP4_AITER_WEIGHT ? matrix->cols / 2 : fp4_row_blocks(matrix), 1};
}

static const uint8_t *plain_of(const fp4_matrix *matrix, fp4_layout layout) {
    return layout == FP4_AITER_WEIGHT ? matrix->data : matrix->scales;
}

fp4_status fp4_suspect_open(fp4_suspect *suspect, const fp4_matrix *matrix,
                            const fp4_floats *floats, fp4_recipe recipe, fp4_error *error) {
    *suspect = (fp4_suspect){.matrix = *matrix, .recipe = recipe};
    suspect->floats = floats ? *floats : (fp4_floats){0};
    floats = &suspect->floats;
    const fp4_rules *rules = fp4_recipe_rules(recipe);
    if (floats->values && (!rules || rules->format != matrix->format ||
                           floats->rows != matrix->rows || floats->cols != matrix->cols))
        return fp4_fail(error, FP4_INVALID, "the recipe and the floats do not fit the operand");
    if (floats->values)
        fp4_find_tensor_scales(suspect);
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

/* The element whose code the kernel takes for element k, which is under 32. */
static int64_t misplaced(const fp4_fault *fault, int64_t block, int64_t k) {
    int64_t half = block / 2, i = k & (block - 1);
    if (fault->kind == FP4_NIBBLES_SWAPPED)
        return k ^ 1;
    if (fault->kind == FP4_READ_IN_GGML_ORDER)
        return k - i + (i & (half - 1)) * 2 + (i >= half);
    if (fault->kind == FP4_STORED_IN_GGML_ORDER)
        return k - i + i / 2 + i % 2 * half;
    return fp4_permuted_index(fault, k);
}

/* Where a packing puts element (row, k), in nibbles. */
static int64_t packed_at(fp4_packing packing, const fp4_matrix *matrix, int64_t row, int64_t k) {
    if (packing == FP4_HALF_N_BY_K)
        return (row / 2 * matrix->cols + k) * 2 + row % 2;
    if (packing == FP4_K_BY_HALF_N)
        return k * matrix->rows + row;
    return (k / 2 * matrix->rows + row) * 2 + k % 2;
}

/* The element, in C order, that it puts at nibble `at`. */
static int64_t packed_from(fp4_packing packing, const fp4_matrix *matrix, int64_t at) {
    int64_t rows = matrix->rows, cols = matrix->cols, byte = at / 2;
    if (packing == FP4_HALF_N_BY_K)
        return (byte / cols * 2 + at % 2) * cols + byte % cols;
    if (packing == FP4_K_BY_HALF_N)
        return at % rows * cols + at / rows;
    return byte % rows * cols + byte / rows * 2 + at % 2;
}

static void move_codes(const fp4_matrix *matrix, const fp4_fault *fault, int64_t row,
                       uint8_t *data) {
    int64_t start = row * matrix->cols, block = fp4_block_size(matrix->format), within[32];
    for (int k = 0; k < FP4_COUNT(within); k++)
        within[k] = fault->kind <= FP4_INDEX_PERMUTED ? misplaced(fault, block, k) : k;
    memset(data, 0, (size_t)matrix->cols / 2);
    for (int64_t k = 0; k < matrix->cols; k++) {
        int64_t from = start + (k & -32) + within[k & 31];
        if (fault->kind == FP4_READ_AS_TRANSPOSED)
            from = packed_at((fp4_packing)fault->number, matrix, row, k);
        if (fault->kind == FP4_STORED_TRANSPOSED)
            from = packed_from((fp4_packing)fault->number, matrix, start + k);
        data[k / 2] |= (uint8_t)(fp4_code_at(matrix->data, from) << k % 2 * 4);
    }
}

/* -1 for padding. */
static int shuffled_byte(const fp4_suspect *suspect, fp4_layout layout, int64_t at) {
    uint8_t *const *shuffled = suspect->shuffled[layout];
    return !shuffled[1] || shuffled[0][at] == shuffled[1][at] ? shuffled[0][at] : -1;
}

/* A layout keeps groups of rows together. A writer that puts them too close makes them overlap, and
 * the later one is taken to win. */
static int byte_at_unpadded_stride(const fp4_suspect *suspect, const fp4_fault *fault, int64_t row,
                                   int64_t col) {
    fp4_layout layout = fault->layout;
    fp4_extent extent = extent_of(&suspect->matrix, layout);
    int64_t rows = layout == FP4_AITER_SCALES ? 32 : layout == FP4_BLOCKED ? 128 : 8;
    int64_t unpadded = rows * extent.cols, padded = fp4_layout_offset(layout, extent, rows, 0, 0);
    int64_t within = fp4_layout_offset(layout, extent, row % rows, col, 0);
    if (!fault->number)
        return shuffled_byte(suspect, layout, row / rows * unpadded + within);
    int64_t at = row / rows * padded + within;
    int byte = -1;
    for (int64_t group = fp4_min(at / unpadded, (extent.rows - 1) / rows);
         byte < 0 && group >= 0 && at - group * unpadded < padded; group--)
        byte = shuffled_byte(suspect, layout, group * padded + at - group * unpadded);
    return byte;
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
    if (fault->kind == FP4_SCALE_SHARED)
        return plain[at - col % fault->number];
    if (fault->kind == FP4_SCALES_RESTART)
        return plain[at - col + col % fault->number];
    if (fault->kind == FP4_BLOCK_TOO_LONG)
        return plain[at - col + col / fault->number];
    if (fault->kind == FP4_ROW_STRIDE) {
        int64_t per_byte = suspect->matrix.cols / extent.cols, apart = fault->first / per_byte;
        at = row * (fault->end / per_byte) + col;
        int is_known = at / apart < extent.rows && at % apart < extent.cols;
        return is_known ? plain[at / apart * extent.cols + at % apart] : -1;
    }
    if (fault->kind == FP4_READ_AS_SHUFFLED) {
        at = fp4_layout_offset(layout, extent, row, col, 0);
        return at < extent.rows * extent.cols ? plain[at] : -1;
    }
    if (fault->kind == FP4_UNPADDED_STRIDE)
        return byte_at_unpadded_stride(suspect, fault, row, col);
    return shuffled_byte(suspect, layout, at);
}

static int misread_row(const fp4_suspect *suspect, const fp4_fault *fault, int64_t row,
                       uint8_t *bytes) {
    for (int64_t col = 0; col < extent_of(&suspect->matrix, fault->layout).cols; col++) {
        int byte = misread_byte(suspect, fault, row, col);
        if (byte < 0 && fault->padding == FP4_ANY_PADDING)
            return 0;
        bytes[col] = (uint8_t)(byte < 0 ? fault->padding : byte);
    }
    return 1;
}

int fp4_faulty_bytes(const fp4_suspect *suspect, const fp4_fault *fault, int64_t row, uint8_t *data,
                     uint8_t *scales) {
    const fp4_matrix *matrix = &suspect->matrix;
    memcpy(data, fp4_row_codes(matrix, row), (size_t)matrix->cols / 2);
    memcpy(scales, fp4_row_scales(matrix, row), (size_t)fp4_row_blocks(matrix));
    fp4_fault_kind kind = fault->kind;
    if (kind >= FP4_NIBBLES_SWAPPED && kind <= FP4_STORED_TRANSPOSED)
        move_codes(matrix, fault, row, data);
    if (kind >= FP4_OTHER_TIES && kind <= FP4_OTHER_TENSOR_SCALE)
        fp4_requantize(suspect, fault, row, data, scales);
    for (int64_t block = 0; kind == FP4_SATURATED_CAST && block < fp4_row_blocks(matrix); block++)
        scales[block] = (uint8_t)fp4_max(scales[block], 127);
    if (kind == FP4_ROW_STRIDE) {
        fp4_fault of_codes = *fault, of_scales = *fault;
        of_codes.layout = FP4_AITER_WEIGHT;
        of_scales.layout = FP4_BLOCKED;
        return (!(fault->number & FP4_STRIDE_OF_CODES) ||
                misread_row(suspect, &of_codes, row, data)) &&
               (!(fault->number & FP4_STRIDE_OF_SCALES) ||
                misread_row(suspect, &of_scales, row, scales));
    }
    if (kind >= FP4_READ_AS_SHUFFLED && kind <= FP4_BLOCK_TOO_LONG)
        return misread_row(suspect, fault, row, fault->layout == FP4_AITER_WEIGHT ? data : scales);
    return 1;
}
