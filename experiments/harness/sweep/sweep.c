#include "experiments/harness/sweep/sweep.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/harness/sweep/own_data.h"
#include "experiments/harness/sweep/stage.h"
#include "support/line.h"
#include "variants/registry.h"

typedef struct schedule {
    fp4_sweep *sweep;
    const fp4_variant_list *known;
    fp4_stage_work work;
    const fp4_observer *observer;
    fp4_entries entries;
    fp4_own_data own;
    fp4_target targets[FP4_MAX_TARGETS];
} schedule;

fp4_line fp4_describe_device(const fp4_device *device) {
    if (device->is_model)
        return fp4_linef("%s: %s (a model, so there are no times)%s%s", device->runtime->target,
                         device->name, *device->driver ? "; " : "", device->driver);
    return fp4_linef("%s: %s, %d %s, %.4g MiB of cache%s%s", device->runtime->target, device->name,
                     device->units, fp4_is_host(device) ? "threads" : "multiprocessors",
                     (double)device->cache_bytes / (1 << 20), *device->driver ? ", driver " : "",
                     device->driver);
}

fp4_folder fp4_failure_folder(const fp4_request *request, const fp4_outcome *outcome) {
    const fp4_row *row = &outcome->row;
    fp4_folder folder;
    (void)snprintf(folder.text, sizeof folder.text, "%s/%s_%s_%s_%" PRId64, request->failures_to,
                   row->variant, fp4_name_shape(row->shape).text, row->data, outcome->number + 1);
    for (char *at = folder.text + strlen(request->failures_to) + 1; (at = strchr(at, '/'));)
        *at = '_';
    return folder;
}

static fp4_status open_target(schedule *all, int index, fp4_error *error) {
    const fp4_runtime *runtime = all->known->runtimes[index];
    fp4_target *target = &all->targets[index];
    fp4_event event = {.kind = FP4_EVENT_NOTICE};
    fp4_error cause;
    target->device.runtime = runtime;
    fp4_status status = runtime->open(&target->device, &cause);
    if (status == FP4_OK) {
        target->arena =
            (fp4_arena){.device = &target->device, .is_guarded = !all->sweep->request.omits_guards};
        /* On the host a fence would take a function's caller down with it. */
        target->arena.omits_fences =
            all->sweep->request.abilities.is_function && fp4_is_host(&target->device);
        target->timed_arena = target->arena;
        target->timed_arena.omits_fences |= !fp4_is_host(&target->device);
        event.text = fp4_describe_device(&target->device);
    } else if (status == FP4_UNSUPPORTED) {
        fp4_fail(&target->absence, status, "no %s device: %s", runtime->target, cause.text);
        fp4_fail(&event.text, status, "%s: no device (%s)", runtime->target, cause.text);
    } else {
        return fp4_fail(error, status, "cannot open the %s device: %s", runtime->target,
                        cause.text);
    }
    return all->observer->notify(all->observer->context, &event, error);
}

/* Variants without a device are left out, unless they were asked for: those get skipped rows.
 * For timing, a model is no device. */
static fp4_status open_targets(schedule *all, fp4_error *error) {
    unsigned tried = 0;
    int64_t kept = 0;
    for (int64_t i = 0; i < all->entries.count; i++) {
        fp4_sweep_entry entry = all->entries.items[i];
        int index = entry.listing->target;
        if (!(tried >> index & 1))
            FP4_TRY(open_target(all, index, error));
        tried |= 1U << index;
        const fp4_device *device = all->targets[index].arena.device;
        int serves = device && !(device->is_model && all->sweep->request.protocols);
        if (serves || all->sweep->request.pattern_count > 0 || entry.listing->plugin >= 0)
            all->entries.items[kept++] = entry;
    }
    all->entries.count = kept;
    return FP4_OK;
}

static void close_targets(schedule *all) {
    for (int i = 0; i < FP4_MAX_TARGETS; i++) {
        fp4_arena *arena = &all->targets[i].arena;
        fp4_arena_free(arena);
        fp4_arena_free(&all->targets[i].timed_arena);
        if (arena->device)
            arena->device->runtime->close(arena->device);
    }
}

