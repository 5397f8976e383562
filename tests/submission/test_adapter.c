/* A submission on a make-believe card that has streams and records graphs as CUDA does. */
#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#include "experiments/harness/submission/serve.h"
#include "kernels/cpu/cpu.h"
#include "reference/gemm.h"
#include "tests/support/shell.h"

enum { M = 4, N = 16, K = 64, KERNEL_US = 5, COPY_US = 100, MOST_STEPS = 4096 };

static struct {
    int launches_on_default_stream, writes_in_place, is_one_ulp_off, remembers, lacks_a_package;
    int ulps_off_everywhere, has_a_stand_in;
} habit;

/* A kernel, or a copy of the result to the output. */
typedef struct step {
    const void *operands[4];
    void *output;
    int is_copy;
} step;

typedef struct graph {
    int count, is_spoiled;
    step steps[MOST_STEPS];
} graph;

static char graph_stream, harness_stream;
static fp4_runtime runtime;
static graph *recording;
static int live_graphs;
static void *timed_stream = &harness_stream;
static double clock_us;
static step last_call;
static uint16_t result[M * N]; /* one buffer for all calls, as many submissions keep */
static fp4_rows rows;

static void execute(const step *work) {
    static int calls;
    uint16_t *to = habit.writes_in_place ? work->output : result;
    const void *const *from = work->operands;
    fp4_product product = {.a = {FP4_NVFP4, M, K, from[0], from[2], {FP4_UNSCALED, 0}},
                           .b = {{FP4_NVFP4, N, K, from[1], from[3], {FP4_UNSCALED, 0}}},
                           .out_type = FP4_F16};
    if (work->is_copy) {
        memcpy(work->output, result, sizeof result);
    } else if (!habit.remembers || calls++ == 0) {
        cr_assert_eq(fp4_gemm(&product, to, 1, NULL), FP4_OK);
        to[1] ^= (uint16_t)habit.is_one_ulp_off;
        for (int i = 0; i < M * N; i++)
            to[i] += (uint16_t)habit.ulps_off_everywhere;
    }
}

static void queue(step work, void *stream) {
    if (recording && stream == &graph_stream) {
        cr_assert_lt(recording->count, MOST_STEPS);
        recording->steps[recording->count++] = work;
    } else if (recording) {
        recording->is_spoiled = 1;
    } else {
        execute(&work);
        clock_us += stream != timed_stream ? 0 : work.is_copy ? COPY_US : KERNEL_US;
    }
}

static fp4_status open_card(fp4_device *device, fp4_error *error) {
    (void)error;
    *device = (fp4_device){.runtime = &runtime, .stream = &harness_stream, .cache_bytes = 2000};
    return FP4_OK;
}

static fp4_status record(fp4_device *device, fp4_work work, void *context, void **made,
                         fp4_error *error) {
    (void)device;
    graph *recorded = calloc(1, sizeof *recorded);
    if (!recorded)
        return FP4_NO_MEMORY;
    recording = recorded;
    fp4_status status = work(context, error);
    recording = NULL;
    if (status != FP4_OK || recorded->is_spoiled) {
        free(recorded);
        return fp4_fail(error, FP4_DEVICE_ERROR, "the capture was invalidated");
    }
    *made = recorded;
    live_graphs++;
    return FP4_OK;
}

static void discard(fp4_device *device, void *made) {
    (void)device;
    live_graphs--;
    free(made);
}

static fp4_status replay(void *context, fp4_error *error) {
    (void)error;
    const graph *recorded = context;
    for (int i = 0; i < recorded->count; i++)
        queue(recorded->steps[i], timed_stream);
    return FP4_OK;
}

static fp4_status time_cold(fp4_device *device, fp4_work work, void *context, double *microseconds,
                            fp4_error *error) {
    timed_stream = device->stream;
    clock_us = 0;
    FP4_TRY(work(context, error));
    *microseconds = fmax(clock_us, 1);
    return FP4_OK;
}

static fp4_status time_graph(fp4_device *device, void *made, int repeats, double *microseconds,
                             fp4_error *error) {
    cr_assert_eq(repeats, 1);
    return time_cold(device, replay, made, microseconds, error);
}

static fp4_status read_nothing(fp4_device *device, const fp4_span *spans, int count,
                               fp4_error *error) {
    (void)device, (void)spans, (void)count, (void)error;
    return FP4_OK;
}

static fp4_status load(const fp4_host_setting *setting, fp4_loaded *loaded, fp4_error *error) {
    (void)setting, (void)error;
    loaded->stream = &graph_stream;
    return FP4_OK;
}

static fp4_status begin(fp4_error *error) {
    (void)error;
    return FP4_OK;
}

static fp4_status call(const fp4_tuple *tuple, void *stream, fp4_call_report *report,
                       fp4_error *error) {
    if (habit.lacks_a_package)
        return fp4_fail(error, FP4_UNSUPPORTED, "it needs a package");
    last_call = (step){.output = (void *)tuple->output.start};
    for (int i = 0; i < 4; i++)
        last_call.operands[i] = tuple->items[i].start;
    queue(last_call, habit.launches_on_default_stream ? NULL : stream);
    *report = (fp4_call_report){.is_elsewhere = !habit.writes_in_place};
    if (habit.has_a_stand_in)
        strcpy(report->stand_ins, "gemm");
    return FP4_OK;
}

