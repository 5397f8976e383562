#include "experiments/harness/check/inquiry.h"

#include <stdlib.h>
#include <string.h>

#include "experiments/harness/check/extra_call.h"

/* A search takes three more exact products, and a probe lays the weights out a hundred times. */
static const int64_t MOST_SEARCHED_OPERATIONS = INT64_C(1) << 37, MOST_SEARCHED_BYTES = 1 << 27;
static const int64_t MOST_PROBED_OPERATIONS = 1 << 28, MOST_PROBED_BYTES = 1 << 22;

/* The context of an fp4_dense_kernel. */
typedef struct callee {
    const fp4_case *like;
    fp4_arena *arena;
    fp4_job *job;
} callee;

static fp4_status fill_and_run(const callee *kernel, fp4_extra_call *call, fp4_dense operands,
                               void *c, fp4_error *error) {
    fp4_inputs *inputs = &call->test.inputs;
    const uint16_t *output = NULL;
    fp4_job_enter(kernel->job, FP4_PHASE_INPUTS);
    *inputs = (fp4_inputs){kernel->like->inputs.instance, kernel->like->inputs.host, {0}};
    FP4_TRY(kernel->like->judge->adopt(inputs, operands, error));
    for (const fp4_buffer_spec *buffer = fp4_buffers_of(&inputs->instance); buffer->name; buffer++)
        FP4_TRY(fp4_case_lay_out(&call->test, buffer, error));
    FP4_TRY(
        fp4_extra_call_run(call, kernel->arena, &kernel->job->plan, kernel->job, &output, error));
    memcpy(c, output, (size_t)call->sets.outputs.bytes);
    return FP4_OK;
}

static fp4_status run(void *context, fp4_dense operands, void *c, fp4_error *error) {
    fp4_extra_call *call = calloc(1, sizeof *call);
    if (!call)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory on the host");
    fp4_status status = fill_and_run(context, call, operands, c, error);
    fp4_extra_call_free(call);
    free(call);
    return status;
}

/* A model of a card is slow, and its order is not the card's. */
static int is_within(const fp4_checker *checker, int64_t operations, int64_t bytes) {
    const fp4_case *test = checker->sets.cases;
    const fp4_instance *instance = &test->inputs.instance;
    return test->judge->view && instance->task.shape.l == 1 &&
           !checker->sets.arena->device->is_model &&
           fp4_instance_operations(instance) <= operations && fp4_instance_bytes(instance) <= bytes;
}

int fp4_can_seek_order(const fp4_checker *checker, const fp4_job *job) {
    fp4_variant variant = fp4_variant_current(job->plan.variant);
    return !variant.replay && !variant.replay_operands &&
           is_within(checker, MOST_SEARCHED_OPERATIONS, MOST_SEARCHED_BYTES);
}

int fp4_can_probe(const fp4_checker *checker) {
    return is_within(checker, MOST_PROBED_OPERATIONS, MOST_PROBED_BYTES);
}

static fp4_status unless_refused(fp4_status status) {
    return status == FP4_DEVICE_ERROR ? status : FP4_OK;
}

fp4_status fp4_seek_order(const fp4_case *wide, fp4_arena *arena, fp4_job *job,
                          fp4_discovery *discovery, fp4_error *error) {
    fp4_dense_view view;
    wide->judge->view(&wide->answer, &view);
    fp4_dense_kernel kernel = {run, &(callee){wide, arena, job}};
    return unless_refused(fp4_discover_order(view.dense, kernel, 0, discovery, error));
}

fp4_status fp4_probe_kernel(const fp4_case *test, fp4_arena *arena, fp4_job *job, fp4_probe *probe,
                            fp4_error *error) {
    fp4_dense_view view;
    test->judge->view(&test->answer, &view);
    fp4_dense_kernel kernel = {run, &(callee){test, arena, job}};
    return unless_refused(fp4_probe_weights(view.dense, kernel, probe, error));
}

fp4_status fp4_hold_to_order(const fp4_checker *checker, const fp4_discovery *discovery,
                             fp4_row *row, fp4_error *error) {
    if (!discovery->found)
        return FP4_OK;
    const fp4_case *test = checker->sets.cases;
    fp4_dense_view view;
    fp4_judgement judgement;
    test->judge->view(&test->answer, &view);
    FP4_TRY(fp4_order_judge(&discovery->order, view.dense, view.expected, checker->output,
                            &judgement, error));
    if (judgement.verdict != FP4_MODEL)
        return FP4_OK;
    row->verdict = FP4_MODEL;
    row->modelled = judgement.modelled;
    fp4_row_add_note(row, discovery->note);
    return FP4_OK;
}
