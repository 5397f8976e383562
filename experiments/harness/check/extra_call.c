#include "experiments/harness/check/extra_call.h"

static fp4_status launch(fp4_extra_call *call, const fp4_job *job, fp4_error *error) {
    fp4_device *device = call->sets.arena->device;
    fp4_job_enter(job, FP4_PHASE_KERNEL);
    FP4_TRY(fp4_scratch_reset(&call->scratch, FP4_SECOND_POISON, error));
    FP4_TRY(fp4_scratch_launch(&call->scratch, 0, error));
    return device->runtime->finish(device, error);
}

fp4_status fp4_extra_call_run(fp4_extra_call *call, fp4_arena *arena, const fp4_plan *plan,
                              fp4_job *job, const uint16_t **output, fp4_error *error) {
    FP4_TRY(fp4_buffer_sets_create(&call->sets, arena, &call->test, 1, 1, error));
    FP4_TRY(fp4_buffer_sets_load(&call->sets, 0, FP4_SECOND_POISON, error));
    FP4_TRY(fp4_buffers_fill(&call->sets.outputs, 1, FP4_SECOND_POISON, error));
    FP4_TRY(fp4_scratch_fit(&call->scratch, plan, &call->sets, error));
    const fp4_scratch *usual = job->scratch;
    job->scratch = &call->scratch;
    fp4_status status = launch(call, job, error);
    job->scratch = usual;
    fp4_job_enter(job, FP4_PHASE_JUDGE);
    FP4_TRY(status);
    const uint8_t *bytes = NULL;
    FP4_TRY(fp4_buffers_fetch(&call->sets.outputs, 1, FP4_SECOND_POISON, &bytes, error));
    *output = (const uint16_t *)bytes;
    return FP4_OK;
}

void fp4_extra_call_free(fp4_extra_call *call) {
    fp4_scratch_free(&call->scratch);
    fp4_buffer_sets_free(&call->sets);
    fp4_case_free(&call->test);
}
