#include "experiments/harness/submission/adapter.h"

#include <stdio.h>

#include "experiments/harness/data/testbench.h"

static const fp4_contest *contest_of(const fp4_plan *plan) {
    return fp4_testbench_of(plan->task.problem)->contest;
}

static fp4_adapter *adapter_of(const fp4_plan *plan) {
    return plan->device->context;
}

static fp4_status finish(const fp4_adapter *adapter, fp4_error *error) {
    return adapter->device->runtime->finish(adapter->device, error);
}

/* A device fault reaches the host as an exception like any other, so the device is asked. */
static fp4_status classify(fp4_adapter *adapter, fp4_status status, fp4_error *error) {
    if (status == FP4_UNSUPPORTED && !adapter->last_call.is_undecided)
        adapter->obstacle = *error;
    if (status != FP4_OK && adapter->manner == FP4_CALL_ALONE && finish(adapter, NULL) != FP4_OK)
        return FP4_DEVICE_ERROR;
    return status;
}

fp4_status fp4_adapter_plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    (void)config;
    fp4_adapter *adapter = (fp4_adapter *)plan->variant;
    fp4_adapter_attach(adapter, plan->device);
    plan->device = &adapter->proxy;
    adapter->last_call = (fp4_call_report){0};
    if (adapter->loaded.prepares)
        (void)snprintf(plan->note, sizeof plan->note, "its weights are prepared, untimed");
    return classify(adapter, adapter->host->begin(error), error);
}

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    if (contest_of(plan)->prepared_bytes)
        plan->prepared_bytes = contest_of(plan)->prepared_bytes(&plan->task);
    return fp4_adapter_plan(plan, config, error);
}

fp4_status fp4_adapter_settle(fp4_adapter *adapter, fp4_status status, fp4_error *error) {
    FP4_TRY(classify(adapter, status, error));
    return finish(adapter, error);
}

static fp4_status prepare(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    fp4_adapter *adapter = adapter_of(plan);
    if (contest_of(plan)->prepare)
        FP4_TRY(contest_of(plan)->prepare(adapter->device, &plan->task, args, error));
    if (!adapter->loaded.prepares)
        return FP4_OK;
    fp4_tuple tuple = contest_of(plan)->tuple(&plan->task, args);
    FP4_TRY(finish(adapter, error));
    return fp4_adapter_settle(adapter, adapter->host->prepare(&tuple, error), error);
}

fp4_status fp4_adapter_deliver(fp4_adapter *adapter, fp4_error *error) {
    FP4_TRY(finish(adapter, error));
    if (!adapter->last_call.is_elsewhere)
        return FP4_OK;
    return fp4_adapter_settle(adapter, adapter->host->deliver(NULL, error), error);
}

fp4_status fp4_adapter_call(fp4_adapter *adapter, const fp4_tuple *tuple, fp4_error *error) {
    fp4_call_manner manner = adapter->manner;
    void *stream = manner >= FP4_CALL_RECORDED ? adapter->loaded.stream : NULL;
    if (manner == FP4_CALL_ALONE)
        FP4_TRY(finish(adapter, error));
    else if (*adapter->last_call.stand_ins)
        return fp4_fail(error, FP4_UNSUPPORTED, "a stand-in has no time");
    FP4_TRY(
        classify(adapter, adapter->host->call(tuple, stream, &adapter->last_call, error), error));
    if (manner == FP4_CALL_ALONE)
        return fp4_adapter_deliver(adapter, error);
    if (manner == FP4_CALL_DELIVERED && adapter->last_call.is_elsewhere)
        return classify(adapter, adapter->host->deliver(stream, error), error);
    return FP4_OK;
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    fp4_tuple tuple = contest_of(plan)->tuple(&plan->task, args);
    return fp4_adapter_call(adapter_of(plan), &tuple, error);
}

void fp4_adapter_init(fp4_adapter *adapter, const char *name, const fp4_host *host,
                      const fp4_loaded *loaded) {
    adapter->host = host;
    adapter->loaded = *loaded;
    adapter->variant = (fp4_variant){.version = FP4_VARIANT_VERSION,
                                     .name = name,
                                     .idea = adapter->loaded.idea,
                                     .plan = plan,
                                     .launch = launch,
                                     .prepare = prepare};
}