/* The stage of one instance that starts at entry `first`: the entries of one problem and target. */
static fp4_stage stage_at(schedule *all, const fp4_instance *instance, int64_t first) {
    const fp4_sweep_entry *entries = all->entries.items + first;
    const fp4_listed_variant *listing = entries->listing;
    fp4_stage stage = {.sweep = all->sweep,
                       .observer = all->observer,
                       .own = &all->own,
                       .target = &all->targets[listing->target],
                       .instance = *instance,
                       .entries = entries};
    while (first + stage.count < all->entries.count &&
           entries[stage.count].listing->problem == listing->problem &&
           entries[stage.count].listing->target == listing->target)
        stage.count++;
    return stage;
}

static int wider(int width, const char *text) {
    return (int)strlen(text) > width ? (int)strlen(text) : width;
}

static fp4_status walk_stages(schedule *all, const fp4_instance *instance, int runs,
                              fp4_sweep_extent *extent, fp4_error *error) {
    for (int64_t first = 0; first < all->entries.count;) {
        fp4_stage stage = stage_at(all, instance, first);
        first += stage.count;
        if (stage.entries->listing->problem != instance->task.problem)
            continue;
        stage.first_row = extent->rows;
        extent->rows += all->sweep->request.budget > 0 ? 1 : fp4_stage_rows(&stage);
        if (extent->rows > FP4_MAX_ROWS)
            return fp4_fail(error, FP4_INVALID, "more than the limit of %d rows", FP4_MAX_ROWS);
        extent->shape_width = wider(extent->shape_width, fp4_name_shape(instance->task.shape).text);
        if (runs)
            FP4_TRY(all->work(&stage, error));
    }
    return FP4_OK;
}

/* Numbers the rows, the same way in every worker, and runs them if asked to. */
static fp4_status walk(schedule *all, int runs, fp4_sweep_extent *extent, fp4_error *error) {
    const fp4_request *request = &all->sweep->request;
    *extent = (fp4_sweep_extent){0};
    for (int i = 0; i < request->suite.count; i++) {
        fp4_instance instance;
        for (int64_t number = 0;
             fp4_request_instance(request, &request->suite.items[i], number, &instance); number++)
            FP4_TRY(walk_stages(all, &instance, runs, extent, error));
    }
    for (int64_t i = 0; i < all->entries.count; i++)
        extent->variant_width =
            wider(extent->variant_width, all->entries.items[i].listing->variant->name);
    return FP4_OK;
}

static fp4_status run(schedule *all, fp4_error *error) {
    const fp4_request *request = &all->sweep->request;
    fp4_event start = {.kind = FP4_EVENT_START};
    if (request->data == 1U << FP4_DATA_OWN)
        FP4_TRY(
            fp4_own_data_adopt(&all->own, &all->sweep->request, all->known, all->observer, error));
    FP4_TRY(fp4_entries_select(request, all->known, &all->entries, error));
    FP4_TRY(open_targets(all, error));
    FP4_TRY(walk(all, 0, &start.extent, error));
    if (start.extent.rows == 0)
        return fp4_fail(error, FP4_UNSUPPORTED, "no variant for these shapes has a device here");
    if (*request->save_to && start.extent.rows != 1)
        return fp4_fail(error, FP4_INVALID,
                        "only one run can be saved, but the options select %" PRId64
                        ": give one variant, shape, kind of data and configuration",
                        start.extent.rows);
    FP4_TRY(all->observer->notify(all->observer->context, &start, error));
    return walk(all, 1, &start.extent, error);
}

fp4_status fp4_sweep_run(fp4_sweep *sweep, const fp4_variant_list *known, fp4_stage_work work,
                         const fp4_observer *observer, fp4_error *error) {
    schedule all = {.sweep = sweep, .known = known, .work = work, .observer = observer};
    fp4_status status = run(&all, error);
    close_targets(&all);
    free(all.entries.items);
    fp4_pool_free(&all.own.pool);
    return status;
}

fp4_status fp4_variant_list_installed(fp4_variant_list *known, const fp4_request *request,
                                      fp4_error *error) {
    FP4_TRY(fp4_variant_list_create(known, fp4_runtimes, fp4_variants, error));
    for (int i = 0; i < request->plugin_count; i++)
        FP4_TRY(fp4_variant_list_load(known, request->plugins[i], error));
    return FP4_OK;
}
