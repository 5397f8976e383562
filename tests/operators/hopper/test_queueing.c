/* The host's side of the Hopper operators, on a runtime that notes what they queue. It needs no
 * card, and runs no kernel. */
#include "tests/reference/support.h"

#include "experiments/suites/suite.h"
#include "kernels/cpu/quantizer.h"
#include "kernels/cuda/context.h"
#include "kernels/cuda/tensor_map.h"
#include "kernels/descriptor.h"
#include "variants/operators.h"

static char callers_stream;
static _Alignas(FP4_ALIGNMENT) uint8_t anywhere[FP4_ALIGNMENT];
static struct {
    int launches, overlapping_first, elsewhere, null_maps;
    int64_t zeroed;
} queued;

static fp4_status note_launch(fp4_device *device, const fp4_launch *launch, fp4_error *error) {
    (void)device, (void)error;
    queued.overlapping_first += queued.launches++ == 0 && launch->overlap;
    queued.elsewhere += launch->stream != &callers_stream;
    return FP4_OK;
}

static fp4_status note_fill(fp4_device *device, void *to, uint8_t byte, int64_t bytes,
                            fp4_error *error) {
    (void)to, (void)error;
    queued.zeroed += byte == 0 ? bytes : 0;
    queued.elsewhere += device->stream != &callers_stream;
    return FP4_OK;
}

static CUresult note_map(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *start,
                         const cuuint64_t *sizes, const cuuint64_t *strides, const cuuint32_t *box,
                         const cuuint32_t *steps, CUtensorMapInterleave interleave,
                         CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                         CUtensorMapFloatOOBfill fill) {
    (void)map, (void)type, (void)rank, (void)sizes, (void)strides, (void)box, (void)steps;
    (void)interleave, (void)swizzle, (void)promotion, (void)fill;
    queued.null_maps += !start;
    return CUDA_SUCCESS;
}

static const fp4_runtime noting = {.target = "hopper",
                                   .launch = note_launch,
                                   .fill = note_fill,
                                   .block_scales = fp4_cpu_block_scales};
static fp4_cuda_context context = {.encode_tensor_map = (void *)note_map};
static fp4_device h100 = {&noting,
                          &context,
                          .name = "NVIDIA H100 80GB HBM3",
                          .architecture = 90,
                          .units = 132,
                          .cache_bytes = 50 << 20,
                          .shared_bytes = 227 << 10};

static fp4_operator planned(fp4_device *device, fp4_problem problem, fp4_shape shape, int constant,
                            int has_plain_weights) {
    fp4_task task = {problem, shape, FP4_BF16, constant};
    fp4_operator op;
    FP4_REQUIRE_OK(fp4_operator_create(device, &task, has_plain_weights, &op, &error));
    return op;
}

/* Every buffer of the problem, but for plain weights that were not promised. */
static fp4_any_args arguments_for(const fp4_operator *op) {
    const fp4_descriptor *problem = fp4_descriptor_of(op->plan.task.problem);
    fp4_any_args all = {.args = {.workspace = anywhere, .stream = &callers_stream}};
    for (const fp4_buffer_spec *buffer = problem->buffers; buffer->name; buffer++)
        if (buffer->form != FP4_READS_PLAIN_B || op->has_plain_weights)
            fp4_args_set(&all.args, buffer->place, anywhere);
    return all;
}

Test(hopper_operators, queue_all_on_the_callers_stream_and_overlap_only_if_allowed) {
    fp4_suite *suite = scratch_memory(sizeof *suite);
    for (const fp4_builtin_suite *builtin = fp4_builtin_suites; builtin->name; builtin++)
        FP4_REQUIRE_OK(fp4_suite_add(suite, builtin->name, &error));
    for (const fp4_suite_item *item = suite->items; item < suite->items + suite->count; item++) {
        for (int both = 0; both < 2; both++) {
            fp4_operator op = planned(&h100, item->problem, item->shape, both, both);
            fp4_any_args all = arguments_for(&op);
            memset(&queued, 0, sizeof queued);
            FP4_REQUIRE_OK(fp4_operator_run(&op, &all.args, &error));
            cr_expect(queued.launches > 0 && !queued.elsewhere && !queued.null_maps, "%s",
                      op.plan.note);
            /* A kernel on packed weights can always start early, and then waits for them too. */
            if (!(op.plan.variant->reads & FP4_READS_PACKED_B))
                cr_expect_leq(queued.overlapping_first, both, "%s", op.plan.note);
            cr_expect_eq(queued.zeroed, op.plan.state_bytes, "%s", op.plan.note);
        }
    }
}

Test(hopper_operators, do_not_bet_on_the_int8_step) {
    fp4_shape large = {4096, 4096, 4096, 1};
    for (int has_plain_weights = 0; has_plain_weights < 2; has_plain_weights++)
        cr_expect_str_eq(
            planned(&h100, FP4_MXFP4_MM, large, 1, has_plain_weights).plan.variant->name,
            "mxfp4-mm/hopper/13_stream_k");
}

Test(hopper_operators, make_the_blocked_scales_of_a_for_a_step_that_reads_them) {
    fp4_device ampere = {&noting, .architecture = 80, .units = 108, .shared_bytes = 163 << 10};
    fp4_operator op = planned(&ampere, FP4_NVFP4_DUAL, (fp4_shape){130, 16, 192, 2}, 0, 0);
    cr_assert_geq(op.blocked_offset, 0);
    enum { PLAIN = 130 * 12, BLOCKED = 256 * 12 };
    static _Alignas(FP4_ALIGNMENT) uint8_t scales[2 * PLAIN], workspace[1 << 16];
    cr_assert_leq(op.workspace_bytes, sizeof workspace);
    for (int i = 0; i < 2 * PLAIN; i++)
        scales[i] = (uint8_t)(1 + i % 251);
    fp4_args args = arguments_for(&op).args;
    args.a = (fp4_operand){.data = anywhere, .scales = scales};
    args.workspace = workspace;
    FP4_REQUIRE_OK(fp4_operator_run(&op, &args, &error));
    for (int64_t batch = 0; batch < 2; batch++) {
        uint8_t expected[BLOCKED];
        FP4_REQUIRE_OK(fp4_layout_to(FP4_BLOCKED, (fp4_extent){130, 12, 1}, scales + batch * PLAIN,
                                     0, expected, &error));
        cr_expect_arr_eq(workspace + op.blocked_offset + batch * BLOCKED, expected, BLOCKED);
    }
}

Test(hopper_operators, refuse_a_buffer_that_is_not_aligned) {
    fp4_operator op = planned(&h100, FP4_MXFP4_MM, (fp4_shape){1, 16, 64, 1}, 0, 0);
    fp4_args args = arguments_for(&op).args;
    args.b[0].shuffled_scales += 16;
    FP4_REQUIRE_REFUSAL(fp4_operator_run(&op, &args, &error),
                        "b[0].shuffled_scales is not aligned");
}
