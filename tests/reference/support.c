#include "tests/reference/support.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "experiments/tensors/npy.h"

static fp4_pool pool;

void *scratch_memory(int64_t bytes) {
    void *memory = fp4_pool_alloc(&pool, bytes, 1, NULL);
    FP4_REQUIRE(memory, "out of memory");
    return memory;
}

int identical(float a, float b) {
    return fp4_float_bits(a) == fp4_float_bits(b) || (isnan(a) && isnan(b));
}

fp4_array golden_array(const char *folder, const char *stem, const char *part) {
    char path[256];
    (void)snprintf(path, sizeof path, "tests/golden/%s/%s%s%s.npy", folder, stem, part ? "." : "",
                   part ? part : "");
    fp4_array array = {0};
    if (access(path, F_OK) == 0)
        FP4_REQUIRE_OK(fp4_npy_read(&pool, path, &array, &error));
    return array;
}

fp4_matrix golden_matrix(const char *folder, const char *stem) {
    fp4_array data = golden_array(folder, stem, "data");
    fp4_array scales = golden_array(folder, stem, "scales");
    cr_assert(data.values && scales.values, "%s has no %s", folder, stem);
    return (fp4_matrix){data.shape[1] == 16 * scales.shape[1] ? FP4_MXFP4 : FP4_NVFP4,
                        data.shape[0],
                        2 * data.shape[1],
                        data.values,
                        scales.values,
                        {FP4_UNSCALED, 1}};
}

draft blank_draft(fp4_format format, int64_t rows, int64_t cols) {
    int64_t blocks = rows * cols / fp4_block_size(format);
    uint8_t *data = scratch_memory(rows * cols / 2), *scales = scratch_memory(blocks);
    memset(scales, format == FP4_MXFP4 ? 127 : 0x38, (size_t)blocks);
    return (draft){{format, rows, cols, data, scales, {FP4_UNSCALED, 1}}, data, scales};
}

void set_code(draft *to, int64_t row, int64_t col, uint8_t code) {
    uint8_t *byte = &to->data[(row * to->matrix.cols + col) / 2];
    *byte = (uint8_t)(col % 2 ? (*byte & 15) | code << 4 : (*byte & 0xF0) | code);
}

draft random_draft(fp4_random *random, fp4_format format, int64_t rows, int64_t cols, int least,
                   int most) {
    draft made = blank_draft(format, rows, cols);
    for (int64_t i = 0; i < rows * cols / 2; i++)
        made.data[i] = (uint8_t)fp4_random_next(random);
    for (int64_t i = 0; i < rows * cols / fp4_block_size(format); i++)
        made.scales[i] = (uint8_t)(least + fp4_random_below(random, most - least + 1));
    return made;
}

fp4_matrix row_of_terms(const double *terms, int count) {
    draft row = blank_draft(FP4_MXFP4, 1, 32 * count);
    for (int i = 0; i < count; i++) {
        int exponent = 0;
        float significand = 2 * (float)frexp(terms[i], &exponent);
        uint8_t code = fp4_e2m1_round(significand);
        cr_assert(fp4_e2m1_value(code) == significand && exponent >= -126 && exponent <= 128);
        set_code(&row, 0, 32 * i, code);
        row.scales[i] = (uint8_t)(exponent + 126);
    }
    return row.matrix;
}

fp4_matrix row_of_ones(int blocks) {
    draft row = blank_draft(FP4_MXFP4, 1, 32 * blocks);
    memset(row.data, 0x22, 16 * (size_t)blocks);
    return row.matrix;
}

static fp4_tensor_scale hard_tensor_scale(fp4_random *random) {
    static const float plain[] = {1, 0.5F, 3, 1.5F, -1, 7, 2688, 0x1p-20F, 0x1p-149F, 0x1p127F};
    fp4_scaling scaling = (fp4_scaling)fp4_random_below(random, 3);
    if (fp4_random_below(random, 2))
        return (fp4_tensor_scale){scaling, plain[fp4_random_below(random, FP4_COUNT(plain))]};
    uint32_t bits = (uint32_t)fp4_random_next(random) & 0x807FFFFF;
    bits |= (uint32_t)(112 + fp4_random_below(random, 24)) << 23;
    return (fp4_tensor_scale){scaling, fp4_bits_float(bits)};
}

/* Few codes that are not zero give short sums, which are often ties or zero. */
static void thin_out(fp4_random *random, draft *operand) {
    for (int64_t i = 0; i < operand->matrix.rows * operand->matrix.cols / 2; i++)
        if (fp4_random_below(random, 4))
            operand->data[i] &= 0x88;
}

/* Repeats each row's first block as its last, under a large scale, and negated if `flip` is 0x88.
 */
static void plant_cancelling_blocks(draft *operand, uint8_t flip) {
    int64_t bytes = fp4_block_size(operand->matrix.format) / 2;
    int64_t blocks = operand->matrix.cols / 2 / bytes;
    for (int64_t row = 0; row < operand->matrix.rows; row++) {
        int64_t first = row * blocks, last = first + blocks - 1;
        for (int64_t i = 0; i < bytes; i++)
            operand->data[last * bytes + i] = operand->data[first * bytes + i] ^ flip;
        operand->scales[first] = operand->scales[last] =
            operand->matrix.format == FP4_MXFP4 ? 200 : 0x7E;
    }
}

fp4_product hard_product(fp4_random *random, int64_t m, int64_t n, int64_t blocks) {
    /* Near 1; wide; all; results near the least f32 and the largest; then the same for NVFP4. */
    static const struct {
        fp4_format format;
        int least, most;
    } ranges[] = {{FP4_MXFP4, 125, 127},   {FP4_MXFP4, 107, 147},  {FP4_MXFP4, 0, 255},
                  {FP4_MXFP4, 52, 60},     {FP4_MXFP4, 186, 188},  {FP4_MXFP4, 0, 1},
                  {FP4_NVFP4, 0x30, 0x38}, {FP4_NVFP4, 1, 126},    {FP4_NVFP4, 0, 255},
                  {FP4_NVFP4, 0, 8},       {FP4_NVFP4, 0x58, 0x62}};
    int kind = fp4_random_below(random, FP4_COUNT(ranges));
    int is_thin = fp4_random_below(random, 2), is_scaled = fp4_random_below(random, 2);
    int cancels = fp4_random_below(random, 3) == 0 && blocks > 1;
    fp4_product product = {.gated = fp4_random_below(random, 2)};
    product.out_type = (fp4_dtype)fp4_random_below(random, 3);
    fp4_matrix *operands[] = {&product.a, &product.b[0], &product.b[1]};
    for (int i = 0; i < 2 + product.gated; i++) {
        fp4_format format = ranges[kind].format;
        draft operand = random_draft(random, format, i ? n : m, blocks * fp4_block_size(format),
                                     ranges[kind].least, ranges[kind].most);
        if (is_thin)
            thin_out(random, &operand);
        if (cancels)
            plant_cancelling_blocks(&operand, i ? 0 : 0x88);
        if (is_scaled)
            operand.matrix.tensor_scale = hard_tensor_scale(random);
        *operands[i] = operand.matrix;
    }
    return product;
}

void *exact_outputs(const fp4_product *product) {
    void *c =
        scratch_memory(product->a.rows * product->b[0].rows * fp4_dtype_size(product->out_type));
    FP4_REQUIRE_OK(fp4_gemm(product, c, 0, &error));
    return c;
}
