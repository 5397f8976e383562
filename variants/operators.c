/* A variant is given every operand in both forms, and a state area. An application has fewer, so an
 * operator keeps `auto` to the steps that can do with them, or makes the rest in its workspace. */
#include "variants/operators.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/descriptor.h"
#include "support/line.h"
#include "support/sizes.h"
#include "variants/auto.h"
#include "variants/devices.h"
#include "variants/registry.h"
#include "variants/tuning.h"

static const unsigned EVERY_FORM = ~0U;

static unsigned forms_read(const fp4_variant *step) {
    return step->reads ? step->reads : EVERY_FORM;
}

static fp4_status plan_auto(fp4_plan *plan, unsigned forms, fp4_error *error) {
    size_t count = 0;
    while (fp4_variants[count])
        count++;
    const fp4_variant **steps = calloc(count + 1, sizeof(const fp4_variant *));
    if (!steps)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the list of steps");
    for (size_t i = 0, kept = 0; i < count; i++)
        if (!(forms_read(fp4_variants[i]) & ~forms))
            steps[kept++] = fp4_variants[i];
    fp4_auto_sources sources = {steps, fp4_builtin_tunings, fp4_tuning_user_path()};
    fp4_config config = fp4_config_preset(plan->variant);
    fp4_status status = fp4_auto_plan_from(&sources, plan, &config, error);
    free(steps);
    return status;
}

/* The buffer of A's blocked scales if the plan reads it, or NULL. */
static const fp4_buffer_spec *blocked_a(const fp4_plan *plan) {
    const fp4_buffer_spec *buffer = fp4_descriptor_of(plan->task.problem)->buffers;
    while (buffer->name && !(buffer->form & forms_read(plan->variant) & FP4_READS_SHUFFLED_A))
        buffer++;
    return buffer->name ? buffer : NULL;
}

static const fp4_variant *find_auto(fp4_problem problem, const fp4_runtime *runtime) {
    const char *name = fp4_problem_describe(problem)->name;
    return runtime ? fp4_variant_find(fp4_linef("%s/%s/auto", name, runtime->target).text) : NULL;
}

/* Where the device's target has no ladder for the problem, it is planned as an older target's. */
static fp4_status plan_on(fp4_device *device, const fp4_instance *instance, unsigned forms,
                          fp4_plan *plan, fp4_error *error) {
    fp4_problem problem = instance->task.problem;
    fp4_device planned_as = *device;
    if (!find_auto(problem, device->runtime))
        planned_as.runtime = fp4_older_runtime(device);
    *plan = fp4_plan_blank(find_auto(problem, planned_as.runtime), &planned_as, instance);
    fp4_status status =
        plan->variant ? plan_auto(plan, forms, error)
                      : fp4_fail(error, FP4_UNSUPPORTED, "there is no %s/%s/auto",
                                 fp4_problem_describe(problem)->name, device->runtime->target);
    plan->device = device;
    return status;
}

/* A task of no rows is planned with one, so that it is refused for the same faults. */
fp4_status fp4_operator_create_for(fp4_device *device, const fp4_instance *instance,
                                   unsigned weight_forms, fp4_operator *op, fp4_error *error) {
    fp4_instance planned = *instance;
    planned.task.shape.m += planned.task.shape.m == 0;
    FP4_TRY(fp4_instance_validate(&planned, error));
    *op = (fp4_operator){.has_plain_weights = (weight_forms & FP4_READS_PLAIN_B) != 0,
                         .blocked_offset = -1};
    FP4_TRY(plan_on(device, &planned, weight_forms | FP4_READS_A | FP4_READS_SHUFFLED_A, &op->plan,
                    error));
    op->plan.task.shape.m = instance->task.shape.m;
    if (instance->task.shape.m == 0)
        return FP4_OK;

    const fp4_buffer_spec *made = blocked_a(&op->plan);
    int64_t blocked = made ? fp4_buffer_bytes(made, instance) : 0;
    op->state_offset = fp4_round_up(op->plan.workspace_bytes, FP4_ALIGNMENT);
    int64_t end = op->state_offset + fp4_round_up(op->plan.state_bytes, FP4_ALIGNMENT);
    op->blocked_offset = blocked ? end : -1;
    op->workspace_bytes = end + blocked ? end + blocked + FP4_ALIGNMENT - 1 : 0;
    return FP4_OK;
}

fp4_status fp4_operator_create(fp4_device *device, const fp4_task *task, int has_plain_weights,
                               fp4_operator *op, fp4_error *error) {
    fp4_task planned = *task;
    planned.shape.m += planned.shape.m == 0;
    FP4_TRY(fp4_task_validate(&planned, error));
    fp4_instance instance = fp4_instance_of(task);
    unsigned forms = EVERY_FORM;
    if (fp4_descriptor_of(task->problem)->plain_is_redundant && fp4_device_reads_plain(device))
        forms = FP4_READS_PLAIN_B;
    else if (fp4_descriptor_of(task->problem)->plain_is_redundant && !has_plain_weights)
        forms &= ~(unsigned)FP4_READS_PLAIN_B;
    return fp4_operator_create_for(device, &instance, forms, op, error);
}

static int alignment_of(const fp4_buffer_spec *buffer, unsigned needed, int usual) {
    if (buffer->alignment)
        return buffer->alignment;
    int is_plain_input = buffer->role != FP4_OUTPUT && !buffer->layout;
    return is_plain_input && needed & FP4_READS_PACKED_B && !(needed & FP4_READS_PLAIN_B)
               ? (int)fp4_min(usual, FP4_INPUT_ALIGNMENT)
               : usual;
}

static fp4_status check_buffers(const fp4_operator *op, const fp4_args *args, fp4_error *error) {
    const fp4_descriptor *problem = fp4_descriptor_of(op->plan.task.problem);
    unsigned needed = forms_read(op->plan.variant) & ~(unsigned)FP4_READS_SHUFFLED_A;
    int usual = fp4_device_alignment(op->plan.device), takes_factors = 0;
    for (const fp4_buffer_spec *buffer = problem->buffers; buffer->name; buffer++) {
        const void *address = fp4_args_get(args, buffer->place);
        int alignment = alignment_of(buffer, needed, usual);
        if (!address && !buffer->is_optional && !(buffer->form & ~needed))
            return fp4_fail(error, FP4_INVALID, "%s is missing", buffer->name);
        if ((uintptr_t)address & (uintptr_t)(alignment - 1))
            return fp4_fail(error, FP4_INVALID, "%s is not aligned to %d bytes", buffer->name,
                            alignment);
        takes_factors |= buffer->place == offsetof(fp4_args, factors);
    }
    if (op->workspace_bytes && !args->workspace)
        return fp4_fail(error, FP4_INVALID, "the workspace is missing");
    if (args->factors && !takes_factors)
        return fp4_fail(error, FP4_INVALID, "%s takes no `factors`", problem->info.name);
    return FP4_OK;
}

/* Plain scales are one of the strided views of the gpumode-6d index. */
static fp4_status block_a(const fp4_plan *plan, fp4_args *args, uint8_t *to, fp4_error *error) {
    fp4_instance instance = fp4_plan_instance(plan);
    fp4_extent extent = blocked_a(plan)->extent(&instance);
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
    if (op->plan.task.shape.m == 0)
        return FP4_OK;
    FP4_TRY(check_buffers(op, args, error));
    fp4_any_args complete;
    memcpy(&complete, args, fp4_args_bytes(op->plan.task.problem));
    if (op->workspace_bytes)
        FP4_TRY(fill_workspace(op, &complete.args, error));
    return op->plan.variant->launch(&op->plan, &complete.args, error);
}
