/* The operators on every target that opens here: the CPU, the models, and any card. */
#include "tests/reference/support.h"

#include <stdlib.h>

#include "experiments/problems/parts/product.h"
#include "tests/support/shell.h"
#include "variants/auto.h"
#include "variants/operators.h"
#include "variants/registry.h"
#include "variants/tuning.h"

TestSuite(operators, .init = shell_open, .fini = shell_close);

static fp4_device device;
static void *allocations[32];
static int allocation_count;

/* Poisoned unless `host` is given. */
static void *on_device(const void *host, int64_t bytes) {
    void **memory = &allocations[allocation_count++];
    FP4_REQUIRE_OK(device.runtime->allocate(&device, bytes, memory, &error));
    if (host)
        FP4_REQUIRE_OK(device.runtime->upload(&device, *memory, host, bytes, &error));
    else
        FP4_REQUIRE_OK(device.runtime->fill(&device, *memory, 0xFF, bytes, &error));
    return *memory;
}

static void release_all(void) {
    while (allocation_count)
        device.runtime->release(&device, allocations[--allocation_count]);
}

static fp4_operand converted(const fp4_inputs *inputs, int index, int64_t rows) {
    fp4_weights_shape shape = {fp4_inputs_operand(inputs, FP4_OPERAND_B).format, rows,
                               inputs->instance.task.shape.k, inputs->instance.task.shape.l};
    int64_t count = shape.batches * rows * shape.k, data_bytes = 0, scale_bytes = 0;
    fp4_drawn_operand input = fp4_inputs_operand(inputs, index);
    fp4_operand made = {.data = on_device(input.data, count / 2),
                        .scales = on_device(input.scales, count / fp4_block_size(shape.format))};
    if (index == FP4_OPERAND_A && (device.runtime->block_scales || rows % 16))
        return made;
    FP4_REQUIRE_OK(fp4_weights_bytes(shape, &data_bytes, &scale_bytes, &error));
    uint8_t *data = data_bytes ? on_device(NULL, data_bytes) : NULL;
    uint8_t *scales = on_device(NULL, scale_bytes);
    FP4_REQUIRE_OK(fp4_weights_convert(&device, shape, made.data, made.scales, data, scales,
                                       device.stream, &error));
    return (fp4_operand){made.data, made.scales, data, scales};
}

/* No more than the header asks for. */
static fp4_args least_arguments(const fp4_inputs *inputs, const fp4_operator *op) {
    fp4_shape shape = inputs->instance.task.shape;
    fp4_args args = {.c = on_device(NULL, 2 * shape.l * shape.m * shape.n),
                     .workspace = (char *)on_device(NULL, op->workspace_bytes + 3) + 3,
                     .stream = device.stream};
    for (int i = FP4_OPERAND_B; i < fp4_inputs_operand_count(inputs); i++)
        args.b[i - 1] = converted(inputs, i, shape.n);
    if (fp4_inputs_operand(inputs, FP4_OPERAND_B).format == FP4_NVFP4) {
        args.a = converted(inputs, FP4_OPERAND_A, shape.m);
        if (op->blocked_offset < 0)
            args.a.shuffled_scales = NULL;
        return args;
    }
    args.a_bf16 = on_device(inputs->host.args.a_bf16, 2 * shape.m * shape.k);
    if (fp4_device_reads_plain(&device))
        args.b[0].shuffled_data = args.b[0].shuffled_scales = NULL;
    else if (!op->has_plain_weights)
        args.b[0].data = args.b[0].scales = NULL;
    return args;
}

static void expect_right(const fp4_inputs *inputs, const fp4_operator *op, const void *c) {
    fp4_shape shape = inputs->instance.task.shape;
    uint16_t *got = scratch_memory(2 * shape.l * shape.m * shape.n);
    FP4_REQUIRE_OK(device.runtime->finish(&device, &error));
    FP4_REQUIRE_OK(
        device.runtime->download(&device, got, c, 2 * shape.l * shape.m * shape.n, &error));
    for (int64_t batch = 0; batch < shape.l; batch++) {
        fp4_product product = fp4_inputs_product(inputs, batch);
        fp4_expected *expected = NULL;
        fp4_judgement judged;
        FP4_REQUIRE_OK(fp4_expected_create(&product, 1, &expected, &error));
        FP4_REQUIRE_OK(fp4_judge(expected, got + batch * shape.m * shape.n, NULL, &judged, &error));
        fp4_expected_destroy(expected);
        cr_expect_leq(judged.verdict, product.gated ? FP4_BOUNDED : FP4_EXACT, "%s: %s",
                      op->plan.variant->name, judged.reason);
    }
}

