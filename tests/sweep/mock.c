#include "tests/sweep/mock.h"

#include <criterion/criterion.h>
#include <limits.h>
#include <stdatomic.h>
#include <string.h>

#include "experiments/harness/check/buffers.h"
#include "experiments/harness/check/fence.h"
#include "experiments/harness/tuning/tuner.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/operands.h"

mock_card mock;
fp4_request *mock_request;

static fp4_sweep *sweep;
static fp4_rows rows;
static fp4_runtime runtime;
static double clock_us;
static int calls, graphs_made, is_unlucky;
static atomic_int replays;
static const void *written[3]; /* by the last copies */
static int writes;

/* The late predecessor, which ends when a kernel waits for it or the device is drained. */
static struct {
    void *to[FP4_MAX_SPANS];
    fp4_span from[FP4_MAX_SPANS];
    int count;
} pending;

static void wait_for_predecessor(void) {
    for (; pending.count > 0; pending.count--) {
        const fp4_span *from = &pending.from[pending.count - 1];
        memcpy(pending.to[pending.count - 1], from->start, (size_t)from->bytes);
    }
}

static fp4_status copy_late(fp4_device *device, void *const *to, const fp4_span *from, int count,
                            fp4_error *error) {
    (void)device, (void)error;
    for (pending.count = 0; pending.count < count; pending.count++) {
        pending.to[pending.count] = to[pending.count];
        pending.from[pending.count] = from[pending.count];
    }
    return FP4_OK;
}

static fp4_status open_card(fp4_device *device, fp4_error *error) {
    if (mock.is_absent)
        return fp4_fail(error, FP4_UNSUPPORTED, "the slot is empty");
    *device = (fp4_device){.runtime = &runtime,
                           .name = "Mock Card",
                           .is_model = mock.is_model,
                           .cache_bytes = mock.cache_bytes,
                           .peak_bytes_per_s = mock.peak_bytes_per_s,
                           .peak_ops_per_s = mock.peak_ops_per_s};
    return FP4_OK;
}

static fp4_status allocate(fp4_device *device, int64_t bytes, void **memory, fp4_error *error) {
    mock.allocations++;
    mock.live_allocations++;
    return fp4_cpu_runtime.allocate(device, bytes, memory, error);
}

static void release(fp4_device *device, void *memory) {
    mock.live_allocations--;
    fp4_cpu_runtime.release(device, memory);
}

static fp4_status allocate_fenced(fp4_device *device, int64_t bytes, void **memory,
                                  fp4_error *error) {
    (void)device;
    if (!mock.has_fences)
        return fp4_fail(error, FP4_UNSUPPORTED, "no virtual memory");
    cr_assert_eq(bytes % FP4_ALIGNMENT, 0);
    mock.fenced_allocations++;
    mock.live_allocations++;
    return fp4_fenced_allocate(bytes, memory, error);
}

static void release_fenced(fp4_device *device, void *memory, int64_t bytes) {
    (void)device;
    mock.live_allocations--;
    fp4_fenced_release(memory, bytes);
}

static fp4_status upload(fp4_device *device, void *to, const void *host, int64_t bytes,
                         fp4_error *error) {
    mock.uploads++;
    return fp4_cpu_runtime.upload(device, to, host, bytes, error);
}

static fp4_status copy(fp4_device *device, void *to, const void *from, int64_t bytes,
                       fp4_error *error) {
    clock_us += mock.copy_us;
    written[writes++ % FP4_COUNT(written)] = to;
    return fp4_cpu_runtime.copy(device, to, from, bytes, error);
}

typedef struct graph {
    fp4_work work;
    void *context;
    int runs, is_unlucky;
} graph;

static fp4_status record(fp4_device *device, fp4_work work, void *context, void **made,
                         fp4_error *error) {
    FP4_TRY(fp4_cpu_runtime.allocate(device, sizeof(graph), made, error));
    *(graph *)*made = (graph){work, context, 0, fp4_digest(&(int64_t){++graphs_made}, 8) % 3 == 0};
    mock.live_graphs++;
    return FP4_OK;
}

