#include "experiments/problems/parts/draw.h"

#include <stddef.h>

#include "reference/quantize.h"
#include "support/parallel.h"
#include "support/pool.h"

typedef struct drawing {
    fp4_row_drawer drawer;
    fp4_drawn_row first; /* row 0, with the operand's stream in `random` */
} drawing;

static void draw_rows(void *context, int64_t first, int64_t end, int worker) {
    const drawing *job = context;
    (void)worker;
    for (int64_t i = first; i < end; i++) {
        fp4_drawn_row row = job->first;
        row.index = i;
        row.random = fp4_random_branch(row.random, (uint64_t)i);
        row.values = row.values ? row.values + i * row.cols : NULL;
        row.data = row.data ? row.data + i * row.cols / 2 : NULL;
        row.scales = row.scales ? row.scales + i * fp4_row_block_count(&row) : NULL;
        job->drawer(&row);
    }
}

fp4_status fp4_quantize_operand(fp4_drawn_operand *operand, const uint16_t *values,
                                fp4_error *error) {
    fp4_recipe recipe = operand->format == FP4_MXFP4 ? FP4_MX_EVEN : FP4_NV_TORCHAO_GLOBAL;
    fp4_floats floats = {FP4_BF16, operand->rows, operand->cols, values};
    fp4_matrix result;
    FP4_TRY(fp4_quantize(recipe, &floats, NULL, operand->data, operand->scales, &result, 0, error));
    operand->tensor_scale = result.tensor_scale.scaling ? result.tensor_scale.value : 1;
    return FP4_OK;
}

fp4_status fp4_draw_operand(fp4_drawn_operand *operand, const fp4_distribution *from,
                            fp4_random random, fp4_error *error) {
    fp4_pool scratch = {0};
    uint16_t *values = operand->values;
    if (from->floats && !values) {
        values = fp4_pool_alloc(&scratch, operand->rows * operand->cols, sizeof *values, error);
        if (!values)
            return FP4_NO_MEMORY;
    }
    fp4_bell bell;
    if (from->scale > 0)
        fp4_bell_init(&bell, from->freedom, from->scale);
    drawing job = {from->floats ? from->floats : from->codes,
                   {.format = operand->format,
                    .rows = operand->rows,
                    .cols = operand->cols,
                    .random = fp4_random_branch(random, 0),
                    .shared = fp4_random_branch(random, 1),
                    .bell = &bell,
                    .values = values,
                    .data = operand->data,
                    .scales = operand->scales}};
    fp4_parallel_for(operand->rows, 1 + (1 << 18) / operand->cols, 0, draw_rows, &job);
    operand->tensor_scale = 1;
    fp4_status status = FP4_OK;
    if (from->floats && operand->data)
        status = fp4_quantize_operand(operand, values, error);
    fp4_pool_free(&scratch);
    return status;
}
