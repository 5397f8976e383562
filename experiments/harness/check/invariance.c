#include "experiments/harness/check/invariance.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/harness/check/extra_call.h"
#include "support/line.h"

/* Between the sizes at which kernels change their tiles or their split of K. */
static const int64_t TOKEN_COUNTS[] = {1, 2, 7, 16, 24, 33, 64, 100, 129, 257, 600, 1100, 4100};

/* A call with more tokens than the check's is left out beyond this many operations. */
static const int64_t MOST_ON_THE_HOST = 20000000, MOST_ON_A_CARD = INT64_C(4) << 40;

/* One more call. Zeroed, it is empty. */
typedef struct regrouping {
    const fp4_checker *checker;
    int number;
    fp4_plan plan;
    fp4_extra_call extra; /* its weights are those of the checker's case */
} regrouping;

/* The check's token at a place in the call: they come backwards, again and again. */
static int64_t token_at(const regrouping *call, int64_t place) {
    int64_t m = call->checker->sets.cases->inputs.instance.task.shape.m;
    return (call->number / 2 * 2 + place * (m - 1)) % m;
}

static int has_a_row_for_each_token(const fp4_buffer_spec *buffer, const fp4_instance *instance) {
    fp4_instance more = *instance;
    more.task.shape.m++;
    return buffer->extent(&more).rows != buffer->extent(instance).rows;
}

static fp4_status gather_tokens(regrouping *call, const fp4_buffer_spec *buffer, fp4_error *error) {
    const fp4_inputs *from = &call->checker->sets.cases->inputs;
    fp4_inputs *to = &call->extra.test.inputs;
    fp4_extent extent = buffer->extent(&to->instance);
    int64_t rows = extent.batches * extent.rows, m = from->instance.task.shape.m;
    int64_t width = fp4_plain_bytes(buffer, &to->instance) / rows;
    const uint8_t *tokens = fp4_args_get(&from->host.args, buffer->place);
    uint8_t *gathered = fp4_pool_alloc(&to->memory, rows, width, error);
    if (!gathered)
        return FP4_NO_MEMORY;
    for (int64_t i = 0; tokens && i < rows; i++)
        memcpy(gathered + i * width,
               tokens + (i / extent.rows * m + token_at(call, i % extent.rows)) * width,
               (size_t)width);
    fp4_args_set(&to->host.args, buffer->place, tokens ? gathered : NULL);
    return FP4_OK;
}

static fp4_status make_case(regrouping *call, fp4_error *error) {
    const fp4_case *checked = call->checker->sets.cases;
    const fp4_buffer_spec *table = fp4_buffers_of(&checked->inputs.instance);
    call->extra.test.inputs.host = checked->inputs.host;
    for (int i = 0; table[i].name; i++) {
        call->extra.test.parts[i] = checked->parts[i];
        if (table[i].role != FP4_ACTIVATION ||
            !has_a_row_for_each_token(&table[i], &checked->inputs.instance))
            continue;
        if (!table[i].layout)
            FP4_TRY(gather_tokens(call, &table[i], error));
        FP4_TRY(fp4_case_lay_out(&call->extra.test, &table[i], error));
    }
    return FP4_OK;
}

static fp4_status compare(const regrouping *call, const uint16_t *output, fp4_error *error) {
    const fp4_instance *instance = &call->extra.test.inputs.instance;
    fp4_extent extent = fp4_output_of(instance)->extent(instance);
    int64_t m = call->checker->sets.cases->inputs.instance.task.shape.m;
    for (int64_t i = 0; i < extent.batches * extent.rows; i++) {
        int64_t place = i % extent.rows, token = token_at(call, place);
        const uint16_t *before =
            call->checker->output + (i / extent.rows * m + token) * extent.cols;
        const uint16_t *now = output + i * extent.cols;
        int64_t byte = fp4_first_difference(before, now, 2 * extent.cols);
        if (byte >= 0)
            return fp4_fail(error, FP4_INVALID,
                            "it is not invariant: token %" PRId64 " has %g in column %" PRId64
                            ", but %g as token %" PRId64 " of %" PRId64 " with constant_weights=%d",
                            token, fp4_load(instance->task.out_type, before, byte / 2), byte / 2,
                            fp4_load(instance->task.out_type, now, byte / 2), place, extent.rows,
                            instance->task.constant_weights);
    }
    return FP4_OK;
}

/* Counts the call in `*made`, unless the variant declines it. */
static fp4_status run(regrouping *call, fp4_job *job, int *made, fp4_error *error) {
    fp4_arena *arena = call->checker->sets.arena;
    fp4_config config = job->asked;
    const uint16_t *output = NULL;
    fp4_job_enter(job, FP4_PHASE_PLAN);
    fp4_status status =
        fp4_plan_create_for(job->variant, arena->device, &call->extra.test.inputs.instance, &config,
                            &call->plan, error);
    if (status != FP4_OK)
        return status == FP4_UNSUPPORTED ? FP4_OK : status;
    fp4_job_enter(job, FP4_PHASE_INPUTS);
    FP4_TRY(make_case(call, error));
    FP4_TRY(fp4_extra_call_run(&call->extra, arena, &call->plan, job, &output, error));
    ++*made;
    return compare(call, output, error);
}

static fp4_status try_call(const fp4_checker *checker, fp4_job *job, const fp4_instance *instance,
                           int number, int *made, fp4_error *error) {
    regrouping *call = calloc(1, sizeof *call);
    if (!call)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory on the host");
    call->checker = checker;
    call->number = number;
    call->extra.test.inputs.instance = *instance;
    fp4_status status = run(call, job, made, error);
    fp4_job_enter(job, FP4_PHASE_JUDGE);
    fp4_extra_call_free(&call->extra);
    free(call);
    return status;
}

fp4_status fp4_check_invariance(const fp4_checker *checker, fp4_job *job, fp4_error *error) {
    const fp4_device *device = checker->sets.arena->device;
    int64_t most = fp4_is_host(device) || device->is_model ? MOST_ON_THE_HOST : MOST_ON_A_CARD;
    fp4_instance instance = checker->sets.cases->inputs.instance;
    int64_t m = instance.task.shape.m, largest = m;
    int made = 0;
    instance.task.constant_weights ^= 1;
    FP4_TRY(try_call(checker, job, &instance, 0, &made, error));
    for (int i = 0; i < FP4_COUNT(TOKEN_COUNTS); i++) {
        int before = made;
        instance.task.shape.m = TOKEN_COUNTS[i];
        instance.task.constant_weights ^= 1;
        if (TOKEN_COUNTS[i] <= m || fp4_instance_operations(&instance) <= most)
            FP4_TRY(try_call(checker, job, &instance, i, &made, error));
        largest = made > before && TOKEN_COUNTS[i] > largest ? TOKEN_COUNTS[i] : largest;
    }
    fp4_row_add_note(
        &job->outcome.row,
        fp4_linef("invariant in %d more calls of up to %" PRId64 " tokens", made, largest).text);
    return FP4_OK;
}
