#include "experiments/sweep/stage.h"

#include "experiments/sweep/workshop.h"

static int is_timed(const fp4_stage *stage) {
    return stage->sweep->request.protocols && !stage->target->device.is_model;
}

int64_t fp4_stage_rows(const fp4_stage *stage) {
    const fp4_request *request = &stage->sweep->request;
    return stage->count * __builtin_popcount(request->data) *
           (is_timed(stage) ? __builtin_popcount(request->protocols) : 1);
}

static fp4_status run_kinds(const fp4_stage *stage, fp4_workshop *shop, fp4_error *error) {
    const fp4_request *request = &stage->sweep->request;
    unsigned protocols = is_timed(stage) ? request->protocols : 1U << FP4_CHECK_ONLY;
    int64_t row = stage->first_row;
    for (fp4_data kind = 0; request->data >> kind; kind++) {
        for (fp4_protocol protocol = 0; protocols >> protocol; protocol++) {
            if (!(request->data >> kind & protocols >> protocol & 1))
                continue;
            fp4_workshop_use(shop, kind);
            FP4_TRY(fp4_workshop_run(shop, stage->entries, stage->count, row, protocol, error));
            fp4_workshop_end_timing(shop);
            row += stage->count;
        }
    }
    return FP4_OK;
}

fp4_status fp4_stage_run(const fp4_stage *stage, fp4_error *error) {
    fp4_workshop *shop = fp4_workshop_create(stage);
    if (!shop)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    fp4_error cause = {""};
    fp4_status status = run_kinds(stage, shop, &cause);
    fp4_workshop_destroy(shop);
    return status == FP4_OK ? FP4_OK : fp4_fail(error, status, "%s", cause.text);
}
