/* The definition of an order of summation. */
#include "reference/order.h"

#include <math.h>

#include "reference/float_mode.h"
#include "reference/subject.h"

enum { LONGEST_TILE = 512 };

typedef struct summing {
    const fp4_order *order;
    fp4_dense operands;
    int64_t k, tiles, row, col;
    int side;
    float part_factor;
} summing;

static void deinterleave(float *values, int64_t count) {
    float odd[LONGEST_TILE / 2];
    for (int64_t i = 0; i < count / 2; i++) {
        odd[i] = values[2 * i + 1];
        values[i] = values[2 * i];
    }
    memcpy(values + count / 2, odd, (size_t)count / 2 * sizeof *odd);
}

/* What lies past K is zeros, as under a kernel's mask. */
static float add_stretch(const summing *job, float sum, int64_t first, int64_t length) {
    const fp4_order *order = job->order;
    float values[2][LONGEST_TILE];
    int64_t count = fp4_min(length, job->k - first);
    for (int i = 0; i < 2; i++) {
        fp4_dense_values(job->operands, i ? 1 + job->side : 0, i ? job->col : job->row, first,
                         count, values[i]);
        memset(values[i] + count, 0, (size_t)(length - count) * sizeof(float));
        if (order->deinterleaves)
            deinterleave(values[i], length);
    }
    for (int64_t i = 0; order->core.group == 0 && i < length; i++)
        sum = fmaf(values[0][i], values[1][i], sum);
    const fp4_linear *linear = job->operands.linear;
    fp4_dtype type = linear && linear->a.type == FP4_F16 ? FP4_F16 : FP4_BF16;
    return order->core.group
               ? fp4_tensor_core_dot(&order->core, type, sum, values[0], values[1], length)
               : sum;
}

static int64_t first_tile(const fp4_order *order, int64_t tiles, int64_t part) {
    if (order->split == FP4_SPLIT_LAST_SHORT)
        return fp4_min(part * fp4_divide_up(tiles, order->parts), tiles);
    if (order->split == FP4_SPLIT_FIRST_LONG)
        return part * (tiles / order->parts) + fp4_min(part, tiles % order->parts);
    return order->split == FP4_SPLIT_EVENLY ? part * tiles / order->parts : part;
}

static float sum_part(const summing *job, int64_t part) {
    const fp4_order *order = job->order;
    int in_turn = order->split == FP4_SPLIT_IN_TURN;
    int64_t end = in_turn ? job->tiles : first_tile(order, job->tiles, part + 1);
    int64_t together = in_turn || order->deinterleaves ? 1 : LONGEST_TILE / order->tile;
    float sum = 0;
    for (int64_t tile = first_tile(order, job->tiles, part); tile < end;
         tile += in_turn ? order->parts : together)
        sum =
            add_stretch(job, sum, tile * order->tile, fp4_min(together, end - tile) * order->tile);
    return sum * job->part_factor;
}

/* A tree adds neighbours first: each 1 at the end of a part's number closes a pair. */
static float sum_parts(const summing *job) {
    const fp4_order *order = job->order;
    float pending[64] = {0};
    int depth = 0;
    for (int64_t i = 0; i < order->parts; i++) {
        float sum = sum_part(job, order->merge == FP4_MERGE_DESCENDING ? order->parts - 1 - i : i);
        for (int64_t pairs = order->merge == FP4_MERGE_TREE ? i : 1; pairs & 1 && depth > 0;
             pairs >>= 1)
            sum += pending[--depth];
        pending[depth++] = sum;
    }
    for (; depth > 1; depth--)
        pending[depth - 2] += pending[depth - 1];
    return pending[0];
}

float fp4_order_at(const fp4_order *order, fp4_dense operands, int64_t row, int64_t col) {
    FP4_DEFAULT_FLOAT_MODE;
    fp4_dense_shape shape = fp4_dense_shape_of(operands);
    float sums[2] = {0, 0}, bias = fp4_dense_bias(operands, col);
    for (int side = 0; side <= (shape.sides == 2); side++) {
        float factor = (float)fp4_dense_factor(operands, side, col),
              last = order->scales_parts ? 1 : factor;
        float sum =
            sum_parts(&(summing){order, operands, shape.k, fp4_divide_up(shape.k, order->tile), row,
                                 col, side, order->scales_parts ? factor : 1});
        sums[side] = order->rounds_before_bias ? sum * last + bias : fmaf(sum, last, bias);
    }
    return fp4_pinned(shape.sides == 2 ? sums[0] / (1 + (float)exp(-(double)sums[0])) * sums[1]
                                       : sums[0]);
}

typedef struct ordered {
    const fp4_order *order;
    fp4_dense operands;
} ordered;

static float replay_order(const void *context, const void *problem, int64_t row, int64_t col) {
    (void)problem;
    const ordered *kernel = context;
    return fp4_order_at(kernel->order, kernel->operands, row, col);
}

fp4_status fp4_order_judge(const fp4_order *order, fp4_dense operands, fp4_expected *expected,
                           const void *got, fp4_judgement *judgement, fp4_error *error) {
    fp4_subject_replay replay = {replay_order, &(ordered){order, operands}, 64, 64, 1};
    return fp4_subject_judge(expected, got, &replay, judgement, error);
}
