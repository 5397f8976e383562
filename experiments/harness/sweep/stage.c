#include "experiments/harness/sweep/stage.h"

#include "experiments/harness/sweep/runner.h"

static int is_timed(const fp4_stage *stage) {
    return stage->sweep->request.protocols && !stage->target->device.is_model;
}

int64_t fp4_stage_rows(const fp4_stage *stage) {
    const fp4_request *request = &stage->sweep->request;
    return stage->count * __builtin_popcount(request->data) *
           (is_timed(stage) ? __builtin_popcount(request->protocols) : 1);
}

static fp4_status run_kinds(const fp4_stage *stage, fp4_runner *runner, fp4_error *error) {
    const fp4_request *request = &stage->sweep->request;
    unsigned protocols = is_timed(stage) ? request->protocols : 1U << FP4_CHECK_ONLY;
    int64_t row = stage->first_row;
    for (fp4_data kind = 0; request->data >> kind; kind++) {
        for (fp4_protocol protocol = 0; protocols >> protocol; protocol++) {
            if (!(request->data >> kind & protocols >> protocol & 1))
                continue;
            fp4_runner_use(runner, kind);
            FP4_TRY(fp4_runner_run(runner, stage->entries, stage->count, row, protocol, error));
            fp4_runner_end_timing(runner);
            row += stage->count;
        }
    }
    return FP4_OK;
}

fp4_status fp4_stage_run(const fp4_stage *stage, fp4_error *error) {
    fp4_runner *runner = fp4_runner_create(stage);
    if (!runner)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    fp4_error cause = {""};
    fp4_status status = run_kinds(stage, runner, &cause);
    fp4_runner_destroy(runner);
    return status == FP4_OK ? FP4_OK : fp4_fail(error, status, "%s", cause.text);
}
