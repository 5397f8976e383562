#include "experiments/harness/sweep/entries.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "support/grow.h"
#include "support/line.h"
#include "variants/auto.h"

static int matches(const char *pattern, const fp4_listed_variant *listing) {
    return fnmatch(pattern, listing->variant->name, 0) == 0;
}

int fp4_is_selected(const fp4_request *request, const fp4_variant_list *known,
                    const fp4_listed_variant *listing) {
    if (request->budget > 0 && listing->plugin < 0 && !fp4_is_step(listing->variant))
        return 0;
    if (listing->plugin >= 0 || (request->pattern_count == 0 && known->plugins == 0))
        return 1;
    for (int i = 0; i < request->pattern_count; i++)
        if (matches(request->patterns[i], listing))
            return 1;
    /* With no pattern, a plugin runs beside the variants of its own problem and target. */
    for (int64_t i = 0; request->pattern_count == 0 && i < known->count; i++) {
        const fp4_listed_variant *other = &known->listings[i];
        if (other->plugin >= 0 && other->problem == listing->problem &&
            other->target == listing->target)
            return 1;
    }
    return 0;
}

fp4_status fp4_validate_patterns(const fp4_request *request, const fp4_variant_list *known,
                                 fp4_error *error) {
    for (int i = 0; i < request->pattern_count; i++) {
        const char *pattern = request->patterns[i];
        int found = 0, is_part = 0;
        for (int64_t j = 0; j < known->count; j++) {
            found |= matches(pattern, &known->listings[j]);
            is_part |= strstr(known->listings[j].variant->name, pattern) != NULL;
        }
        if (!found && is_part)
            return fp4_fail(error, FP4_INVALID, "no variant matches '%s'; some match '*%s*'",
                            pattern, pattern);
        if (!found)
            return fp4_fail(error, FP4_INVALID,
                            "no variant in this build matches '%s'; 'fp4lab list' names them",
                            pattern);
    }
    return FP4_OK;
}

int fp4_is_choice(const fp4_parameter *parameter, int value) {
    for (int i = 0; i < parameter->count; i++)
        if (value == parameter->choices[i])
            return 1;
    return value == parameter->preset;
}

static fp4_status validate_value(const fp4_request *request, const fp4_variant_list *known,
                                 const char *name, int value, fp4_error *error) {
    const fp4_variant *owner = NULL;
    for (int64_t i = 0; i < known->count; i++) {
        const fp4_variant *variant = known->listings[i].variant;
        int index = fp4_parameter_index(variant, name);
        if (index < 0 || !fp4_is_selected(request, known, &known->listings[i]))
            continue;
        if (fp4_is_choice(&variant->parameters[index], value))
            return FP4_OK;
        owner = variant;
    }
    if (!owner)
        return fp4_fail(error, FP4_INVALID,
                        "no selected variant has a parameter '%s'; 'fp4lab list' names them", name);
    const fp4_parameter *parameter = &owner->parameters[fp4_parameter_index(owner, name)];
    fp4_line choices = {""};
    for (int i = 0; i < parameter->count; i++)
        choices = fp4_linef("%s%s%d", choices.text, i ? ", " : "", parameter->choices[i]);
    return fp4_fail(error, FP4_INVALID, "no selected variant takes %s=%d; %s takes %s", name, value,
                    owner->name, choices.text);
}

const fp4_setting *fp4_setting_for(const fp4_request *request, const fp4_parameter *parameter) {
    for (int i = 0; i < request->setting_count; i++)
        if (strcmp(request->settings[i].name, parameter->name) == 0)
            return &request->settings[i];
    return NULL;
}

/* The values that one parameter takes in this sweep. */
static int values_of(const fp4_request *request, const fp4_parameter *parameter,
                     const int **values) {
    const fp4_setting *setting = fp4_setting_for(request, parameter);
    if (setting) {
        *values = setting->values;
        return setting->count;
    }
    int takes_all = request->all_configs && parameter->count > 0;
    *values = takes_all ? parameter->choices : &parameter->preset;
    return takes_all ? parameter->count : 1;
}

