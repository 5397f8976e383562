/* A variant is given every operand in both forms, and a state area. An application has fewer, so an
 * operator keeps `auto` to the steps that can do with them, or makes the rest in its workspace. */
#include "variants/operators.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reference/sizes.h"
#include "variants/auto.h"
#include "variants/registry.h"
#include "variants/tuning.h"

/* The mxfp4-mm steps that can read B plain, on a device whose others read it shuffled. */
static const char *const plain_readers[] = {
    "mxfp4-mm/hopper/01_plain",
    "mxfp4-mm/hopper/02_two_stage",
    "mxfp4-mm/hopper/03_shuffle_loads",
    "mxfp4-mm/hopper/09_int8",
};

/* How the names of the NVFP4 steps begin that never read A's blocked scales. */
static const char *const plain_a_readers[] = {
    "nvfp4-dual/cpu/",
    "nvfp4-dual/cdna4/",
    "nvfp4-gemm/cpu/",
    "nvfp4-gemm/cdna4/",
    "nvfp4-gemm/hopper/",
    "nvfp4-dual/hopper/06_tiles",
    "nvfp4-dual/hopper/07_multicast",
    "nvfp4-dual/hopper/08_stream_k",
    "nvfp4-dual/hopper/09_staggered",
    "nvfp4-dual/hopper/10_decode",
};

static int is_among(const fp4_variant *variant, const char *const *starts, int count) {
    for (int i = 0; i < count; i++)
        if (strncmp(variant->name, starts[i], strlen(starts[i])) == 0)
            return 1;
    return 0;
}

static fp4_status plan_auto(fp4_plan *plan, int has_plain_weights, fp4_error *error) {
    size_t count = 0;
    while (fp4_variants[count])
        count++;
    const fp4_variant **steps = calloc(count + 1, sizeof(const fp4_variant *));
    if (!steps)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the list of steps");
    for (size_t i = 0, kept = 0; i < count; i++)
        if (has_plain_weights ||
            !is_among(fp4_variants[i], plain_readers, FP4_COUNT(plain_readers)))
            steps[kept++] = fp4_variants[i];
    fp4_auto_sources sources = {steps, fp4_builtin_tunings, fp4_tuning_user_path()};
    fp4_config config = fp4_config_preset(plan->variant);
    fp4_status status = fp4_auto_plan_from(&sources, plan, &config, error);
    free(steps);
    return status;
}

static fp4_extent a_scale_extent(fp4_shape shape) {
    return (fp4_extent){shape.m, shape.k / fp4_block_size(FP4_NVFP4), shape.l};
}

fp4_status fp4_operator_create(fp4_device *device, const fp4_task *task, int has_plain_weights,
                               fp4_operator *op, fp4_error *error) {
    FP4_TRY(fp4_task_validate(task, error));
    char name[96];
    (void)snprintf(name, sizeof name, "%s/%s/auto", fp4_problem_describe(task->problem)->name,
                   device->runtime->target);
    *op =
        (fp4_operator){.plan = {.variant = fp4_variant_find(name), .device = device, .task = *task},
                       .has_plain_weights = has_plain_weights || task->problem != FP4_MXFP4_MM ||
                                            fp4_device_reads_plain(device)};
    if (!op->plan.variant)
        return fp4_fail(error, FP4_UNSUPPORTED, "there is no %s", name);
    FP4_TRY(plan_auto(&op->plan, op->has_plain_weights, error));

    int64_t blocked = 0;
    if (task->problem != FP4_MXFP4_MM &&
        !is_among(op->plan.variant, plain_a_readers, FP4_COUNT(plain_a_readers)))
        FP4_TRY(fp4_layout_bytes(FP4_BLOCKED, a_scale_extent(task->shape), &blocked, error));
    op->state_offset = fp4_round_up(op->plan.workspace_bytes, FP4_ALIGNMENT);
    int64_t end = op->state_offset + fp4_round_up(op->plan.state_bytes, FP4_ALIGNMENT);
    op->blocked_offset = blocked ? end : -1;
    op->workspace_bytes = end + blocked ? end + blocked + FP4_ALIGNMENT - 1 : 0;
    return FP4_OK;
}

