/* From an entry to a job: the row's description, and the plan or the reason for having none. */
#include <stdio.h>
#include <string.h>

#include "experiments/harness/sweep/stage.h"
#include "experiments/results/stamp.h"

#define SET(field, text) (void)snprintf(field, sizeof(field), "%s", text)

static void describe_asked(const fp4_sweep_entry *entry, char *text, size_t size) {
    const fp4_variant *variant = entry->listing->variant;
    for (int i = 0; i < fp4_parameter_count(variant); i++) {
        size_t used = strlen(text);
        if (entry->config.values[i] != variant->parameters[i].preset)
            (void)snprintf(text + used, size - used, "%s%s=%d", used ? " " : "",
                           variant->parameters[i].name, entry->config.values[i]);
    }
}

static fp4_row describe(const fp4_stage *stage, const fp4_sweep_entry *entry) {
    const fp4_variant *variant = entry->listing->variant;
    const fp4_device *device = stage->target->arena.device;
    fp4_row row = fp4_row_blank();
    SET(row.problem, fp4_problem_describe(stage->instance.task.problem)->name);
    fp4_instance_format(&stage->instance, row.options, sizeof row.options);
    SET(row.variant, variant->name);
    SET(row.idea, variant->idea ? variant->idea : "");
    fp4_variant current = fp4_variant_current(variant);
    SET(row.builds_on, current.builds_on ? current.builds_on : "");
    row.regime = current.regime <= FP4_LONG_K ? current.regime : FP4_ANY_SHAPE;
    describe_asked(entry, row.asked, sizeof row.asked);
    memcpy(row.config, row.asked, sizeof row.config); /* until a plan has chosen the rest */
    row.shape = stage->instance.task.shape;
    SET(row.out_type, fp4_dtype_name(stage->instance.task.out_type));
    row.seed = stage->sweep->request.seed;
    row.verdict = FP4_EXACT;
    row.bytes = fp4_instance_bytes(&stage->instance);
    row.operations = fp4_instance_operations(&stage->instance);
    SET(row.commit, fp4_build_commit());
    SET(row.device, device ? device->name : "none");
    if (device) {
        SET(row.driver, device->driver);
        SET(row.compiler, device->compiler);
        row.clock_mhz = device->clock_mhz;
    }
    return row;
}

/* A value that only other variants of the sweep take skips this one. */
static fp4_status create_plan(const fp4_stage *stage, const fp4_variant *variant,
                              const char *protocol, fp4_config *config, fp4_plan *plan,
                              fp4_error *error) {
    if (!stage->target->arena.device)
        return fp4_fail(error, FP4_UNSUPPORTED, "%s", stage->target->absence.text);
    for (int i = 0; i < fp4_parameter_count(variant); i++)
        if (!fp4_is_choice(&variant->parameters[i], config->values[i]))
            return fp4_fail(error, FP4_UNSUPPORTED, "%s=%d is not one of its choices",
                            variant->parameters[i].name, config->values[i]);
    fp4_instance instance = stage->instance;
    if (fp4_instance_validate(&instance, error) != FP4_OK) /* these options, with this shape */
        return FP4_UNSUPPORTED;
    if (strcmp(protocol, fp4_protocol_name(FP4_SINGLE)) == 0) /* the contests promise nothing */
        instance.task.constant_weights = 0;
    return fp4_plan_create_for(variant, stage->target->arena.device, &instance, config, plan,
                               error);
}

fp4_status fp4_stage_plan(const fp4_stage *stage, const fp4_sweep_entry *entry, int64_t number,
                          const char *data, const char *protocol, fp4_job *job) {
    const fp4_variant *variant = entry->listing->variant;
    const fp4_request *request = &stage->sweep->request;
    fp4_row *row = &job->outcome.row;
    *job = (fp4_job){.outcome = {.number = number,
                                 .row = describe(stage, entry),
                                 .outputs = fp4_instance_outputs(&stage->instance),
                                 .plugin = entry->listing->plugin,
                                 .trial = entry->trial},
                     .variant = variant,
                     .asked = entry->config,
                     .progress = &stage->sweep->progress};
    job->is_function = entry->listing->plugin >= 0 && request->abilities.is_function;
    job->is_submission =
        job->is_function || (entry->listing->plugin >= 0 && *request->submission.file);
    SET(row->data, data);
    SET(row->protocol, protocol);

    fp4_job_enter(job, FP4_PHASE_PLAN);
    fp4_config config = entry->config;
    fp4_error error = {"its plan gave no reason"};
    fp4_status status = create_plan(stage, variant, protocol, &config, &job->plan, &error);
    if (status != FP4_OK) {
        fp4_row_reject(row, status == FP4_UNSUPPORTED ? FP4_SKIPPED : FP4_FAIL, error.text);
        return status == FP4_DEVICE_ERROR ? status : FP4_OK;
    }
    fp4_config_format(variant, &config, row->config, sizeof row->config);
    (void)snprintf(row->note, sizeof row->note, "%.*s", (int)sizeof job->plan.note, job->plan.note);
    return FP4_OK;
}
