#include "tests/reference/support.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "experiments/problems/parts/product.h"
#include "kernels/cpu/cpu.h"
#include "variants/registry.h"

static fp4_device device;

static void open_device(void) {
    FP4_REQUIRE_OK(fp4_cpu_runtime.open(&device, &error));
}

static void close_device(void) {
    fp4_cpu_runtime.close(&device);
}

TestSuite(cpu, .init = open_device, .fini = close_device);

/* As on a machine with this many cores. */
static void resize_team(int size) {
    fp4_cpu_context *context = device.context;
    fp4_team_destroy(context->team);
    context->team = fp4_team_create(size);
    device.units = fp4_team_size(context->team);
}

static void *poisoned(int64_t bytes) {
    void *memory = NULL;
    FP4_REQUIRE_OK(fp4_cpu_runtime.allocate(&device, bytes, &memory, &error));
    return memset(memory, 0xFF, (size_t)bytes);
}

static fp4_status plan_for(const fp4_variant *variant, const fp4_task *task, fp4_plan *plan,
                           fp4_error *error) {
    fp4_config config = fp4_config_preset(variant);
    return fp4_plan_create(variant, &device, task, &config, plan, error);
}

static void *run(const fp4_plan *plan, const fp4_inputs *inputs) {
    fp4_args args = {.a_bf16 = inputs->host.args.a_bf16,
                     .factors = inputs->host.args.factors,
                     .c = scratch_memory(2 * fp4_instance_outputs(&inputs->instance)),
                     .workspace = poisoned(plan->workspace_bytes),
                     .prepared = poisoned(plan->prepared_bytes)};
    fp4_operand *operands[] = {&args.a, &args.b[0], &args.b[1]};
    for (int i = inputs->host.args.a_bf16 != NULL; i < fp4_inputs_operand_count(inputs); i++)
        *operands[i] = (fp4_operand){.data = fp4_inputs_operand(inputs, i).data,
                                     .scales = fp4_inputs_operand(inputs, i).scales};
    if (plan->variant->prepare)
        FP4_REQUIRE_OK(plan->variant->prepare(plan, &args, &error));
    FP4_REQUIRE_OK(plan->variant->launch(plan, &args, &error));
    fp4_cpu_runtime.release(&device, args.workspace);
    fp4_cpu_runtime.release(&device, args.prepared);
    return args.c;
}

static void require_verdict(const fp4_plan *plan, const fp4_inputs *inputs, fp4_data kind) {
    const uint16_t *c = run(plan, inputs);
    fp4_shape shape = plan->task.shape;
    for (int64_t batch = 0; batch < shape.l; batch++) {
        fp4_product product = fp4_inputs_product(inputs, batch);
        fp4_expected *expected = NULL;
        fp4_judgement judgement;
        FP4_REQUIRE_OK(fp4_expected_create(&product, 1, &expected, &error));
        FP4_REQUIRE_OK(
            fp4_judge(expected, c + batch * shape.m * shape.n, NULL, &judgement, &error));
        fp4_expected_destroy(expected);
        cr_assert_leq(judgement.verdict, plan->variant->prepare ? FP4_BOUNDED : FP4_EXACT,
                      "%s on %s: %s", plan->variant->name, fp4_data_name(kind), judgement.reason);
    }
}

Test(cpu, every_step_is_exact_and_the_peer_bounded_on_every_kind_of_data) {
    static const fp4_task tasks[] = {{FP4_MXFP4_MM, {1, 16, 64, 1}, FP4_BF16, 0},
                                     {FP4_MXFP4_MM, {67, 48, 1088, 1}, FP4_BF16, 0},
                                     {FP4_NVFP4_DUAL, {17, 48, 192, 2}, FP4_F16, 0},
                                     {FP4_NVFP4_DUAL, {9, 272, 576, 1}, FP4_BF16, 0},
                                     {FP4_NVFP4_GEMM, {130, 16, 64, 3}, FP4_F16, 0},
                                     {FP4_NVFP4_GEMM, {5, 80, 640, 2}, FP4_BF16, 0}};
    resize_team(5);
    for (int trial = 0; trial < FP4_COUNT(tasks) * FP4_DATA_COUNT; trial++) {
        const fp4_task *task = &tasks[trial / FP4_DATA_COUNT];
        fp4_data kind = (fp4_data)(trial % FP4_DATA_COUNT);
        fp4_inputs inputs;
        FP4_REQUIRE_OK(fp4_inputs_create(&(fp4_instance){.task = *task}, &inputs, &error));
        FP4_REQUIRE_OK(fp4_generate(&inputs, kind, 1, 0, &error));
        int checked = 0;
        for (const fp4_variant *const *variant = fp4_variants; *variant; variant++) {
            fp4_plan plan;
            if (plan_for(*variant, task, &plan, NULL) != FP4_OK)
                continue;
            require_verdict(&plan, &inputs, kind);
            checked++;
        }
        fp4_inputs_free(&inputs);
        cr_assert_geq(checked, 3); /* plain, tiles and auto run anywhere */
    }
}

