#include "kernels/cpu/linear_plain.h"

#include <stdio.h>

#include "kernels/cpu/cpu.h"
#include "kernels/linear.h"

enum { RUN = 16 }; /* outputs of one block; N is a multiple of it */

typedef struct call {
    fp4_linear linear;
    void *c;
} call;

static void define_outputs(const void *parameters, int64_t block, int worker) {
    (void)worker;
    const call *job = parameters;
    int64_t n = job->linear.b.rows;
    for (int64_t i = block * RUN; i < (block + 1) * RUN; i++)
        fp4_store(job->linear.out_type, job->c, i, fp4_linear_at(&job->linear, i / n, i % n));
}

fp4_status fp4_cpu_launch_linear_plain(const fp4_plan *plan, const fp4_args *args,
                                       fp4_error *error) {
    call job = {fp4_linear_operands(&plan->task, (const fp4_linear_args *)args), args->c};
    FP4_TRY(fp4_linear_validate(&job.linear, error));
    return fp4_cpu_launch(plan->device, define_outputs, &job,
                          plan->task.shape.m * plan->task.shape.n / RUN, error);
}

fp4_status fp4_cpu_plan_linear_patches(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    (void)config, (void)error;
    (void)snprintf(plan->note, sizeof plan->note, "%s, %d threads", fp4_isa_name(fp4_isa_best()),
                   plan->device->units);
    return FP4_OK;
}

fp4_status fp4_cpu_launch_linear_patches(const fp4_plan *plan, const fp4_args *args,
                                         fp4_error *error) {
    fp4_linear linear = fp4_linear_operands(&plan->task, (const fp4_linear_args *)args);
    return fp4_linear_gemm(&linear, args->c, plan->device->units, error);
}
