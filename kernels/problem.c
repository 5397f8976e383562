#include "kernels/problem.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "kernels/descriptor.h"

const fp4_problem_info *fp4_problem_describe(fp4_problem problem) {
    const fp4_descriptor *found = fp4_descriptor_of(problem);
    return found ? &found->info : NULL;
}

fp4_status fp4_problem_find(const char *name, fp4_problem *problem, fp4_error *error) {
    char names[256] = "";
    for (const fp4_descriptor *const *each = fp4_descriptors; *each; each++) {
        if (strcmp(name, (*each)->info.name) == 0) {
            *problem = (*each)->id;
            return FP4_OK;
        }
        size_t used = strlen(names);
        const char *joint = each[1] ? ", " : " and ";
        (void)snprintf(names + used, sizeof names - used, "%s%s", used ? joint : "",
                       (*each)->info.name);
    }
    return fp4_fail(error, FP4_INVALID, "unknown problem '%s': the problems are %s", name, names);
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

fp4_status fp4_shape_validate(fp4_shape shape, int k_multiple, fp4_error *error) {
    FP4_TRY(validate_size('M', shape.m, 1, FP4_MAX_DIMENSION, error));
    FP4_TRY(validate_size('N', shape.n, 16, FP4_MAX_DIMENSION, error));
    FP4_TRY(validate_size('K', shape.k, k_multiple, FP4_MAX_DIMENSION, error));
    return validate_size('L', shape.l, 1, FP4_MAX_BATCHES, error);
}

fp4_status fp4_task_validate(const fp4_task *task, fp4_error *error) {
    const fp4_descriptor *problem = fp4_descriptor_of(task->problem);
    if (!problem)
        return fp4_fail(error, FP4_INVALID, "unknown problem %d", (int)task->problem);
    const fp4_problem_info *info = &problem->info;
    FP4_TRY(fp4_shape_validate(task->shape, problem->k_multiple, error));
    if (!problem->has_batches && task->shape.l != 1)
        return fp4_fail(error, FP4_INVALID, "%s has no batches, so L must be 1", info->name);
    if (task->out_type != FP4_BF16 && task->out_type != info->out_type)
        return fp4_fail(error, FP4_INVALID, "%s writes %s", info->name,
                        info->out_type == FP4_BF16 ? "bf16" : "f16 or bf16");
    return FP4_OK;
}
