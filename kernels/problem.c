#include "kernels/problem.h"

#include <inttypes.h>
#include <string.h>

static const fp4_problem_info problems[FP4_PROBLEM_COUNT] = {
    [FP4_MXFP4_MM] = {"mxfp4-mm", FP4_MXFP4, FP4_BF16, 1},
    [FP4_NVFP4_DUAL] = {"nvfp4-dual", FP4_NVFP4, FP4_F16, 2},
    [FP4_NVFP4_GEMM] = {"nvfp4-gemm", FP4_NVFP4, FP4_F16, 1},
};

const fp4_problem_info *fp4_problem_describe(fp4_problem problem) {
    return (unsigned)problem < FP4_PROBLEM_COUNT ? &problems[problem] : NULL;
}

fp4_status fp4_problem_find(const char *name, fp4_problem *problem, fp4_error *error) {
    for (int i = 0; i < FP4_PROBLEM_COUNT; i++) {
        if (strcmp(name, problems[i].name) == 0) {
            *problem = (fp4_problem)i;
            return FP4_OK;
        }
    }
    return fp4_fail(error, FP4_INVALID, "unknown problem '%s': the problems are %s, %s and %s",
                    name, problems[0].name, problems[1].name, problems[2].name);
}

static fp4_status validate_size(char name, int64_t size, int multiple, int64_t most,
                                fp4_error *error) {
    if (size < 1 || size > most)
        return fp4_fail(error, FP4_INVALID, "%c is %" PRId64 ", but must be from 1 to %" PRId64,
                        name, size, most);
    if (size % multiple != 0)
        return fp4_fail(error, FP4_INVALID, "%c is %" PRId64 ", but must be a multiple of %d", name,
                        size, multiple);
    return FP4_OK;
}

fp4_status fp4_task_validate(const fp4_task *task, fp4_error *error) {
    const fp4_problem_info *info = fp4_problem_describe(task->problem);
    if (!info)
        return fp4_fail(error, FP4_INVALID, "unknown problem %d", (int)task->problem);
    FP4_TRY(validate_size('M', task->shape.m, 1, FP4_MAX_DIMENSION, error));
    FP4_TRY(validate_size('N', task->shape.n, 16, FP4_MAX_DIMENSION, error));
    FP4_TRY(validate_size('K', task->shape.k, 64, FP4_MAX_DIMENSION, error));
    FP4_TRY(validate_size('L', task->shape.l, 1, FP4_MAX_BATCHES, error));
    if (info->format == FP4_MXFP4 && task->shape.l != 1)
        return fp4_fail(error, FP4_INVALID, "%s has no batches, so L must be 1", info->name);
    if (task->out_type != FP4_BF16 && task->out_type != info->out_type)
        return fp4_fail(error, FP4_INVALID, "%s writes %s", info->name,
                        info->out_type == FP4_BF16 ? "bf16" : "f16 or bf16");
    return FP4_OK;
}
