/* Kernels that take their process, or their device, down with them. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/plugins/honest.h"

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    FP4_TRY(honest_plan(plan, config, error));
    if (fault_of(plan) == CRASH_IN_PLAN)
        abort();
    if (fault_of(plan) == HUGE_WORKSPACE)
        plan->workspace_bytes = INT64_C(1) << 47;
    if (fault_of(plan) == DECLINES)
        return fp4_fail(error, FP4_UNSUPPORTED, "not today");
    return FP4_OK;
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    static int late_calls, is_unusable;
    int fault = fault_of(plan);
    if (fault == CRASH || (fault == LATE_CRASH && ++late_calls > 3))
        (void)raise(SIGSEGV);
    if (fault == HANG)
        for (;;)
            (void)pause();
    if (fault == EXIT)
        _exit(0);
    if (fault == CHATTER)
        (void)puts("chatter");
    if (fault == LAUNCH_ERROR)
        return fp4_fail(error, FP4_INVALID, "too many threads");
    is_unusable |= fault == DEVICE_FAULT; /* as after a CUDA error, until the process ends */
    if (is_unusable)
        return fp4_fail(error, FP4_DEVICE_ERROR, "an illegal address");
    return honest_launch(plan, args, error);
}

FP4_VARIANT = {BROKEN("process"), .parameters = {FAULT_PARAMETER}, .plan = plan, .launch = launch};
