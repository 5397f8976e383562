#include "experiments/harness/check/check.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* How much of the output and the workspace the late predecessor overwrites. */
enum { LATE_SCRATCH_BYTES = 1 << 16 };

/* What surrounds one run. */
typedef struct conditions {
    uint8_t output, workspace, padding;
    int is_late; /* a predecessor writes the activations after the call may have started */
} conditions;

static const conditions first_run = {FP4_FIRST_POISON, FP4_FIRST_POISON, FP4_FIRST_POISON, 0};
static const conditions second_run = {FP4_SECOND_POISON, FP4_SECOND_POISON, FP4_SECOND_POISON, 0};
static const conditions late_run = {FP4_SECOND_POISON, FP4_SECOND_POISON, FP4_SECOND_POISON, 1};

fp4_status fp4_checker_create(fp4_checker *checker, fp4_arena *arena, fp4_case *test,
                              fp4_error *error) {
    FP4_TRY(fp4_buffer_sets_create(&checker->sets, arena, test, 1, 1, error));
    checker->output = malloc((size_t)checker->sets.outputs.bytes);
    return checker->output ? FP4_OK : fp4_fail(error, FP4_NO_MEMORY, "out of memory on the host");
}

void fp4_checker_free(fp4_checker *checker) {
    for (int i = 0; i < FP4_MAX_SPANS; i++)
        fp4_buffers_free(&checker->sources[i]);
    fp4_scratch_free(&checker->scratch);
    fp4_buffer_sets_free(&checker->sets);
    free(checker->output);
    *checker = (fp4_checker){0};
}

/* Moves all that is not a weight aside, leaves poison in its place, and queues the kernel that
 * moves it back. That kernel also stamps poison on the output and the workspace, as a previous
 * call might still be writing them. */
static fp4_status queue_predecessor(fp4_checker *checker, fp4_error *error) {
    const fp4_buffer_sets *sets = &checker->sets;
    fp4_device *device = sets->arena->device;
    const fp4_buffer_spec *table = fp4_buffers_of(&sets->cases->inputs.instance);
    const fp4_buffers *late[FP4_MAX_BUFFERS + 2];
    int lates = 0;
    for (int i = 0; table[i].name; i++)
        if (table[i].role == FP4_ACTIVATION)
            late[lates++] = &sets->parts[i];
    late[lates++] = &sets->outputs;
    late[lates++] = &checker->scratch.workspace;
    if (lates > FP4_MAX_SPANS)
        return fp4_fail(error, FP4_INVALID, "the problem has too many buffers of activations");
    void *to[FP4_MAX_SPANS];
    fp4_span from[FP4_MAX_SPANS];
    int count = 0;
    for (int i = 0; i < lates; i++) {
        int64_t bytes = late[i]->bytes;
        if (late[i] == &sets->outputs || late[i] == &checker->scratch.workspace)
            bytes = bytes < LATE_SCRATCH_BYTES ? bytes : LATE_SCRATCH_BYTES;
        if (bytes == 0)
            continue;
        FP4_TRY(fp4_buffers_fit(&checker->sources[i], sets->arena, "a copy", 1, bytes, error));
        void *source = fp4_buffer_at(&checker->sources[i], 0);
        to[count] = fp4_buffer_at(late[i], 0);
        FP4_TRY(device->runtime->copy(device, source, to[count], bytes, error));
        FP4_TRY(device->runtime->fill(device, to[count], FP4_SECOND_POISON, bytes, error));
        from[count++] = (fp4_span){source, bytes};
    }
    return device->runtime->copy_late(device, to, from, count, error);
}

/* `*output` lasts until the next download. */
static fp4_status run(fp4_checker *checker, const fp4_job *job, conditions with,
                      const uint16_t **output, fp4_error *error) {
    fp4_buffer_sets *sets = &checker->sets;
    fp4_device *device = sets->arena->device;
    const uint8_t *bytes = NULL;
    fp4_job_enter(job, FP4_PHASE_INPUTS);
    FP4_TRY(fp4_buffer_sets_load(sets, 0, with.padding, error));
    FP4_TRY(fp4_buffers_fill(&sets->outputs, 1, with.output, error));
    fp4_job_enter(job, FP4_PHASE_KERNEL);
    FP4_TRY(fp4_scratch_reset(&checker->scratch, with.workspace, error));
    if (with.is_late)
        FP4_TRY(queue_predecessor(checker, error));
    FP4_TRY(fp4_scratch_launch(&checker->scratch, 0, error));
    FP4_TRY(device->runtime->finish(device, error));
    FP4_TRY(fp4_scratch_verify(&checker->scratch, error));
    FP4_TRY(fp4_buffers_fetch(&sets->outputs, 1, with.output, &bytes, error));
    *output = (const uint16_t *)bytes;
    return FP4_OK;
}

static int repeats_first_run(const fp4_checker *checker, const uint16_t *output) {
    return memcmp(output, checker->output, (size_t)checker->sets.outputs.bytes) == 0;
}

