#include "experiments/harness/check/buffer_sets.h"

#include <inttypes.h>
#include <stddef.h>

#include "kernels/cuda/writer.h"

#pragma weak fp4_cuda_write

fp4_status fp4_buffer_sets_create(fp4_buffer_sets *sets, fp4_arena *arena, fp4_case *cases,
                                  int case_count, int count, fp4_error *error) {
    *sets =
        (fp4_buffer_sets){.arena = arena, .cases = cases, .case_count = case_count, .count = count};
    const fp4_instance *instance = &cases->inputs.instance;
    const fp4_buffer_spec *table = fp4_buffers_of(instance), *output = fp4_output_of(instance);
    for (int i = 0; table[i].name; i++)
        FP4_TRY(fp4_buffers_fit(&sets->parts[i], arena, table[i].name, count, cases->parts[i].bytes,
                                error));
    return fp4_buffers_fit(&sets->outputs, arena, output->name, count,
                           fp4_buffer_bytes(output, instance), error);
}

void fp4_buffer_sets_free(fp4_buffer_sets *sets) {
    for (int i = 0; i < FP4_MAX_BUFFERS; i++) {
        fp4_buffers_free(&sets->parts[i]);
        fp4_buffers_free(&sets->originals[i]);
    }
    fp4_buffers_free(&sets->outputs);
    *sets = (fp4_buffer_sets){0};
}

fp4_status fp4_buffer_sets_keep_originals(fp4_buffer_sets *sets, fp4_error *error) {
    const fp4_buffer_spec *table = fp4_buffers_of(&sets->cases->inputs.instance);
    for (int i = 0; table[i].name; i++)
        if (table[i].role == FP4_ACTIVATION)
            FP4_TRY(fp4_buffers_fit(&sets->originals[i], sets->arena, "a copy", sets->case_count,
                                    sets->parts[i].bytes, error));
    return FP4_OK;
}

fp4_status fp4_buffer_sets_write(const fp4_buffer_sets *sets, int set, void *stream,
                                 fp4_error *error) {
    fp4_device device = *sets->arena->device;
    device.stream = stream;
    void *to[FP4_MAX_BUFFERS];
    fp4_span from[FP4_MAX_BUFFERS];
    int count = 0;
    for (int i = 0; i < FP4_MAX_BUFFERS; i++) {
        const fp4_buffers *original = &sets->originals[i];
        to[count] = fp4_buffer_at(&sets->parts[i], set);
        from[count] = (fp4_span){fp4_buffer_at(original, set % sets->case_count), original->bytes};
        count += original->count > 0;
    }
    fp4_status status =
        fp4_cuda_write ? fp4_cuda_write(&device, to, from, count, error) : FP4_UNSUPPORTED;
    if (status != FP4_UNSUPPORTED)
        return status;
    for (int i = 0; i < count; i++)
        FP4_TRY(device.runtime->copy(&device, to[i], from[i].start, from[i].bytes, error));
    return FP4_OK;
}

static const void *content(const fp4_buffer_sets *sets, int part, int set) {
    return sets->cases[fp4_buffer_sets_case(sets, set)]
        .parts[part]
        .host[sets->poison == FP4_SECOND_POISON];
}

fp4_status fp4_buffer_sets_load(fp4_buffer_sets *sets, int first_case, uint8_t poison,
                                fp4_error *error) {
    fp4_device *device = sets->arena->device;
    int keeps_cases = sets->is_loaded && first_case == sets->first_case;
    if (keeps_cases && poison == sets->poison)
        return FP4_OK;
    sets->is_loaded = 0;
    sets->first_case = first_case;
    sets->poison = poison;
    for (int i = 0; i < FP4_MAX_BUFFERS; i++) {
        const fp4_buffers *part = &sets->parts[i];
        int is_padded = sets->cases->parts[i].host[0] != sets->cases->parts[i].host[1];
        for (int set = 0; part->count && (is_padded || !keeps_cases) && set < sets->case_count;
             set++)
            FP4_TRY(device->runtime->upload(device, fp4_buffer_at(part, set), content(sets, i, set),
                                            part->bytes, error));
        for (int set = 0; set < sets->originals[i].count; set++)
            FP4_TRY(device->runtime->copy(device, fp4_buffer_at(&sets->originals[i], set),
                                          fp4_buffer_at(part, set), part->bytes, error));
        FP4_TRY(fp4_buffers_set_guards(part, sets->case_count, poison, error));
        FP4_TRY(fp4_buffers_repeat(part, sets->case_count, error));
    }
    sets->is_loaded = 1;
    return FP4_OK;
}

