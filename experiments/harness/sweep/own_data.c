#include "experiments/harness/sweep/own_data.h"

#include "experiments/harness/data/testbench.h"
#include "experiments/harness/sweep/entries.h"
#include "support/line.h"

static int has_selected_variant(const fp4_request *request, const fp4_variant_list *known,
                                fp4_problem problem) {
    for (int64_t i = 0; i < known->count; i++)
        if (known->listings[i].problem == problem &&
            fp4_is_selected(request, known, &known->listings[i]))
            return 1;
    return 0;
}

static fp4_status load(fp4_own_data *own, const fp4_request *request, const fp4_variant_list *known,
                       fp4_error *error) {
    fp4_own_files files = fp4_request_files(request);
    FP4_TRY(fp4_validate_patterns(request, known, error));
    for (const fp4_testbench *const *each = fp4_testbenches; *each; each++) {
        if (!(*each)->load || !has_selected_variant(request, known, (*each)->problem))
            continue;
        fp4_pool_free(&own->pool);
        *own = (fp4_own_data){.problem = (*each)->problem,
                              .has_a = files.product.operands[FP4_OPERAND_A].name != NULL};
        fp4_error cause = {""};
        fp4_status status = (*each)->load(own, &files, &cause);
        if (status == FP4_UNSUPPORTED && !*cause.text)
            continue;
        if (status != FP4_OK)
            return fp4_fail(error, status, "%s", cause.text);
        fp4_task task = {.problem = own->problem, .shape = own->shape, .out_type = FP4_BF16};
        int culprit = own->shape.m > FP4_MAX_DIMENSION ? FP4_OPERAND_A : FP4_OPERAND_B;
        return fp4_about(files.product.operands[culprit].name, fp4_task_validate(&task, error),
                         error);
    }
    return fp4_fail(error, FP4_INVALID,
                    "no selected variant takes these operands: they are for other problems");
}

fp4_status fp4_own_data_adopt(fp4_own_data *own, fp4_request *request,
                              const fp4_variant_list *known, const fp4_observer *observer,
                              fp4_error *error) {
    FP4_TRY(load(own, request, known, error));
    request->suite.count = own->has_a ? 1 : request->suite.count;
    for (int i = 0; i < request->suite.count; i++) {
        fp4_suite_item *item = &request->suite.items[i];
        int64_t m = own->has_a ? own->shape.m : item->shape.m;
        *item = (fp4_suite_item){own->problem, own->shape, ""};
        item->shape.m = m;
    }
    for (int i = 0; i < FP4_COUNT(own->warnings); i++) {
        fp4_event event = {.kind = FP4_EVENT_NOTICE};
        event.text = fp4_linef("warning: %s", own->warnings[i].text);
        if (*own->warnings[i].text)
            FP4_TRY(observer->notify(observer->context, &event, error));
    }
    return FP4_OK;
}
