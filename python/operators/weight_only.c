/* The operators that multiply bf16 activations by packed weights. */
#include <inttypes.h>
#include <math.h>

#include "kernels/descriptor.h"
#include "python/operators/run.h"
#include "reference/moe.h"

static void set_option(fp4_instance *instance, const char *name, int value) {
    instance->options[fp4_option_index(fp4_descriptor_of(instance->task.problem), name)] = value;
}

static fp4_status make_readable(fp4_call *call, fp4_view *view, fp4_error *error) {
    return fp4_view_make_dense(call, view,
                               call->device_type == fp4_torch.cpu ? 1 : FP4_INPUT_ALIGNMENT, error);
}

/* K follows from the size. */
static fp4_status take_packed(fp4_call *call, int index, const char *name, fp4_format format,
                              int64_t rows, const uint8_t **packed, int64_t *k, fp4_error *error) {
    fp4_view view;
    FP4_TRY(fp4_view_argument(call, index, name, fp4_torch.uint8, &view, error));
    int64_t bytes = fp4_sizes_count(&view.sizes), block = fp4_block_size(format);
    *k = 0;
    if (rows > 0 && rows % FP4_STRIP_ROWS == 0 && rows <= bytes) {
        int64_t fixed = fp4_packed_bytes(format, rows, 0);
        *k = (bytes - fixed) / (fp4_packed_bytes(format, rows, block) - fixed) * block;
    }
    if (*k == 0 || fp4_packed_bytes(format, rows, *k) != bytes)
        return fp4_fail(error, FP4_INVALID,
                        "%s has %" PRId64 " bytes, which are not %" PRId64 " packed rows of %s",
                        name, bytes, rows, fp4_format_name(format));
    return fp4_weights_in_place(call, &view, "pack", packed, error);
}

/* Optional factors or a bias. One that has just been copied is not constant. */
static fp4_status take_extra(fp4_call *call, int index, const char *name, int32_t dtype,
                             fp4_sizes sizes, fp4_task *task, const void **data, fp4_error *error) {
    fp4_view view;
    if (!call->arguments[index].handle)
        return FP4_OK;
    FP4_TRY(fp4_view_argument(call, index, name, dtype, &view, error));
    FP4_TRY(fp4_view_expect(&view, &sizes, error));
    const void *given = view.data;
    FP4_TRY(make_readable(call, &view, error));
    task->constant_weights &= view.data == given;
    *data = view.data;
    return FP4_OK;
}

/* Takes x [..., K], and makes the result [..., `width`]. */
static fp4_status take_activations(fp4_call *call, int64_t width, fp4_task *task, fp4_view *x,
                                   fp4_args *args, fp4_error *error) {
    fp4_view result;
    FP4_TRY(fp4_view_argument(call, 0, "x", fp4_torch.bf16, x, error));
    fp4_sizes wanted = fp4_sizes_with_last(x->sizes, task->shape.k);
    FP4_TRY(fp4_view_expect(x, &wanted, error));
    FP4_TRY(make_readable(call, x, error));
    FP4_TRY(fp4_view_new_result(call, fp4_sizes_with_last(x->sizes, width), fp4_torch.bf16, &result,
                                error));
    task->shape.m = fp4_sizes_rows(&x->sizes);
    args->a_bf16 = x->data;
    args->c = result.data;
    return FP4_OK;
}

static fp4_status linear(fp4_call *call, fp4_error *error) {
    enum { X, PACKED, IS_NVFP4, N, FACTORS, DIVIDES, BIAS, INVARIANT, CONSTANT };
    const fp4_boxed *given = call->arguments;
    int64_t n = given[N].integer;
    fp4_instance instance = {.task = {given[IS_NVFP4].flag ? FP4_NVFP4_W4A16 : FP4_MXFP4_W4A16,
                                      {.n = n, .l = 1},
                                      FP4_BF16,
                                      given[CONSTANT].flag}};
    set_option(&instance, "invariant", given[INVARIANT].flag);
    fp4_task *task = &instance.task;
    fp4_linear_args args = {.factors_divide = given[DIVIDES].flag};
    const void *factors = NULL, *bias = NULL;
    fp4_view x;
    FP4_TRY(take_packed(call, PACKED, "the weights' data",
                        given[IS_NVFP4].flag ? FP4_NVFP4 : FP4_MXFP4, n, &args.packed,
                        &task->shape.k, error));
    FP4_TRY(take_extra(call, FACTORS, "factors", fp4_torch.f32,
                       (fp4_sizes){1, {n / FP4_STRIP_ROWS}}, task, &factors, error));
    FP4_TRY(
        take_extra(call, BIAS, "bias", fp4_torch.bf16, (fp4_sizes){1, {n}}, task, &bias, error));
    FP4_TRY(take_activations(call, n, task, &x, &args.base, error));
    args.base.factors = factors;
    args.bias = bias;
    return fp4_call_run(call, &instance, FP4_READS_PACKED_B, &args.base, error);
}

FP4_TORCH_OPERATOR(linear, "TTvv?v?vv",
                   "(Tensor x, Tensor packed, bool is_nvfp4, int n, Tensor? factors, bool divides, "
                   "Tensor? bias, bool invariant, bool constant_weights) -> Tensor");

enum { IDS = 1, ROUTING_WEIGHTS, GATE_UP, DOWN = GATE_UP + 3, MOE_FLAGS = DOWN + 3 };

