/* Each thread has a tile in the workspace, and after it room for one strip in the plain layout. */
#include "kernels/cpu/packed_steps.h"

#include <stdio.h>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/panels.h"
#include "kernels/linear.h"
#include "reference/rounding.h"
#include "reference/tiles.h"
#include "support/sizes.h"

enum { DETAIL_ISA };

fp4_status fp4_cpu_choose_isa(fp4_plan *plan, fp4_config *config, fp4_isa *isa, fp4_error *error) {
    int *bits = &config->values[0];
    *isa = *bits == FP4_BY_SHAPE ? fp4_isa_best() : (fp4_isa)(*bits / 256);
    *bits = 128 << *isa;
    if (!fp4_simd_find(*isa))
        return fp4_fail(error, FP4_UNSUPPORTED, "this CPU has no %s", fp4_isa_name(*isa));
    (void)snprintf(plan->note, sizeof plan->note, "%d threads", plan->device->units);
    return FP4_OK;
}

fp4_status fp4_cpu_plan_linear_packed(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    fp4_isa isa = FP4_PORTABLE;
    FP4_TRY(fp4_cpu_choose_isa(plan, config, &isa, error));
    fp4_shape shape = plan->task.shape;
    int64_t down = fp4_divide_up(shape.m, FP4_PANEL_TILE_ROWS);
    int64_t across =
        fp4_divide_up(4L * plan->device->units, down); /* so that threads end together */
    plan->details[DETAIL_ISA] = isa;
    plan->tile_rows = fp4_divide_up(shape.m, down);
    plan->tile_cols = fp4_panel_tile_cols(shape.n, across);
    plan->workspace_bytes = plan->device->units * fp4_panel_scratch_bytes(shape.k);
    return FP4_OK;
}

typedef struct call {
    const fp4_plan *plan;
    const fp4_linear_args *args;
    fp4_linear linear;
    fp4_isa isa;
} call;

/* The product with the strip that starts at column `col` alone. */
static fp4_linear unpack_strip(const call *job, fp4_panel_tile *tile, int64_t col) {
    fp4_linear strip = {.a = job->linear.a,
                        .b = fp4_unpack_strip(tile, col, 0, 1),
                        .out_type = job->linear.out_type};
    strip.b.tensor_scale = fp4_linear_scale(&job->linear, col);
    if (job->args->bias)
        strip.bias = (fp4_floats){FP4_BF16, 1, FP4_STRIP_ROWS, job->args->bias + col};
    return strip;
}

/* The proven errors settle nearly every rounding, and the definition does the rest. */
static void round_strip(const call *job, fp4_panel_tile *tile, int64_t first_row, int64_t at) {
    const fp4_linear *linear = &job->linear;
    const fp4_simd *simd = fp4_simd_find(job->isa);
    int64_t col = tile->first_col + at;
    fp4_tensor_scale scale = fp4_linear_scale(linear, col);
    fp4_strip_epilogue epilogue =
        fp4_strip_epilogue_of(tile, at, (fp4_tensor_scale[]){scale, scale});
    for (int i = 0; i < FP4_STRIP_ROWS; i++)
        epilogue.biases[i] = fp4_linear_bias(linear, col + i);
    fp4_linear strip = {0};
    for (int64_t row = first_row; row < first_row + tile->rows; row++) {
        double values[FP4_STRIP_ROWS], errors[FP4_STRIP_ROWS];
        uint32_t bits[FP4_STRIP_ROWS];
        fp4_strip_estimate(&epilogue, row - first_row, values, errors);
        int is_open = simd->settle(linear->out_type, values, errors, FP4_STRIP_ROWS, bits);
        if (is_open && !strip.b.data)
            strip = unpack_strip(job, tile, col);
        for (int i = 0; is_open && i < FP4_STRIP_ROWS; i++)
            if (bits[i] == FP4_UNSETTLED)
                bits[i] =
                    fp4_encode(fp4_dtype_encoding(linear->out_type), fp4_linear_at(&strip, row, i));
        fp4_store_row(linear->out_type, bits, FP4_STRIP_ROWS, job->args->base.c,
                      row * linear->b.rows + col);
    }
}

static void multiply_tile(const void *parameters, int64_t block, int worker) {
    const call *job = parameters;
    const fp4_plan *plan = job->plan;
    fp4_shape shape = plan->task.shape;
    int64_t down = fp4_divide_up(shape.m, plan->tile_rows);
    int64_t first_row = block % down * plan->tile_rows;
    fp4_panel_tile *tile =
        (void *)((char *)job->args->base.workspace + worker * fp4_panel_scratch_bytes(shape.k));
    tile->b = (fp4_packed_matrix){job->linear.b.format, shape.n, shape.k, job->args->packed};
    tile->rows = fp4_min(plan->tile_rows, shape.m - first_row);
    tile->first_col = block / down * plan->tile_cols;
    tile->cols = fp4_min(plan->tile_cols, shape.n - tile->first_col);
    for (int64_t row = 0; row < tile->rows; row++)
        tile->a[row] = job->args->base.a_bf16 + (first_row + row) * shape.k;
    fp4_panel_tile_sum(job->isa, tile);
    for (int64_t at = 0; at < tile->cols; at += FP4_STRIP_ROWS)
        round_strip(job, tile, first_row, at);
}

fp4_status fp4_cpu_launch_linear_packed(const fp4_plan *plan, const fp4_args *args,
                                        fp4_error *error) {
    const fp4_linear_args *own = (const fp4_linear_args *)args;
    fp4_shape shape = plan->task.shape;
    call job = {plan, own, fp4_linear_operands(&plan->task, own),
                (fp4_isa)plan->details[DETAIL_ISA]};
    job.linear.b.data = job.linear.b.scales = own->packed; /* never read: it checks the rest */
    FP4_TRY(fp4_linear_validate(&job.linear, error));
    return fp4_cpu_launch(
        plan->device, multiply_tile, &job,
        fp4_divide_up(shape.m, plan->tile_rows) * fp4_divide_up(shape.n, plan->tile_cols), error);
}