static fp4_status add_configs(const fp4_request *request, const fp4_listed_variant *listing,
                              fp4_entries *entries, fp4_error *error) {
    const fp4_variant *variant = listing->variant;
    for (int number = 0;; number++) {
        fp4_sweep_entry entry = {.listing = listing};
        int rest = number;
        for (int i = fp4_parameter_count(variant) - 1; i >= 0; i--) {
            const int *values = NULL;
            int count = values_of(request, &variant->parameters[i], &values);
            entry.config.values[i] = values[rest % count];
            rest /= count;
        }
        if (rest > 0)
            return FP4_OK;
        if (entries->count == FP4_MAX_ROWS)
            return fp4_fail(error, FP4_INVALID, "more than the limit of %d configurations",
                            FP4_MAX_ROWS);
        fp4_sweep_entry *items =
            fp4_grow(entries->items, entries->count, &entries->capacity, sizeof entry);
        if (!items)
            return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
        items[entries->count++] = entry;
        entries->items = items;
    }
}

static int has_shape_for(const fp4_suite *suite, fp4_problem problem) {
    for (int i = 0; i < suite->count; i++)
        if (suite->items[i].problem == problem)
            return 1;
    return 0;
}

static fp4_status validate_option(const fp4_option_setting *setting, const fp4_entries *entries,
                                  fp4_error *error) {
    int is_known = 0;
    for (int64_t i = 0; i < entries->count; i++) {
        fp4_instance instance = {.task.problem = entries->items[i].listing->problem};
        if (fp4_option_index(fp4_descriptor_of(instance.task.problem), setting->name) < 0)
            continue;
        is_known = 1;
        for (int value = 0; value < setting->count; value++)
            FP4_TRY(fp4_option_setting_apply(setting, value, &instance, error));
    }
    if (is_known)
        return FP4_OK;
    return fp4_fail(error, FP4_INVALID,
                    "no selected problem has an option '%s'; 'fp4lab list' names them",
                    setting->name);
}

/* Says which rule of a selected variant's problem the first shape breaks, if any. */
static fp4_status refuse_shapes(const fp4_request *request, const fp4_variant_list *known,
                                fp4_error *error) {
    fp4_error reason = {"they are for other problems"};
    for (int64_t i = 0; i < known->count && request->suite.count > 0; i++) {
        fp4_task task = {known->listings[i].problem, request->suite.items->shape, FP4_BF16, 0};
        if (!fp4_is_selected(request, known, &known->listings[i]))
            continue;
        (void)fp4_task_validate(&task, &reason);
        break;
    }
    return fp4_fail(error, FP4_INVALID, "no selected variant takes any of these shapes: %s",
                    reason.text);
}

fp4_status fp4_entries_select(const fp4_request *request, const fp4_variant_list *known,
                              fp4_entries *entries, fp4_error *error) {
    FP4_TRY(fp4_validate_patterns(request, known, error));
    for (int i = 0; i < request->setting_count; i++)
        for (int j = 0; j < request->settings[i].count; j++)
            FP4_TRY(validate_value(request, known, request->settings[i].name,
                                   request->settings[i].values[j], error));
    for (int64_t i = 0; i < known->count; i++) {
        const fp4_listed_variant *listing = &known->listings[i];
        if (fp4_is_selected(request, known, listing) &&
            has_shape_for(&request->suite, listing->problem))
            FP4_TRY(add_configs(request, listing, entries, error));
    }
    for (int i = 0; entries->count > 0 && i < request->option_count; i++)
        FP4_TRY(validate_option(&request->options[i], entries, error));
    if (entries->count > 0)
        return FP4_OK;
    if (request->budget > 0)
        return fp4_fail(error, FP4_INVALID,
                        "nothing to tune: select numbered variants that take these shapes; auto "
                        "and the peers are not searched");
    return refuse_shapes(request, known, error);
}