/* Its arguments are the packed bytes, the factors and the bias. `sides` is 2 with a gate. */
static fp4_status take_stack(fp4_call *call, int index, int64_t rows, int sides, fp4_task *task,
                             fp4_expert_stack *stack, int64_t *k, fp4_error *error) {
    static const char *const names[][3] = {{"gate_up", "gate_up's factors", "gate_up_bias"},
                                           {"down", "down's factors", "down_bias"}};
    const char *const *name = names[index == DOWN];
    int64_t experts = task->shape.l;
    const void *factors = NULL, *bias = NULL;
    FP4_TRY(take_packed(call, index, name[0], fp4_problem_describe(task->problem)->format,
                        experts * rows, &stack->packed, k, error));
    FP4_TRY(take_extra(call, index + 1, name[1], fp4_torch.f32, (fp4_sizes){sides, {experts, 2}},
                       task, &factors, error));
    FP4_TRY(take_extra(call, index + 2, name[2], fp4_torch.bf16, (fp4_sizes){2, {experts, rows}},
                       task, &bias, error));
    stack->factors = factors;
    stack->bias = bias;
    return FP4_OK;
}

static fp4_status take_routing(fp4_call *call, const fp4_view *x, fp4_instance *instance,
                               fp4_moe_args *args, fp4_error *error) {
    fp4_view ids, weights;
    FP4_TRY(fp4_view_argument(call, IDS, "ids", FP4_ANY_DTYPE, &ids, error));
    FP4_TRY(fp4_view_argument(call, ROUTING_WEIGHTS, "routing_weights", FP4_ANY_DTYPE, &weights,
                              error));
    args->ids_are_int64 = ids.dtype == fp4_torch.i64;
    args->routing_weights_are_bf16 = weights.dtype == fp4_torch.bf16;
    if (!args->ids_are_int64 && ids.dtype != fp4_torch.i32)
        return fp4_fail(error, FP4_INVALID, "ids must be int32 or int64");
    if (!args->routing_weights_are_bf16 && weights.dtype != fp4_torch.f32)
        return fp4_fail(error, FP4_INVALID, "routing_weights must be float32 or bfloat16");
    int64_t top = fp4_sizes_last(&ids.sizes);
    fp4_sizes wanted = fp4_sizes_with_last(x->sizes, top);
    FP4_TRY(fp4_view_expect(&ids, &wanted, error));
    FP4_TRY(fp4_view_expect(&weights, &wanted, error));
    if (top < 1 || top > FP4_MAX_TOP)
        return fp4_fail(error, FP4_INVALID, "a token has %" PRId64 " experts, but may have 1 to %d",
                        top, FP4_MAX_TOP);
    set_option(instance, "top", (int)top);
    FP4_TRY(fp4_view_make_dense(call, &ids, args->ids_are_int64 ? 8 : 4, error));
    FP4_TRY(fp4_view_make_dense(call, &weights, args->routing_weights_are_bf16 ? 2 : 4, error));
    args->ids = ids.data;
    args->routing_weights = weights.data;
    return FP4_OK;
}

static fp4_status moe(fp4_call *call, fp4_error *error) {
    enum {
        IS_NVFP4 = MOE_FLAGS,
        EXPERTS,
        WIDTH,
        DIVIDES,
        ACTIVATION,
        LIMIT,
        INTERLEAVED,
        INVARIANT,
        CONSTANT
    };
    const fp4_boxed *given = call->arguments;
    fp4_instance instance = {.task = {given[IS_NVFP4].flag ? FP4_NVFP4_MOE : FP4_MXFP4_MOE,
                                      {1, given[WIDTH].integer, 32, given[EXPERTS].integer},
                                      FP4_BF16,
                                      given[CONSTANT].flag}};
    fp4_task *task = &instance.task;
    fp4_shape *shape = &task->shape;
    FP4_TRY(fp4_shape_validate(*shape, 32, error)); /* before E and I are multiplied */
    int64_t activation = given[ACTIVATION].integer, width = 0;
    if (activation < FP4_SILU || activation > FP4_RELU2)
        return fp4_fail(error, FP4_INVALID, "unknown activation %" PRId64, activation);
    int sides = activation == FP4_RELU2 ? 1 : 2;
    fp4_moe_args args = {.factors_divide = given[DIVIDES].flag,
                         .interleaved = given[INTERLEAVED].flag,
                         .limit = (float)given[LIMIT].real};
    if (!(args.limit > 0) || (sides == 1 && isfinite(args.limit)))
        return fp4_fail(error, FP4_INVALID, "the limit is %g, but %s", given[LIMIT].real,
                        sides == 1 ? "relu2 has none" : "must be positive");
    FP4_TRY(
        take_stack(call, GATE_UP, sides * shape->n, sides, task, &args.first, &shape->k, error));
    FP4_TRY(take_stack(call, DOWN, shape->k, 1, task, &args.second, &width, error));
    if (width != shape->n)
        return fp4_fail(error, FP4_INVALID, "I is %" PRId64 " in gate_up, but %" PRId64 " in down",
                        shape->n, width);
    fp4_view x;
    FP4_TRY(take_activations(call, shape->k, task, &x, &args.base, error));
    FP4_TRY(take_routing(call, &x, &instance, &args, error));
    set_option(&instance, "activation", (int)activation);
    set_option(&instance, "invariant", given[INVARIANT].flag);
    return fp4_call_run(call, &instance, FP4_READS_PACKED_B, &args.base, error);
}

FP4_TORCH_OPERATOR(
    moe, "TTTT??T??vvvvvvvvv",
    "(Tensor x, Tensor ids, Tensor routing_weights, Tensor gate_up, "
    "Tensor? gate_up_factors, Tensor? gate_up_bias, Tensor down, "
    "Tensor? down_factors, Tensor? down_bias, bool is_nvfp4, int experts, int width, "
    "bool divides, int activation, float limit, bool interleaved, bool invariant, "
    "bool constant_weights) -> Tensor");