static fp4_status deliver(void *stream, fp4_error *error) {
    (void)error;
    queue((step){.output = last_call.output, .is_copy = 1}, stream);
    return FP4_OK;
}

static fp4_status collect(void *context, const fp4_event *event, fp4_error *error) {
    (void)context;
    return event->kind == FP4_EVENT_ROW ? fp4_rows_append(&rows, &event->outcome.row, error)
                                        : FP4_OK;
}

/* Gives the rows of `stream` and `single`. */
static fp4_status bench(fp4_error *error) {
    static fp4_sweep sweep;
    static const fp4_host host = {load, begin, NULL, call, deliver};
    runtime = fp4_cpu_runtime;
    runtime.target = "card";
    runtime.open = open_card;
    runtime.record = record;
    runtime.discard = discard;
    runtime.time_graph = time_graph;
    runtime.time_cold = time_cold;
    runtime.read = read_nothing;
    fp4_request *request = &sweep.request;
    request->submission = (fp4_submission){.file = "mine.py", .variant = "nvfp4-gemm/card/mine"};
    request->data = 1U << FP4_DATA_CONTEST;
    request->protocols = 1U << FP4_STREAM | 1U << FP4_SINGLE;
    request->seconds = 1;
    FP4_TRY(fp4_suite_add_line(&request->suite, "4x16x64", error));
    fp4_status status =
        fp4_submission_run(&sweep, &host, (const fp4_runtime *[]){&runtime, NULL},
                           (const fp4_variant *[]){NULL}, &(fp4_observer){collect, NULL}, error);
    cr_expect_eq(live_graphs, 0);
    return status;
}

static void expect_rows(fp4_verdict stream, fp4_verdict single, int has_times) {
    fp4_error error = {""};
    cr_assert_eq(bench(&error), FP4_OK, "%s", error.text);
    cr_assert_eq(rows.count, 2);
    for (int i = 0; i < 2; i++) {
        const fp4_row *row = &rows.items[i];
        cr_expect_eq(row->verdict, i ? single : stream, "%s: %s", row->protocol, row->note);
        if (has_times && row->verdict != FP4_SKIPPED)
            cr_expect_eq(row->median_us, KERNEL_US, "%s: %g", row->protocol, row->median_us);
        else
            cr_expect(isnan(row->median_us));
    }
}

static void free_rows(void) {
    fp4_rows_free(&rows);
}

TestSuite(adapter, .fini = free_rows);

Test(adapter, the_copy_of_a_returned_tensor_is_checked_but_not_timed) {
    expect_rows(FP4_EXACT, FP4_EXACT, 1);
}

Test(adapter, a_result_in_the_given_output_needs_no_copy) {
    habit.writes_in_place = 1;
    expect_rows(FP4_EXACT, FP4_EXACT, 1);
}

Test(adapter, one_that_launches_on_the_default_stream_is_timed_by_single_alone) {
    habit.launches_on_default_stream = 1;
    expect_rows(FP4_SKIPPED, FP4_EXACT, 1);
    EXPECT_TEXT(rows.items->note, "default stream");
}

Test(adapter, one_that_is_nearly_right_fails_and_keeps_its_time) {
    habit.is_one_ulp_off = 1;
    expect_rows(FP4_FAIL, FP4_FAIL, 1);
    EXPECT_TEXT(rows.items->note, "1 of 64 outputs");
}

/* A unit in the last place of f16 is 0.05% to 0.1%, and the tolerance 0.1%. */
Test(adapter, one_that_misses_the_tolerance_everywhere_by_little_keeps_its_time) {
    habit.ulps_off_everywhere = 8;
    expect_rows(FP4_FAIL, FP4_FAIL, 1);
    cr_expect_gt(rows.items->past_contest, M * N / 2);
}

Test(adapter, one_that_is_over_a_percent_off_gets_no_time) {
    habit.ulps_off_everywhere = 24;
    expect_rows(FP4_FAIL, FP4_FAIL, 0);
}

Test(adapter, one_that_repeats_its_first_result_gets_no_time) {
    habit.remembers = 1;
    expect_rows(FP4_FAIL, FP4_FAIL, 0);
}

Test(adapter, one_with_a_stand_in_says_so_and_gets_no_time) {
    habit.has_a_stand_in = 1;
    expect_rows(FP4_SKIPPED, FP4_SKIPPED, 0);
    cr_expect_str_eq(rows.items[1].note, "stand-ins: gemm; they have no time");
}

Test(adapter, one_that_cannot_run_here_ends_the_sweep_without_a_row) {
    fp4_error error = {""};
    habit.lacks_a_package = 1;
    cr_expect_eq(bench(&error), FP4_UNSUPPORTED);
    cr_expect_str_eq(error.text, "mine.py: it needs a package");
    cr_expect_eq(rows.count, 0);
}
