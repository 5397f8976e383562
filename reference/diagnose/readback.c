#include "reference/diagnose/readback.h"

#include <math.h>
#include <string.h>

#include "support/sizes.h"

enum { LEAST_COLUMNS = 32, CODE_OF_ONE = 2 };

/* The first few, which show an interleaving, and the rest spread by steps of the golden ratio. */
static void choose_columns(fp4_readback *readback) {
    int64_t k = readback->shape.k;
    for (int64_t i = 0; i < readback->count; i++)
        readback->ks[i] = i < 12 || readback->count == k
                              ? i
                              : (int64_t)(fmod((double)i * 0.6180339887498949, 1) * (double)k);
}

static fp4_status make_operands(fp4_readback *readback, fp4_dense like, fp4_pool *pool,
                                fp4_error *error) {
    fp4_dense_shape shape = readback->shape;
    int64_t blocks = shape.m * shape.k / fp4_block_size(shape.format);
    uint8_t *a_scales = fp4_pool_alloc(pool, blocks, 1, error);
    float *zeros = fp4_pool_alloc(pool, shape.n, sizeof(float), error),
          *ones = fp4_pool_alloc(pool, like.linear ? like.linear->bands.count : 0, sizeof(float),
                                 error);
    if (!a_scales || !zeros || !ones)
        return FP4_NO_MEMORY;
    if (!like.linear) {
        fp4_product *product = &readback->product;
        *product = *like.product;
        product->b[0] = readback->b;
        product->a.data = readback->a;
        product->a.scales = memset(a_scales, fp4_unit_scale(shape.format), (size_t)blocks);
        product->a.tensor_scale.value = 1;
        return FP4_OK;
    }
    fp4_linear *linear = &readback->linear;
    *linear = *like.linear;
    for (int64_t i = 0; i < linear->bands.count; i++)
        ones[i] = 1;
    linear->b = readback->b;
    linear->a.values = readback->a;
    linear->a_scale.value = 1;
    linear->bands.values = ones;
    linear->bias.values = linear->bias.values ? zeros : NULL;
    return FP4_OK;
}

fp4_status fp4_readback_open(fp4_readback *readback, fp4_dense like, fp4_dense_kernel kernel,
                             fp4_pool *pool, fp4_error *error) {
    fp4_dense_shape shape = fp4_dense_shape_of(like);
    int64_t count = fp4_min(fp4_max(shape.m, LEAST_COLUMNS), shape.k);
    *readback = (fp4_readback){
        .shape = shape,
        .kernel = kernel,
        .b = like.product ? like.product->b[0] : like.linear->b,
        .data = fp4_pool_alloc(pool, shape.n * shape.k / 2, 1, error),
        .scales = fp4_pool_alloc(pool, shape.n * shape.k / fp4_block_size(shape.format), 1, error),
        .ks = fp4_pool_alloc(pool, count, sizeof(int64_t), error),
        .count = count,
        .seen = fp4_pool_alloc(pool, count * shape.n, sizeof(float), error),
        .is_linear = like.linear != NULL,
        .a = fp4_pool_alloc(pool, shape.m * shape.k, sizeof(float), error),
        .c = fp4_pool_alloc(pool, shape.m * shape.n, sizeof(float), error)};
    if (!readback->data || !readback->scales || !readback->ks || !readback->seen || !readback->a ||
        !readback->c)
        return FP4_NO_MEMORY;
    readback->b.data = readback->data;
    readback->b.scales = readback->scales;
    readback->b.tensor_scale.value = 1;
    choose_columns(readback);
    return make_operands(readback, like, pool, error);
}

void fp4_readback_fill(const fp4_readback *readback, int code, int scale) {
    int64_t elements = readback->shape.n * readback->shape.k;
    memset(readback->data, code * 0x11, (size_t)elements / 2);
    memset(readback->scales, scale, (size_t)(elements / fp4_block_size(readback->shape.format)));
}

static void set_rows(const fp4_readback *readback, int64_t first, int64_t rows, int is_hot) {
    for (int64_t row = 0; row < rows; row++) {
        int64_t at = row * readback->shape.k + readback->ks[first + row];
        if (readback->is_linear)
            fp4_store(readback->linear.a.type, readback->a, at, (float)is_hot);
        else
            ((uint8_t *)readback->a)[at / 2] = (uint8_t)(is_hot * CODE_OF_ONE << at % 2 * 4);
    }
}

fp4_status fp4_read_back(fp4_readback *readback, int64_t first, int64_t end, fp4_error *error) {
    fp4_dense_shape shape = readback->shape;
    fp4_dense operands = {readback->is_linear ? NULL : &readback->product,
                          readback->is_linear ? &readback->linear : NULL};
    for (; first < end; first += shape.m) {
        int64_t rows = fp4_min(shape.m, end - first);
        set_rows(readback, first, rows, 1);
        readback->calls++;
        FP4_TRY(readback->kernel.run(readback->kernel.context, operands, readback->c, error));
        set_rows(readback, first, rows, 0);
        for (int64_t i = 0; i < rows * shape.n; i++)
            readback->seen[first * shape.n + i] = fp4_load(shape.out_type, readback->c, i);
    }
    return FP4_OK;
}
