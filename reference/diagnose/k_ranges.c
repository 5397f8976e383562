/* Finding a range of K that was dropped or doubled. With running sums, trying one takes a
 * subtraction, so all can be tried. */
#include <stdlib.h>

#include "reference/diagnose/replay.h"
#include "reference/ranges.h"

enum { MOST_STEPS = 1024, MOST_LISTED = 64 };

typedef struct witness {
    double sums[2][MOST_STEPS + 1]; /* by product, of the first steps, times the factor */
    float got, exact, bias;
} witness;

/* `rows` has room for a row of A and one of B. */
static void take_sums(const fp4_scene *scene, int64_t index, int64_t step, float *rows,
                      witness *output) {
    int64_t col = index % scene->n;
    output->got = fp4_scene_got(scene, index);
    output->exact = fp4_load(scene->type, scene->exact, index);
    output->bias = fp4_dense_bias(scene->dense, col);
    fp4_dense_values(scene->dense, 0, index / scene->n, 0, scene->k, rows);
    for (int side = 0; side <= (scene->operands == 3); side++) {
        double factor = fp4_dense_factor(scene->dense, side, col), sum = 0;
        fp4_dense_values(scene->dense, 1 + side, col, 0, scene->k, rows + scene->k);
        for (int64_t k = 0; k < scene->k; k++) {
            sum += (double)rows[k] * rows[scene->k + k];
            output->sums[side][k / step + 1] = sum * factor;
        }
    }
}

/* `fault` counts in steps, and its operands are Bs. */
static int explains(const fp4_scene *scene, const witness *output, int64_t steps, fp4_fault fault) {
    double sums[2] = {0, 0};
    for (int side = 0; side <= (scene->operands == 3); side++) {
        const double *running = output->sums[side];
        sums[side] = running[steps];
        if (fault.operands & 2 << side)
            sums[side] += (fault.number - 1) * (running[fault.end] - running[fault.first]);
    }
    double value = scene->operands == 3 ? fp4_silu(sums[0]) * sums[1] : sums[0] + output->bias;
    return fp4_sides_with(output->got, fp4_round_and_move(scene->type, value, 0), output->exact);
}

static int explains_most(const fp4_scene *scene, const witness *outputs, int count, int64_t steps,
                         fp4_fault fault) {
    int misses = 0;
    for (int i = 0; i < count && misses <= count / 4; i++)
        misses += !explains(scene, &outputs[i], steps, fault);
    return misses <= count / 4;
}

fp4_status fp4_list_k_ranges(const fp4_scene *scene, const int64_t *indices, int count,
                             fp4_fault_visitor visit, void *context, fp4_error *error) {
    static const int gated_operands[] = {6, 2, 4};
    int64_t step = 16;
    while (step * MOST_STEPS < scene->k)
        step *= 2;
    int64_t steps = fp4_divide_up(scene->k, step);
    witness *outputs = calloc((size_t)count, sizeof *outputs);
    float *rows = calloc((size_t)scene->k, 2 * sizeof *rows);
    int has_memory = outputs && rows;
    for (int i = 0; has_memory && i < count; i++)
        take_sums(scene, indices[i], step, rows, &outputs[i]);
    free(rows);
    if (!has_memory) {
        free(outputs);
        return fp4_fail(error, FP4_NO_MEMORY, "no memory to search K");
    }
    int ways = scene->operands == 3 ? 2 * FP4_COUNT(gated_operands) : 2;
    int listed = 0;
    /* All of K is no range, but a factor; unless that is inside a gate. */
    for (int64_t length = 1; length < steps + (scene->operands == 3); length++) {
        for (int64_t at = 0; at < (steps - length + 1) * ways && listed < MOST_LISTED; at++) {
            fp4_fault fault = {
                FP4_K_RANGE, (int)(at % 2) * 2, .first = at / ways, .end = at / ways + length,
                .operands = scene->operands == 3 ? gated_operands[at % ways / 2] : 2};
            if (!explains_most(scene, outputs, count, steps, fault))
                continue;
            fault.first *= step;
            fault.end = fp4_min(fault.end * step, scene->k);
            visit(context, fault);
            listed++;
        }
    }
    free(outputs);
    return FP4_OK;
}
