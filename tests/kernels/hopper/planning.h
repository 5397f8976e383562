/* Planning for a card that is only described. */
#ifndef FP4_TESTS_KERNELS_HOPPER_PLANNING_H
#define FP4_TESTS_KERNELS_HOPPER_PLANNING_H

#include <stdio.h>

#include "tests/reference/support.h"

#include "variants/registry.h"

static inline fp4_device card(const char *name, int architecture, int units, int shared_kib) {
    fp4_device device = {.runtime = fp4_runtime_find("hopper"),
                         .architecture = architecture,
                         .units = units,
                         .cache_bytes = 50 << 20,
                         .shared_bytes = (int64_t)shared_kib << 10};
    (void)snprintf(device.name, sizeof device.name, "%s", name);
    return device;
}

static inline fp4_instance instance_of(fp4_problem problem, fp4_shape shape, const char *options) {
    fp4_task task = {problem, shape, fp4_problem_describe(problem)->out_type, 1};
    fp4_instance instance = fp4_instance_of(&task);
    FP4_REQUIRE_OK(fp4_instance_parse(&instance, options, &error));
    return instance;
}

static inline fp4_status plan_instance(fp4_device *device, const char *step,
                                       const fp4_instance *instance, const char *settings,
                                       fp4_plan *plan, fp4_error *error) {
    char name[96];
    (void)snprintf(name, sizeof name, "%s/hopper/%s",
                   fp4_problem_describe(instance->task.problem)->name, step);
    const fp4_variant *variant = fp4_variant_find(name);
    cr_assert_not_null(variant, "%s", name);
    fp4_config config = fp4_config_preset(variant);
    FP4_TRY(fp4_config_parse(variant, settings, &config, error));
    return fp4_plan_create_for(variant, device, instance, &config, plan, error);
}

#endif
