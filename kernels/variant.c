#include "kernels/variant.h"

#include <errno.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/descriptor.h"

fp4_variant fp4_variant_current(const fp4_variant *variant) {
    fp4_variant copy = {0};
    memcpy(&copy, variant, variant->version == 1 ? offsetof(fp4_variant, reads) : sizeof copy);
    return copy;
}

fp4_status fp4_variant_check_version(const fp4_variant *variant, fp4_error *error) {
    if (variant->version < 1 || variant->version > FP4_VARIANT_VERSION)
        return fp4_fail(error, FP4_INVALID, "its descriptor has version %d, not 1 to %d",
                        variant->version, FP4_VARIANT_VERSION);
    return FP4_OK;
}

int fp4_parameter_count(const fp4_variant *variant) {
    int count = 0;
    while (count < FP4_MAX_PARAMETERS && variant->parameters[count].name)
        count++;
    return count;
}

static int find_parameter(const fp4_variant *variant, const char *name, size_t length) {
    for (int i = 0; i < fp4_parameter_count(variant); i++) {
        const char *known = variant->parameters[i].name;
        if (strlen(known) == length && memcmp(known, name, length) == 0)
            return i;
    }
    return -1;
}

int fp4_parameter_index(const fp4_variant *variant, const char *name) {
    return find_parameter(variant, name, strlen(name));
}

fp4_config fp4_config_preset(const fp4_variant *variant) {
    fp4_config config = {{0}};
    for (int i = 0; i < fp4_parameter_count(variant); i++)
        config.values[i] = variant->parameters[i].preset;
    return config;
}

fp4_status fp4_config_parse(const fp4_variant *variant, const char *text, fp4_config *config,
                            fp4_error *error) {
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        int pair = (int)strcspn(text, " ");
        int name = (int)strcspn(text, "= ");
        int index = find_parameter(variant, text, (size_t)name);
        if (index < 0)
            return fp4_fail(error, FP4_INVALID, "%s has no parameter '%.*s'", variant->name, name,
                            text);
        char *end = NULL;
        errno = 0;
        long value = name + 1 < pair ? strtol(text + name + 1, &end, 10) : 0;
        if (end != text + pair || errno != 0 || value < INT_MIN || value > INT_MAX)
            return fp4_fail(error, FP4_INVALID, "'%.*s' is not name=integer", pair, text);
        config->values[index] = (int)value;
        text += pair;
    }
    return FP4_OK;
}

void fp4_config_format(const fp4_variant *variant, const fp4_config *config, char *text, int size) {
    int used = 0;
    text[0] = '\0';
    for (int i = 0; i < fp4_parameter_count(variant) && used < size; i++)
        used += snprintf(text + used, (size_t)(size - used), "%s%s=%d", i ? " " : "",
                         variant->parameters[i].name, config->values[i]);
}

static fp4_status validate_value(const fp4_parameter *parameter, int value, fp4_error *error) {
    if (value == parameter->preset)
        return FP4_OK;
    char choices[FP4_MAX_CHOICES * 14] = "";
    int used = 0;
    for (int i = 0; i < parameter->count && i < FP4_MAX_CHOICES; i++) {
        if (value == parameter->choices[i])
            return FP4_OK;
        used += snprintf(choices + used, sizeof choices - (size_t)used, "%s%d", i ? ", " : "",
                         parameter->choices[i]);
    }
    return fp4_fail(error, FP4_INVALID, "%s=%d is not one of %s", parameter->name, value, choices);
}

_Static_assert(sizeof(int64_t[FP4_DETAILS_BESIDE_OPTIONS]) + sizeof(int[FP4_MAX_OPTIONS]) ==
                   sizeof(((fp4_plan *)NULL)->details),
               "the options end the details");

static int has_options(const fp4_task *task) {
    const fp4_descriptor *problem = fp4_descriptor_of(task->problem);
    return problem && problem->options->name;
}

fp4_plan fp4_plan_blank(const fp4_variant *variant, fp4_device *device,
                        const fp4_instance *instance) {
    fp4_plan plan = {.variant = variant, .device = device, .task = instance->task};
    fp4_instance planned = fp4_instance_as_planned(*instance);
    if (has_options(&plan.task))
        memcpy(plan.details + FP4_DETAILS_BESIDE_OPTIONS, planned.options, sizeof planned.options);
    return plan;
}

fp4_instance fp4_plan_instance(const fp4_plan *plan) {
    fp4_instance instance = {.task = plan->task};
    if (has_options(&plan->task))
        memcpy(instance.options, plan->details + FP4_DETAILS_BESIDE_OPTIONS,
               sizeof instance.options);
    return instance;
}

int fp4_plan_option(const fp4_plan *plan, const char *name) {
    fp4_instance instance = fp4_plan_instance(plan);
    return fp4_instance_option(&instance, name);
}

fp4_status fp4_plan_create(const fp4_variant *variant, fp4_device *device, const fp4_task *task,
                           fp4_config *config, fp4_plan *plan, fp4_error *error) {
    fp4_instance instance = fp4_instance_of(task);
    return fp4_plan_create_for(variant, device, &instance, config, plan, error);
}

fp4_status fp4_plan_create_for(const fp4_variant *variant, fp4_device *device,
                               const fp4_instance *instance, fp4_config *config, fp4_plan *plan,
                               fp4_error *error) {
    const fp4_task *task = &instance->task;
    FP4_TRY(fp4_variant_check_version(variant, error));
    FP4_TRY(fp4_instance_validate(instance, error));
    char prefix[64];
    int length = snprintf(prefix, sizeof prefix, "%s/%s/",
                          fp4_problem_describe(task->problem)->name, device->runtime->target);
    if (strncmp(variant->name, prefix, (size_t)length) != 0)
        return fp4_fail(error, FP4_INVALID, "%s is not a variant of %s", variant->name, prefix);
    for (int i = 0; i < fp4_parameter_count(variant); i++)
        FP4_TRY(validate_value(&variant->parameters[i], config->values[i], error));

    *plan = fp4_plan_blank(variant, device, instance);
    fp4_instance before = fp4_plan_instance(plan);
    FP4_TRY(variant->plan(plan, config, error));
    if (memcmp(fp4_plan_instance(plan).options, before.options, sizeof before.options) != 0)
        return fp4_fail(error, FP4_INVALID, "%s wrote over the options: it has only %d details",
                        variant->name, FP4_DETAILS_BESIDE_OPTIONS);
    return FP4_OK;
}
