#include "variants/auto.h"

#include <stdio.h>
#include <string.h>

#include "support/line.h"
#include "variants/registry.h"
#include "variants/tuning.h"

typedef struct question {
    const fp4_auto_sources *sources;
    const fp4_plan *asked; /* auto's own */
    int may_overlap;
} question;

typedef struct choice {
    fp4_plan plan;
    fp4_config config;
} choice;

static const char *step_name(const char *name) {
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

int fp4_is_step(const fp4_variant *variant) {
    char first = *step_name(variant->name);
    return first >= '0' && first <= '9';
}

/* A parameter that this `auto` lacks is on. */
static int is_on(const fp4_variant *variant, const fp4_config *config, const char *name) {
    int index = fp4_parameter_index(variant, name);
    return index < 0 || config->values[index];
}

static int is_eligible(const question *ask, const fp4_variant *variant) {
    return fp4_is_step(variant) && fp4_same_ladder(ask->asked->variant->name, variant->name);
}

static fp4_status plan_step(const question *ask, const fp4_variant *variant, const char *settings,
                            choice *made, fp4_error *error) {
    made->config = fp4_config_preset(variant);
    FP4_TRY(fp4_config_parse(variant, settings, &made->config, error));
    int overlap = fp4_parameter_index(variant, "overlap");
    if (overlap >= 0 && !ask->may_overlap)
        made->config.values[overlap] = 0;
    fp4_instance instance = fp4_plan_instance(ask->asked);
    return fp4_plan_create_for(variant, ask->asked->device, &instance, &made->config, &made->plan,
                               error);
}

/* Any estimate beats none, and among equals the later step wins. */
static int is_preferred(const fp4_plan *later, const fp4_plan *earlier) {
    return earlier->expected_clocks <= 0 ||
           (later->expected_clocks > 0 && later->expected_clocks <= earlier->expected_clocks);
}

static fp4_status choose_by_rule(const question *ask, choice *best, fp4_error *error) {
    fp4_error refusal = {"this build has no step for it"};
    *best = (choice){0};
    for (const fp4_variant *const *variant = ask->sources->variants; *variant; variant++) {
        if (!is_eligible(ask, *variant))
            continue;
        choice made;
        fp4_status status = plan_step(ask, *variant, "", &made, &refusal);
        if (status == FP4_OK && is_preferred(&made.plan, &best->plan))
            *best = made;
        if (status != FP4_OK)
            fp4_fail(&refusal, status, "%s: %s", step_name((*variant)->name), refusal.text);
        if (status != FP4_OK && status != FP4_UNSUPPORTED)
            return fp4_fail(error, status, "%s", refusal.text);
    }
    if (best->plan.variant)
        return FP4_OK;
    return fp4_fail(error, FP4_UNSUPPORTED, "no step takes this case (%s)", refusal.text);
}

static fp4_status choose_by_entry(const question *ask, const fp4_tuned *entry, choice *made,
                                  fp4_error *error) {
    fp4_line settings = fp4_linef("%.*s", (int)strcspn(entry->config, ";"), entry->config);
    for (const fp4_variant *const *variant = ask->sources->variants; *variant; variant++)
        if (is_eligible(ask, *variant) && strcmp((*variant)->name, entry->variant) == 0)
            return plan_step(ask, *variant, settings.text, made, error);
    return fp4_fail(error, FP4_UNSUPPORTED, "there is no step %s", step_name(entry->variant));
}

/* Entries are found from the end, so the user's go last. `*builtin` counts the others. */
static fp4_status load_tables(const fp4_auto_sources *sources, fp4_tuning *table, int64_t *builtin,
                              fp4_error *error) {
    fp4_error cause;
    for (const char *const *text = sources->builtin_tables; *text; text++) {
        fp4_status status = fp4_tuning_parse(*text, table, &cause);
        if (status != FP4_OK)
            return fp4_fail(error, status, "a built-in tuning table: %s", cause.text);
    }
    *builtin = table->count;
    return sources->user_table ? fp4_tuning_read(sources->user_table, table, error) : FP4_OK;
}

static fp4_status choose(const question *ask, const fp4_tuning *table, int64_t builtin,
                         choice *made, fp4_line *how, fp4_error *error) {
    fp4_tuned key = {.shape = ask->asked->task.shape};
    (void)snprintf(key.device, sizeof key.device, "%s", ask->asked->device->name);
    (void)snprintf(key.variant, sizeof key.variant, "%s", ask->asked->variant->name);
    fp4_instance instance = fp4_plan_instance(ask->asked);
    FP4_TRY(fp4_tuned_set_options(&key, &instance, error));
    const fp4_tuned *entry = table->items ? fp4_tuning_find(table, &key) : NULL;
    *how = fp4_linef("by rule");
    if (!entry)
        return choose_by_rule(ask, made, error);

    const char *whose = entry - table->items < builtin ? "the built-in" : "your";
    fp4_error cause = {""};
    fp4_status status = choose_by_entry(ask, entry, made, &cause);
    *how = fp4_linef("by %s table", whose);
    if (status == FP4_OK)
        return FP4_OK;
    if (status != FP4_INVALID && status != FP4_UNSUPPORTED)
        return fp4_fail(error, status, "%s", cause.text);
    *how = fp4_linef("by rule; %s table's entry is stale: %s", whose, cause.text);
    return choose_by_rule(ask, made, error);
}

static void describe(choice *made, const char *how) {
    fp4_plan *plan = &made->plan;
    char config[sizeof plan->note];
    fp4_config_format(plan->variant, &made->config, config, sizeof config);
    fp4_line note = fp4_linef("%s%s%s, %s%s%s", step_name(plan->variant->name), *config ? " " : "",
                              config, how, *plan->note ? "; " : "", plan->note);
    (void)snprintf(plan->note, sizeof plan->note, "%.*s", (int)sizeof plan->note - 1, note.text);
}

fp4_status fp4_auto_plan_from(const fp4_auto_sources *sources, fp4_plan *plan,
                              const fp4_config *config, fp4_error *error) {
    question ask = {sources, plan, is_on(plan->variant, config, "overlap")};
    fp4_tuning table = {0};
    int64_t builtin = 0;
    choice made = {0};
    fp4_line how;
    fp4_status status = FP4_OK;
    if (is_on(plan->variant, config, "table"))
        status = load_tables(sources, &table, &builtin, error);
    if (status == FP4_OK)
        status = choose(&ask, &table, builtin, &made, &how, error);
    fp4_tuning_free(&table);
    FP4_TRY(status);
    describe(&made, how.text);
    *plan = made.plan;
    return FP4_OK;
}

fp4_status fp4_auto_plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    fp4_auto_sources sources = {fp4_variants, fp4_builtin_tunings, fp4_tuning_user_path()};
    return fp4_auto_plan_from(&sources, plan, config, error);
}

fp4_status fp4_auto_launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    return plan->variant->launch(plan, args, error);
}