static fp4_status check_buffers(const fp4_operator *op, const fp4_args *args, fp4_error *error) {
    const fp4_task *task = &op->plan.task;
    int mx = task->problem == FP4_MXFP4_MM, dual = task->problem == FP4_NVFP4_DUAL;
    int shuffled = mx && !fp4_device_reads_plain(op->plan.device);
    const struct {
        const char *name;
        const void *address;
        int is_needed;
    } buffers[] = {
        {"c", args->c, 1},
        {"a_bf16", args->a_bf16, mx},
        {"a.data", args->a.data, !mx},
        {"a.scales", args->a.scales, !mx},
        {"a.shuffled_scales", args->a.shuffled_scales, 0},
        {"b[0].data", args->b[0].data, op->has_plain_weights},
        {"b[0].scales", args->b[0].scales, op->has_plain_weights},
        {"b[0].shuffled_data", args->b[0].shuffled_data, shuffled},
        {"b[0].shuffled_scales", args->b[0].shuffled_scales, shuffled || !mx},
        {"b[1].data", args->b[1].data, dual},
        {"b[1].scales", args->b[1].scales, dual},
        {"b[1].shuffled_scales", args->b[1].shuffled_scales, dual},
    };
    uintptr_t alignment = (uintptr_t)fp4_device_alignment(op->plan.device);
    for (int i = 0; i < FP4_COUNT(buffers); i++) {
        if (!buffers[i].address && buffers[i].is_needed)
            return fp4_fail(error, FP4_INVALID, "%s is missing", buffers[i].name);
        if ((uintptr_t)buffers[i].address & (alignment - 1))
            return fp4_fail(error, FP4_INVALID, "%s is not aligned to %d bytes", buffers[i].name,
                            (int)alignment);
    }
    if (op->workspace_bytes && !args->workspace)
        return fp4_fail(error, FP4_INVALID, "the workspace is missing");
    if (args->factors && (mx || (uintptr_t)args->factors % sizeof(float)))
        return fp4_fail(error, FP4_INVALID, "factors are aligned floats, and only for NVFP4");
    return FP4_OK;
}

/* Plain scales are one of the strided views of the gpumode-6d index. */
static fp4_status block_a(const fp4_plan *plan, fp4_args *args, uint8_t *to, fp4_error *error) {
    fp4_extent extent = a_scale_extent(plan->task.shape);
    int64_t row = extent.cols;
    fp4_strided_scales from = {
        extent, args->a.scales, {row, 32 * row, 128 * row, 1, 4, extent.rows * row}};
    args->a.shuffled_scales = to;
    return fp4_device_block_scales(plan->device, &from, to, args->stream, error);
}

static fp4_status fill_workspace(const fp4_operator *op, fp4_args *args, fp4_error *error) {
    const fp4_plan *plan = &op->plan;
    uint8_t *start = (uint8_t *)args->workspace + -(uintptr_t)args->workspace % FP4_ALIGNMENT;
    args->workspace = start;
    if (plan->state_bytes) {
        fp4_device on_stream = *plan->device;
        on_stream.stream = args->stream;
        args->state = start + op->state_offset;
        FP4_TRY(on_stream.runtime->fill(&on_stream, args->state, 0, plan->state_bytes, error));
    }
    if (op->blocked_offset < 0 || args->a.shuffled_scales)
        return FP4_OK;
    return block_a(plan, args, start + op->blocked_offset, error);
}

fp4_status fp4_operator_run(const fp4_operator *op, const fp4_args *args, fp4_error *error) {
    FP4_TRY(check_buffers(op, args, error));
    fp4_args complete = *args;
    if (op->workspace_bytes)
        FP4_TRY(fill_workspace(op, &complete, error));
    return op->plan.variant->launch(&op->plan, &complete, error);
}
