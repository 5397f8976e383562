/* The C operator of a mixture-of-experts layer, on the CPU. */
#include "tests/moe/planted.h"

#include "kernels/moe_operands.h"
#include "variants/operators.h"
#include "variants/registry.h"

static fp4_device cpu;

static void open_cpu(void) {
    FP4_REQUIRE_OK(fp4_device_open(FP4_HOST_CPU, &cpu, &error));
}

static void close_cpu(void) {
    fp4_device_close(&cpu);
}

TestSuite(moe_operator, .init = open_cpu, .fini = close_cpu);

static const uint8_t *packed(const fp4_matrix *stack, int64_t interleaved_run) {
    uint8_t *bytes = scratch_memory(fp4_packed_bytes(stack->format, stack->rows, stack->cols));
    FP4_REQUIRE_OK(fp4_weights_pack(&cpu, stack, (fp4_row_order){interleaved_run}, 0, stack->rows,
                                    bytes, NULL, &error));
    return bytes;
}

/* The generated arguments, with packed weights in place of the plain ones. */
static fp4_moe_args arguments_of(const fp4_inputs *inputs, const fp4_moe *moe) {
    fp4_moe_args args;
    memcpy(&args, &inputs->host, sizeof args);
    int has_halves = moe->activation != FP4_RELU2 && !moe->interleaved;
    args.first.packed = packed(&moe->gate_up.matrix, has_halves ? 2 * moe->down.matrix.cols : 0);
    args.second.packed = packed(&moe->down.matrix, 0);
    args.base.b[0] = args.base.b[1] = (fp4_operand){0};
    args.base.c = scratch_memory(2 * moe->x.rows * moe->x.cols);
    return args;
}

static void expect_layer(const fp4_operator *op, fp4_moe_args *args, const fp4_moe *moe,
                         int trial) {
    int64_t count = moe->x.rows * moe->x.cols;
    void *y = scratch_memory(2 * count);
    FP4_REQUIRE_OK(fp4_moe_layer(moe, y, NULL, 1, &error));
    args->base.workspace = memset(scratch_memory(op->workspace_bytes), 0xFF, op->workspace_bytes);
    FP4_REQUIRE_OK(fp4_operator_run(op, &args->base, &error));
    for (int64_t i = 0; i < count; i++)
        FP4_REQUIRE(identical(fp4_load(FP4_BF16, args->base.c, i), fp4_load(FP4_BF16, y, i)),
                    "trial %d, %s: output %ld", trial, op->plan.note, (long)i);
}

Test(moe_operator, is_exact_on_every_kind_of_data_in_every_vector_width) {
    static const char *const options[] = {"top=3 activation=silu", "top=3 activation=gpt-oss",
                                          "top=3 activation=relu2"};
    for (int trial = 0; trial < 6 * FP4_DATA_COUNT; trial++) {
        fp4_problem problem = FP4_MXFP4_MOE + trial % 2;
        fp4_shape shape = {9, trial % 2 ? 48 : 32, 160, 5};
        fp4_data kind = trial / 6;
        const fp4_inputs *inputs = generate_inputs(problem, shape, options[trial % 3], kind, 1);
        fp4_moe moe = generate_layer(problem, shape, options[trial % 3], kind, 1);
        fp4_moe_args args = arguments_of(inputs, &moe);
        fp4_operator op;
        FP4_REQUIRE_OK(
            fp4_operator_create_for(&cpu, &inputs->instance, FP4_READS_PACKED_B, &op, &error));
        expect_layer(&op, &args, &moe, trial);
        for (int bits = 128; bits <= 256; bits *= 2)
            if (fp4_plan_create_for(op.plan.variant, &cpu, &inputs->instance, &(fp4_config){{bits}},
                                    &op.plan, NULL) == FP4_OK)
                expect_layer(&op, &args, &moe, trial);
    }
}

Test(moe_operator, names_a_missing_buffer_and_takes_no_tokens) {
    fp4_shape shape = {2, 32, 32, 4};
    const fp4_inputs *inputs = generate_inputs(FP4_MXFP4_MOE, shape, "", FP4_DATA_CONTEST, 1);
    fp4_instance instance = inputs->instance;
    fp4_moe moe = fp4_moe_operands(&instance, (const fp4_moe_args *)&inputs->host);
    fp4_moe_args args = arguments_of(inputs, &moe);
    fp4_operator op;
    FP4_REQUIRE_OK(fp4_operator_create_for(&cpu, &instance, FP4_READS_PACKED_B, &op, &error));
    args.second.packed = NULL;
    FP4_REQUIRE_REFUSAL(fp4_operator_run(&op, &args.base, &error), "second.packed is missing");
    instance.task.shape.m = 0;
    FP4_REQUIRE_OK(fp4_operator_create_for(&cpu, &instance, FP4_READS_PACKED_B, &op, &error));
    cr_expect_eq(op.workspace_bytes, 0);
    FP4_REQUIRE_OK(fp4_operator_run(&op, &(fp4_moe_args){0}.base, &error));
}
