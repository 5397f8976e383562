#include "experiments/harness/tuning/space.h"

#include <stdlib.h>

#include "experiments/harness/check/buffers.h"

int fp4_config_distance(const fp4_config *a, const fp4_config *b) {
    int distance = 0;
    for (int i = 0; i < FP4_MAX_PARAMETERS; i++)
        distance += a->values[i] != b->values[i];
    return distance;
}

/* Of all that a launch can learn from its plan about the configuration. */
static uint64_t digest_of(const fp4_plan *plan) {
    const int64_t sizes[] = {plan->workspace_bytes, plan->state_bytes, plan->tile_rows,
                             plan->tile_cols, plan->overlaps};
    return fp4_digest(sizes, sizeof sizes) * 3 + fp4_digest(plan->details, sizeof plan->details);
}

static int by_promise(const void *left, const void *right) {
    const fp4_candidate *a = left, *b = right;
    if (a->expected_clocks != b->expected_clocks)
        return a->expected_clocks < b->expected_clocks ? -1 : 1;
    return a->distance != b->distance ? a->distance - b->distance : a->order - b->order;
}

/* Adds the entry to the last family, if it plans. */
static fp4_status add(fp4_space *space, const fp4_stage *stage, const fp4_sweep_entry *entry,
                      fp4_job *job, fp4_error *error) {
    const fp4_row *row = &job->outcome.row;
    if (fp4_stage_plan(stage, entry, stage->first_row, fp4_data_name(FP4_DATA_CONTEST), "check",
                       job) != FP4_OK)
        return fp4_fail(error, FP4_DEVICE_ERROR, "%s: %s", row->variant, row->note);
    if (row->verdict >= FP4_FAIL)
        return FP4_OK;
    fp4_candidate *candidate = &space->candidates[space->count];
    *candidate = (fp4_candidate){.family = space->family_count,
                                 .order = space->count++,
                                 .expected_clocks = job->plan.expected_clocks,
                                 .digest = digest_of(&job->plan)};
    return fp4_config_parse(entry->listing->variant, row->config, &candidate->config, error);
}

/* The variant's presets, as far as the request leaves the parameters open. */
static fp4_sweep_entry preset_of(const fp4_request *request, fp4_sweep_entry entry) {
    const fp4_variant *variant = entry.listing->variant;
    for (int i = 0; i < fp4_parameter_count(variant); i++)
        if (!fp4_setting_for(request, &variant->parameters[i]))
            entry.config.values[i] = variant->parameters[i].preset;
    return entry;
}

static void sort_family(fp4_space *space, fp4_family *family) {
    fp4_candidate *all = space->candidates;
    for (int i = family->first; i < family->end; i++)
        all[i].distance = fp4_config_distance(&all[i].config, &all[family->first].config);
    qsort(all + family->first, (size_t)(family->end - family->first), sizeof *all, by_promise);
    for (family->preset = family->first; all[family->preset].order != family->first;)
        family->preset++;
}

fp4_status fp4_space_create(fp4_space *space, const fp4_stage *stage, fp4_job *job,
                            fp4_error *error) {
    /* At most, every entry is a variant of its own, and brings a preset. */
    space->candidates = calloc(2 * (size_t)stage->count, sizeof *space->candidates);
    space->families = calloc((size_t)stage->count, sizeof *space->families);
    if (!space->candidates || !space->families)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    for (const fp4_sweep_entry *entry = stage->entries, *end = entry + stage->count; entry < end;) {
        fp4_family family = {.listing = entry->listing, .first = space->count};
        fp4_sweep_entry preset = preset_of(&stage->sweep->request, *entry);
        FP4_TRY(add(space, stage, &preset, job, error));
        for (; entry < end && entry->listing == family.listing; entry++)
            FP4_TRY(add(space, stage, entry, job, error));
        family.end = space->count;
        if (family.end == family.first)
            continue;
        sort_family(space, &family);
        space->families[space->family_count++] = family;
    }
    return FP4_OK;
}

void fp4_space_free(fp4_space *space) {
    free(space->candidates);
    free(space->families);
    *space = (fp4_space){0};
}

void fp4_space_mark_tried(fp4_space *space, int candidate) {
    fp4_candidate *all = space->candidates;
    const fp4_family *family = &space->families[all[candidate].family];
    for (int i = family->first; i < family->end; i++)
        all[i].is_tried |= all[i].digest == all[candidate].digest;
}