Test(cpu, the_plain_step_declines_a_large_shape_with_the_reason) {
    fp4_task task = {FP4_NVFP4_DUAL, {256, 3072, 4096, 1}, FP4_F16, 0};
    fp4_plan plan;
    fp4_error error;
    cr_assert_eq(plan_for(fp4_variant_find("nvfp4-dual/cpu/01_plain"), &task, &plan, &error),
                 FP4_UNSUPPORTED);
    cr_assert(strstr(error.text, "too slow"));
}

Test(cpu, the_workspace_is_quantized_a_and_under_a_megabyte_a_thread) {
    fp4_task task = {FP4_MXFP4_MM, {2560, 30720, 15360, 1}, FP4_BF16, 0};
    fp4_plan plan;
    FP4_REQUIRE_OK(plan_for(fp4_variant_find("mxfp4-mm/cpu/auto"), &task, &plan, &error));
    cr_assert_lt(plan.workspace_bytes, 2560 * 15360 / 32 * 17 + ((int64_t)device.units << 20));
}

Test(cpu, loading_openblas_leaves_the_environment_as_it_was) {
    setenv("OPENBLAS_CORETYPE", "Prescott", 1);
    unsetenv("OPENBLAS_THREAD_TIMEOUT");
    fp4_openblas openblas = {0};
    fp4_status status = fp4_openblas_load(&openblas, 1, NULL);
    const char *core = getenv("OPENBLAS_CORETYPE");
    cr_assert(core && strcmp(core, "Prescott") == 0);
    cr_assert_null(getenv("OPENBLAS_THREAD_TIMEOUT"));
    cr_assert_eq(status == FP4_OK, strstr(openblas.description, "1 thread") != NULL);
}

typedef struct counts {
    _Atomic int *visits, *inside, *faults;
} counts;

static void count_visit(const void *parameters, int64_t block, int worker) {
    const counts *count = parameters;
    if (worker < 0 || worker >= device.units || count->inside[worker]++ != 0) {
        ++*count->faults;
        return;
    }
    count->visits[block]++;
    count->inside[worker]--;
}

Test(cpu, back_to_back_launches_run_each_block_once_before_they_return) {
    resize_team(4);
    for (int launch = 0; launch < 3000; launch++) {
        _Atomic int visits[64] = {0}, inside[4] = {0}, faults = 0;
        int blocks = 1 + launch % 64;
        counts count = {visits, inside, &faults};
        FP4_REQUIRE(fp4_cpu_launch(&device, count_visit, &count, blocks, NULL) == FP4_OK,
                    "refused");
        for (int i = 0; i < 64; i++)
            FP4_REQUIRE(visits[i] == (i < blocks) && faults == 0, "launch %d, block %d", launch, i);
    }
}

static fp4_status count_call(void *context, fp4_error *error) {
    int *calls = context;
    return ++*calls > 4 ? fp4_fail(error, FP4_INVALID, "too many calls") : FP4_OK;
}

Test(cpu, timing_runs_the_work_as_often_as_asked_and_passes_on_its_failure) {
    const fp4_runtime *cpu = &fp4_cpu_runtime;
    int calls = 0;
    void *graph = NULL;
    double stream = -1, cold = -1;
    FP4_REQUIRE_OK(cpu->record(&device, count_call, &calls, &graph, &error));
    FP4_REQUIRE_OK(cpu->time_graph(&device, graph, 3, &stream, &error));
    FP4_REQUIRE_OK(cpu->time_cold(&device, count_call, &calls, &cold, &error));
    cr_assert(calls == 4 && stream >= 0 && cold >= 0);
    FP4_REQUIRE_REFUSAL(cpu->time_graph(&device, graph, 1, &stream, &error), "too many calls");
    cpu->discard(&device, graph);
}

Test(cpu, the_floors_read_spans_of_any_size_and_measure_a_rate) {
    fp4_span spans[] = {
        {scratch_memory(300001), 300001}, {scratch_memory(0), 0}, {scratch_memory(7), 7}};
    FP4_REQUIRE_OK(fp4_cpu_runtime.read(&device, spans, FP4_COUNT(spans), &error));
    double rate = 0;
    FP4_REQUIRE_OK(fp4_cpu_runtime.measure_rate(&device, FP4_MXFP4, &rate, &error));
    cr_assert(rate > 1e7 && rate < 1e13 * device.units, "%g", rate); /* not optimised away */
}

Test(cpu, the_device_is_described_and_lack_of_memory_is_reported) {
    cr_assert(device.name[0] && device.compiler[0] && device.units > 0 && device.cache_bytes > 0);
    void *memory = &memory;
    cr_assert_eq(fp4_cpu_runtime.allocate(&device, INT64_C(1) << 60, &memory, NULL), FP4_NO_MEMORY);
    cr_assert_null(memory);
}
