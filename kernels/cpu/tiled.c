#include <stdio.h>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/operands.h"
#include "kernels/cpu/steps.h"
#include "reference/tiles.h"
#include "support/sizes.h"

enum { DETAIL_ISA };

static fp4_cpu_tiling tiling_of(const fp4_plan *plan) {
    fp4_shape shape = plan->task.shape;
    return fp4_cpu_tiling_plan(shape.m, shape.n, shape.k, plan->task.problem == FP4_NVFP4_DUAL,
                               (int)fp4_divide_up(plan->device->units, shape.l));
}

fp4_status fp4_cpu_plan_tiles(fp4_plan *plan, fp4_isa isa, fp4_error *error) {
    if (!fp4_simd_find(isa))
        return fp4_fail(error, FP4_UNSUPPORTED, "this CPU has no %s", fp4_isa_name(isa));
    fp4_cpu_tiling tiling = tiling_of(plan);
    plan->details[DETAIL_ISA] = isa;
    plan->tile_rows = tiling.rows;
    plan->tile_cols = tiling.cols;
    plan->workspace_bytes =
        fp4_cpu_quantized_a_bytes(&plan->task) + plan->device->units * tiling.scratch_bytes;
    (void)snprintf(plan->note, sizeof plan->note, "%s, %d threads", fp4_isa_name(isa),
                   plan->device->units);
    return FP4_OK;
}

typedef struct call {
    const fp4_simd *simd;
    fp4_cpu_tiling tiling;
    fp4_product product;
    char *scratch;
    void *c;
} call;

static void multiply_tile(const void *parameters, int64_t block, int worker) {
    const call *job = parameters;
    int64_t batch = block / job->tiling.count;
    fp4_product product = fp4_cpu_batch(&job->product, batch);
    fp4_gemm_tile(job->simd, &job->tiling, &product, block % job->tiling.count,
                  job->scratch + worker * job->tiling.scratch_bytes,
                  fp4_cpu_batch_output(&product, job->c, batch));
}

fp4_status fp4_cpu_launch_tiles(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    call job = {.simd = fp4_simd_find((fp4_isa)plan->details[DETAIL_ISA]),
                .tiling = tiling_of(plan),
                .scratch = (char *)args->workspace + fp4_cpu_quantized_a_bytes(&plan->task),
                .c = args->c};
    FP4_TRY(fp4_cpu_operands(plan, args, job.simd->quantize, args->workspace, &job.product, error));
    return fp4_cpu_launch(plan->device, multiply_tile, &job, plan->task.shape.l * job.tiling.count,
                          error);
}