static void discard(fp4_device *device, void *made) {
    mock.live_graphs--;
    fp4_cpu_runtime.release(device, made);
}

static fp4_status time_graph(fp4_device *device, void *made, int repeats, double *microseconds,
                             fp4_error *error) {
    (void)device;
    graph *recorded = made;
    clock_us = calls = 0;
    is_unlucky = recorded->is_unlucky;
    for (int i = 0; i < repeats; i++)
        FP4_TRY(recorded->work(recorded->context, error));
    if (recorded->runs++ > 1 && calls > 0 && calls < mock.shortest_graph)
        mock.shortest_graph = calls;
    *microseconds = clock_us;
    return FP4_OK;
}

static fp4_status time_cold(fp4_device *device, fp4_work work, void *context, double *microseconds,
                            fp4_error *error) {
    FP4_TRY(time_graph(device, &(graph){work, context, 0, 0}, 1, microseconds, error));
    *microseconds += MOCK_COLD_US;
    return FP4_OK;
}

static fp4_status read_spans(fp4_device *device, const fp4_span *spans, int count,
                             fp4_error *error) {
    (void)device, (void)spans, (void)count, (void)error;
    clock_us += MOCK_READ_US;
    return FP4_OK;
}

static fp4_status measure_rate(fp4_device *device, fp4_format format, double *ops_per_s,
                               fp4_error *error) {
    (void)device, (void)error;
    mock.rates_measured[format]++;
    *ops_per_s = MOCK_OPS_PER_S;
    return FP4_OK;
}

static float sum(const fp4_product *product, int64_t row, int64_t col, int is_backwards) {
    float total = 0, a[16], b[16];
    for (int64_t done = 0, k = product->a.cols; done < k; done += 16) {
        fp4_matrix_values(&product->a, row, is_backwards ? k - 16 - done : done, 16, a);
        fp4_matrix_values(&product->b[0], col, is_backwards ? k - 16 - done : done, 16, b);
        for (int i = 0; i < 16; i++)
            total += a[i] * b[i];
    }
    return product->b[0].tensor_scale.scaling ? total * product->b[0].tensor_scale.value : total;
}

static float replay(const fp4_plan *plan, const fp4_product *product, int64_t row, int64_t col) {
    replays++;
    return sum(product, row, col, plan->details[1] == MOCK_OTHER_REPLAY);
}

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    (void)error;
    if (config->values[0] == FP4_BY_SHAPE)
        config->values[0] = 2 * (int)plan->task.shape.m;
    plan->details[0] = config->values[0];
    plan->details[1] = config->values[1];
    plan->workspace_bytes = 64;
    plan->prepared_bytes = plan->task.shape.n * plan->task.shape.k / 2;
    plan->tile_rows = plan->tile_cols = 16;
    plan->overlaps = plan->task.constant_weights;
    return FP4_OK;
}

static fp4_status prepare(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    (void)error;
    mock.prepares++;
    memcpy(args->prepared, args->b[0].data, (size_t)plan->prepared_bytes);
    return FP4_OK;
}

static void account(const fp4_plan *plan, const fp4_args *args) {
    static int64_t last_us;
    static unsigned noise;
    int set = 0;
    while (set < mock.set_count && mock.sets[set] != args->b[0].data)
        set++;
    if (set == mock.set_count && set < FP4_COUNT(mock.sets))
        mock.sets[mock.set_count++] = args->b[0].data;
    int fresh = 0;
    for (int i = 0; i < FP4_COUNT(written); i++)
        fresh += written[i] == args->a.data || written[i] == args->a.scales ||
                 written[i] == args->a.shuffled_scales;
    mock.calls_on_fresh_activations += fresh == FP4_COUNT(written);
    mock.calls++;
    memset((void *)written, 0, sizeof written);
    mock.switches += last_us != plan->details[0];
    last_us = plan->details[0];
    clock_us += (double)(last_us * (plan->details[1] == MOCK_NOISY ? 1 + noise++ % 3 : 1));
    clock_us += (double)(plan->details[1] == MOCK_BIMODAL && is_unlucky ? last_us : 0);
    calls++;
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    int64_t flaw = plan->details[1], n = plan->task.shape.n;
    fp4_product product;
    account(plan, args);
    if (flaw != MOCK_READS_EARLY && flaw != MOCK_WRITES_EARLY)
        wait_for_predecessor();
    *(uint8_t *)args->workspace = 1;
    if (flaw == MOCK_WRITES_EARLY)
        wait_for_predecessor();
    FP4_TRY(fp4_cpu_operands(plan, args, NULL, NULL, &product, error));
    product.b[0].data = args->prepared;
    for (int64_t i = 0; i < plan->task.shape.m * n; i++)
        fp4_store(FP4_F16, args->c, i,
                  sum(&product, i / n, i % n, 0) * *(uint8_t *)args->workspace);
    wait_for_predecessor();
    return FP4_OK;
}