fp4_status fp4_buffer_sets_verify_inputs(const fp4_buffer_sets *sets, fp4_error *error) {
    for (int i = 0; i < FP4_MAX_BUFFERS; i++) {
        const fp4_buffers *part = &sets->parts[i];
        const uint8_t *host = NULL;
        FP4_TRY(fp4_buffers_fetch(part, part->count, sets->poison, &host, error));
        for (int set = 0; set < part->count; set++) {
            int64_t at =
                fp4_first_difference(host + set * part->stride, content(sets, i, set), part->bytes);
            if (at >= 0)
                return fp4_fail(error, FP4_INVALID, "an input was changed: byte %" PRId64 " of %s",
                                at, part->name);
        }
    }
    return FP4_OK;
}

fp4_status fp4_scratch_fit(fp4_scratch *scratch, const fp4_plan *plan, const fp4_buffer_sets *sets,
                           fp4_error *error) {
    fp4_arena *arena = sets->arena;
    scratch->plan = plan;
    scratch->sets = sets;
    FP4_TRY(
        fp4_buffers_fit(&scratch->workspace, arena, "workspace", 1, plan->workspace_bytes, error));
    FP4_TRY(fp4_buffers_fit(&scratch->state, arena, "state", 1, plan->state_bytes, error));
    FP4_TRY(fp4_buffers_fit(&scratch->prepared, arena, "prepared", sets->count,
                            plan->prepared_bytes, error));
    return fp4_buffers_fill(&scratch->state, 1, 0, error);
}

void fp4_scratch_free(fp4_scratch *scratch) {
    fp4_buffers_free(&scratch->workspace);
    fp4_buffers_free(&scratch->state);
    fp4_buffers_free(&scratch->prepared);
}

static fp4_any_args args_of(const fp4_scratch *scratch, int set) {
    const fp4_buffer_sets *sets = scratch->sets;
    const fp4_buffer_spec *table = fp4_buffers_of(&sets->cases->inputs.instance);
    fp4_any_args all = sets->cases->inputs.host;
    all.args = (fp4_args){.workspace = fp4_buffer_at(&scratch->workspace, 0),
                          .state = fp4_buffer_at(&scratch->state, 0),
                          .prepared = fp4_buffer_at(&scratch->prepared, set),
                          .stream = sets->arena->device->stream};
    for (int i = 0; table[i].name; i++) {
        const fp4_buffers *buffers = table[i].role == FP4_OUTPUT ? &sets->outputs : &sets->parts[i];
        fp4_args_set(&all.args, table[i].place, fp4_buffer_at(buffers, set));
    }
    return all;
}

fp4_status fp4_scratch_reset(fp4_scratch *scratch, uint8_t poison, fp4_error *error) {
    const fp4_variant *variant = scratch->plan->variant;
    scratch->poison = poison;
    FP4_TRY(fp4_buffers_set_guards(&scratch->state, 1, poison, error));
    FP4_TRY(fp4_buffers_fill(&scratch->prepared, scratch->sets->count, poison, error));
    for (int set = 0; variant->prepare && set < scratch->sets->count; set++) {
        fp4_any_args all = args_of(scratch, set);
        FP4_TRY(variant->prepare(scratch->plan, &all.args, error));
    }
    return fp4_buffers_fill(&scratch->workspace, 1, poison, error);
}

const fp4_buffers *fp4_scratch_fenced_at(const fp4_scratch *scratch, const void *address) {
    const fp4_buffers *others[] = {&scratch->sets->outputs, &scratch->workspace, &scratch->state,
                                   &scratch->prepared};
    for (int i = 0; i < FP4_MAX_BUFFERS + FP4_COUNT(others); i++) {
        const fp4_buffers *buffers =
            i < FP4_MAX_BUFFERS ? &scratch->sets->parts[i] : others[i - FP4_MAX_BUFFERS];
        if (fp4_buffers_fence_holds(buffers, address))
            return buffers;
    }
    return NULL;
}

fp4_status fp4_scratch_launch(const fp4_scratch *scratch, int set, fp4_error *error) {
    fp4_any_args all = args_of(scratch, set);
    return scratch->plan->variant->launch(scratch->plan, &all.args, error);
}

fp4_status fp4_scratch_verify(const fp4_scratch *scratch, fp4_error *error) {
    const uint8_t *state = NULL;
    FP4_TRY(fp4_buffers_verify_guards(&scratch->workspace, scratch->poison, error));
    FP4_TRY(fp4_buffers_verify_guards(&scratch->prepared, scratch->poison, error));
    FP4_TRY(fp4_buffers_fetch(&scratch->state, 1, scratch->poison, &state, error));
    int64_t at = state ? fp4_first_unlike(state, scratch->state.bytes, 0) : -1;
    if (at >= 0)
        return fp4_fail(error, FP4_INVALID, "the call left byte %" PRId64 " of its state nonzero",
                        at);
    return FP4_OK;
}