/* Fails, saying where `output` differs from the first run's. */
static fp4_status fail_with_difference(const fp4_checker *checker, const uint16_t *output,
                                       const char *cause, fp4_error *error) {
    const fp4_instance *instance = &checker->sets.cases->inputs.instance;
    fp4_extent extent = fp4_output_of(instance)->extent(instance);
    fp4_dtype type = instance->task.out_type;
    int64_t outputs = fp4_instance_outputs(instance), count = 0, first = 0, unwritten = 0;
    for (int64_t i = outputs - 1; i >= 0; i--) {
        if (output[i] == checker->output[i])
            continue;
        first = i;
        count++;
        unwritten += checker->output[i] == FP4_FIRST_POISON * 0x101 &&
                     output[i] == FP4_SECOND_POISON * 0x101;
    }
    char place[96];
    int used = extent.batches == 1 ? 0
                                   : snprintf(place, sizeof place, "batch %" PRId64 ", ",
                                              first / extent.cols / extent.rows);
    (void)snprintf(place + used, sizeof place - (size_t)used, "row %" PRId64 ", column %" PRId64,
                   first / extent.cols % extent.rows, first % extent.cols);
    if (unwritten == count && !cause)
        return fp4_fail(error, FP4_INVALID,
                        "%" PRId64 " of %" PRId64 " outputs were never written, the first at %s",
                        count, outputs, place);
    return fp4_fail(error, FP4_INVALID,
                    "%s: %" PRId64 " of %" PRId64 " outputs differ, the first at %s: %g, then %g",
                    cause ? cause : "the result depends on what the output held before", count,
                    outputs, place, fp4_load(type, checker->output, first),
                    fp4_load(type, output, first));
}

/* The two runs differed. More runs, which change one thing each, find out why. */
static fp4_status explain_difference(fp4_checker *checker, fp4_job *job, fp4_error *error) {
    static const struct {
        conditions with;
        const char *cause;
    } trials[] = {
        {{FP4_FIRST_POISON, FP4_FIRST_POISON, FP4_FIRST_POISON, 0},
         "the result changes between identical runs"},
        {{FP4_SECOND_POISON, FP4_FIRST_POISON, FP4_FIRST_POISON, 0}, NULL},
        {{FP4_FIRST_POISON, FP4_SECOND_POISON, FP4_FIRST_POISON, 0},
         "the result depends on what the workspace held before"},
        {{FP4_FIRST_POISON, FP4_FIRST_POISON, FP4_SECOND_POISON, 0},
         "the result depends on scale padding, or on bytes outside an input"},
    };
    FP4_TRY(fp4_buffer_sets_verify_inputs(&checker->sets, error));
    for (int i = 0; i < FP4_COUNT(trials); i++) {
        const uint16_t *output = NULL;
        FP4_TRY(run(checker, job, trials[i].with, &output, error));
        if (repeats_first_run(checker, output))
            continue;
        job->outcome.row.repeatable = i == 0 ? FP4_NOT_REPEATABLE : FP4_REPEATABLE;
        return fail_with_difference(checker, output, trials[i].cause, error);
    }
    job->outcome.row.repeatable = FP4_NOT_REPEATABLE; /* only now and then */
    return FP4_OK;
}

static fp4_status run_all(fp4_checker *checker, fp4_job *job, fp4_error *error) {
    const uint16_t *output = NULL;
    fp4_job_enter(job, FP4_PHASE_INPUTS);
    FP4_TRY(fp4_scratch_fit(&checker->scratch, &job->plan, &checker->sets, error));
    job->scratch = &checker->scratch;
    FP4_TRY(run(checker, job, first_run, &output, error));
    memcpy(checker->output, output, (size_t)checker->sets.outputs.bytes);
    checker->has_output = 1;

    FP4_TRY(run(checker, job, second_run, &output, error));
    if (!repeats_first_run(checker, output)) {
        fp4_status status =
            fail_with_difference(checker, output, "the result changes between runs", error);
        FP4_TRY(explain_difference(checker, job, error));
        return status;
    }
    job->outcome.row.repeatable = FP4_REPEATABLE;
    if (job->plan.overlaps && job->plan.device->runtime->copy_late) {
        FP4_TRY(run(checker, job, late_run, &output, error));
        if (!repeats_first_run(checker, output))
            return fail_with_difference(checker, output,
                                        "it touches A, the factors, the workspace or the output "
                                        "before its predecessor has ended",
                                        error);
    }
    fp4_job_enter(job, FP4_PHASE_JUDGE);
    return fp4_buffer_sets_verify_inputs(&checker->sets, error);
}

static fp4_status judge(const fp4_checker *checker, fp4_job *job, fp4_error *error) {
    fp4_judgement judgement;
    FP4_TRY(fp4_case_judge(checker->sets.cases, &job->plan, checker->output, &judgement,
                           &job->outcome.row.error, error));
    return fp4_outcome_merge(&job->outcome, &judgement, error);
}

fp4_status fp4_check(fp4_checker *checker, fp4_job *job, fp4_error *error) {
    checker->has_output = 0;
    fp4_status status = run_all(checker, job, error);
    checker->is_explained = status != FP4_OK;
    if (status == FP4_OK)
        return judge(checker, job, error);
    checker->sets.is_loaded = 0;
    if (job->is_submission && checker->has_output)
        (void)judge(checker, job, NULL);
    return status;
}