/* Asks for the step by a tuning table. Returns whether the operator took it. */
static int try_step(const fp4_variant *step, fp4_problem problem, int has_plain_weights) {
    fp4_task task = {problem, {16, 48, 320, problem == FP4_MXFP4_MM ? 1 : 2}, FP4_BF16, 1};
    char table[512];
    (void)snprintf(table, sizeof table,
                   "format,device,variant,m,n,k,l,config\n1,\"%s\",%s,16,48,320,%d,\n", device.name,
                   step->name, (int)task.shape.l);
    setenv(FP4_TUNING_VARIABLE, shell_write("table.csv", table), 1);
    fp4_operator op;
    fp4_status planned = fp4_operator_create(&device, &task, has_plain_weights, &op, NULL);
    if (planned == FP4_UNSUPPORTED)
        return 0;
    cr_assert_eq(planned, FP4_OK, "%s", step->name);
    fp4_inputs inputs;
    FP4_REQUIRE_OK(fp4_inputs_create(&(fp4_instance){.task = task}, &inputs, &error));
    FP4_REQUIRE_OK(fp4_generate(&inputs, FP4_DATA_NARROW, 1, 0, &error));
    fp4_args args = least_arguments(&inputs, &op);
    FP4_REQUIRE_OK(fp4_operator_run(&op, &args, &error));
    expect_right(&inputs, &op, args.c);
    fp4_inputs_free(&inputs);
    release_all();
    return op.plan.variant == step;
}

static void try_every_step(const char *target) {
    const fp4_runtime *runtime = fp4_runtime_find(target);
    fp4_error error = {"this build lacks the target"};
    if (!runtime || runtime->open(&device, &error) != FP4_OK)
        cr_skip_test("%s", error.text);
    int taken = 0;
    for (int problem = 0; problem <= FP4_NVFP4_GEMM; problem++) {
        char ladder[64];
        (void)snprintf(ladder, sizeof ladder, "%s/%s/", fp4_problem_describe(problem)->name,
                       target);
        for (const fp4_variant *const *step = fp4_variants; *step; step++)
            if (fp4_is_step(*step) && fp4_same_ladder((*step)->name, ladder))
                taken += try_step(*step, problem, 0) || try_step(*step, problem, 1);
    }
    cr_expect_geq(taken, 4);
    fp4_device_close(&device);
}

Test(operators, give_every_cpu_step_what_it_reads) {
    try_every_step("cpu");
}

Test(operators, give_every_cdna4_step_what_it_reads) {
    try_every_step("cdna4");
}

Test(operators, give_every_blackwell_step_what_it_reads) {
    try_every_step("blackwell");
}

Test(operators, give_every_hopper_step_what_it_reads) {
    try_every_step("hopper");
}

Test(operators, never_settle_for_a_model) {
    setenv("FP4LAB_CDNA4", "model", 1);
    fp4_error error = {""};
    cr_expect_eq(fp4_device_open(FP4_AMD_GPU, &device, &error), FP4_UNSUPPORTED);
    EXPECT_TEXT(error.text, fp4_runtime_find("cdna4") ? "only a model" : "not in this build");
}

Test(operators, name_what_is_missing_or_does_not_fit) {
    FP4_REQUIRE_OK(fp4_device_open(FP4_HOST_CPU, &device, &error));
    fp4_task task = {FP4_MXFP4_MM, {1, 24, 64, 1}, FP4_BF16, 0};
    fp4_operator op;
    FP4_REQUIRE_REFUSAL(fp4_operator_create(&device, &task, 0, &op, &error), "N is 24");
    task.shape.n = 16;
    FP4_REQUIRE_OK(fp4_operator_create(&device, &task, 0, &op, &error));
    void *some = scratch_memory(1024);
    fp4_args args = {.a_bf16 = some, .c = some, .b = {{.data = some}}};
    FP4_REQUIRE_REFUSAL(fp4_operator_run(&op, &args, &error), "b[0].scales is missing");
    args.b[0].scales = some;
    FP4_REQUIRE_REFUSAL(fp4_operator_run(&op, &args, &error), "workspace is missing");
    args.workspace = some;
    args.factors = some;
    FP4_REQUIRE_REFUSAL(fp4_operator_run(&op, &args, &error), "mxfp4-mm takes no `factors`");
    fp4_weights_shape shape = {FP4_MXFP4, 16, 64, 1};
    FP4_REQUIRE_REFUSAL(fp4_weights_convert(&device, shape, some, some, NULL, some, NULL, &error),
                        "is missing");
    shape.k = 96;
    FP4_REQUIRE_REFUSAL(fp4_weights_convert(&device, shape, some, some, some, some, NULL, &error),
                        "K is 96");
    fp4_device_close(&device);
}
