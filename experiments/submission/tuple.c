#include "experiments/submission/tuple.h"

#include "reference/sizes.h"

static const char CODES[] = "float4_e2m1fn_x2";

/* [rows, cols] in C order. */
static fp4_view matrix(const void *start, const char *type, int size, int64_t rows, int64_t cols) {
    return (fp4_view){start, type, rows * cols * size, 2, {rows, cols}, {cols, 1}};
}

/* [rows, cols, L], with L the slowest in memory. */
static fp4_view stack(fp4_view one, int64_t batches) {
    one.rank = 3;
    one.sizes[2] = batches;
    one.strides[2] = one.sizes[0] * one.sizes[1];
    one.bytes *= batches;
    return one;
}

/* The gpumode-6d view of L `blocked` buffers. */
static fp4_view tiles(const void *start, int64_t rows, int64_t cols, int64_t batches) {
    int64_t down = fp4_divide_up(rows, 128), across = fp4_divide_up(cols, 4);
    return (fp4_view){start,
                      "float8_e4m3fn",
                      512 * down * across * batches,
                      6,
                      {32, 4, down, 4, across, batches},
                      {16, 4, 512 * across, 1, 512, 512 * down * across}};
}

static fp4_tuple mxfp4_tuple(fp4_shape shape, const fp4_args *args) {
    const fp4_operand *b = args->b;
    return (fp4_tuple){5,
                       {matrix(args->a_bf16, "bfloat16", 2, shape.m, shape.k),
                        matrix(args->prepared, "bfloat16", 2, shape.n, shape.k),
                        matrix(b->data, CODES, 1, shape.n, shape.k / 2),
                        matrix(b->shuffled_data, CODES, 1, shape.n, shape.k / 2),
                        matrix(b->shuffled_scales, "float8_e8m0fnu", 1,
                               256 * fp4_divide_up(shape.n, 256), 8 * fp4_divide_up(shape.k, 256))},
                       matrix(args->c, "bfloat16", 2, shape.m, shape.n)};
}

/* Each operand's codes, then each one's plain scales, then each one's tiled scales, then C. */
static fp4_tuple nvfp4_tuple(fp4_shape shape, const fp4_args *args, int operands) {
    fp4_tuple tuple = {.count = 3 * operands + 1,
                       .output = stack(matrix(args->c, "float16", 2, shape.m, shape.n), shape.l)};
    for (int i = 0; i < operands; i++) {
        const fp4_operand *operand = i ? &args->b[i - 1] : &args->a;
        int64_t rows = i ? shape.n : shape.m;
        tuple.items[i] = stack(matrix(operand->data, CODES, 1, rows, shape.k / 2), shape.l);
        tuple.items[operands + i] =
            stack(matrix(operand->scales, "float8_e4m3fn", 1, rows, shape.k / 16), shape.l);
        tuple.items[2 * operands + i] =
            tiles(operand->shuffled_scales, rows, shape.k / 16, shape.l);
    }
    tuple.items[tuple.count - 1] = tuple.output;
    return tuple;
}

fp4_tuple fp4_tuple_of(const fp4_task *task, const fp4_args *args) {
    if (task->problem == FP4_MXFP4_MM)
        return mxfp4_tuple(task->shape, args);
    return nvfp4_tuple(task->shape, args, 1 + fp4_problem_describe(task->problem)->products);
}