const fp4_variant mock_kernel = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-gemm/mock/kernel",
    .parameters =
        {{"us", "the time of a call", FP4_BY_SHAPE, 10, {1, 2, 3, 4, 5, 6, 7, 8, 50, 4000}},
         {"flaw", "as in mock.h", 0, 5, {0, 1, 2, 3, 4}}},
    .plan = plan,
    .launch = launch,
    .replay = replay,
    .prepare = prepare};

void mock_open(void) {
    sweep = calloc(1, sizeof *sweep);
    cr_assert_not_null(sweep);
    mock_request = &sweep->request;
    mock_request->seed = 1;
    mock_request->data = 1U << FP4_DATA_CONTEST;
    mock_request->seconds = 60;
    static const fp4_variant *const alone[] = {&mock_kernel, NULL};
    mock = (mock_card){.variants = alone, .cache_bytes = 3000, .shortest_graph = INT_MAX};
    runtime = fp4_cpu_runtime;
    runtime.target = "mock";
    runtime.open = open_card;
    runtime.allocate = allocate;
    runtime.release = release;
    runtime.allocate_fenced = allocate_fenced;
    runtime.release_fenced = release_fenced;
    runtime.upload = upload;
    runtime.copy = copy;
    runtime.copy_late = copy_late;
    runtime.record = record;
    runtime.time_graph = time_graph;
    runtime.discard = discard;
    runtime.time_cold = time_cold;
    runtime.read = read_spans;
    runtime.measure_rate = measure_rate;
}

void mock_close(void) {
    fp4_rows_free(&rows);
    free(sweep);
}

static fp4_status collect(void *context, const fp4_event *event, fp4_error *error) {
    return event->kind == FP4_EVENT_ROW ? fp4_rows_append(context, &event->outcome.row, error)
                                        : FP4_OK;
}

static fp4_status run(fp4_variant_list *known, const char *shape, const char *settings,
                      fp4_error *error) {
    static const fp4_runtime *const runtimes[] = {&runtime, NULL};
    FP4_TRY(fp4_variant_list_create(known, runtimes, mock.variants, error));
    FP4_TRY(fp4_request_add_pattern(mock_request, "*", error));
    FP4_TRY(fp4_request_add_settings(mock_request, settings, error));
    FP4_TRY(fp4_suite_add_line(&mock_request->suite, shape, error));
    return fp4_sweep_run(sweep, known, mock_request->budget > 0 ? fp4_stage_tune : fp4_stage_run,
                         &(fp4_observer){collect, &rows}, error);
}

const fp4_rows *mock_sweep(const char *shape, const char *settings) {
    fp4_variant_list known;
    fp4_error error = {""};
    fp4_rows_free(&rows);
    mock_request->suite.count = mock_request->setting_count = 0;
    memset(mock_request->settings, 0, sizeof mock_request->settings);
    mock.allocations = mock.fenced_allocations = mock.uploads = 0;
    replays = 0;
    memset(&sweep->trials, 0, sizeof sweep->trials);
    fp4_status status = run(&known, shape, settings, &error);
    fp4_variant_list_free(&known);
    mock.replays = replays;
    cr_assert_eq(status, FP4_OK, "%s", error.text);
    cr_expect(mock.live_allocations == 0 && mock.live_graphs == 0, "device memory was leaked");
    return &rows;
}
