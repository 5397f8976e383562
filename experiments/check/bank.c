#include "experiments/check/bank.h"

#include <inttypes.h>
#include <stddef.h>

/* As fp4_args spells them. */
static const char *const part_names[FP4_PART_COUNT] = {
    "a.data",    "a.scales",    "a.shuffled_data",    "a.shuffled_scales",
    "b[0].data", "b[0].scales", "b[0].shuffled_data", "b[0].shuffled_scales",
    "b[1].data", "b[1].scales", "b[1].shuffled_data", "b[1].shuffled_scales",
    "a_bf16",    "factors"};

fp4_status fp4_bank_create(fp4_bank *bank, fp4_arena *arena, fp4_case *cases, int case_count,
                           int sets, fp4_error *error) {
    *bank = (fp4_bank){.arena = arena, .cases = cases, .case_count = case_count, .sets = sets};
    for (int i = 0; i < FP4_PART_COUNT; i++)
        FP4_TRY(fp4_buffers_fit(&bank->parts[i], arena, part_names[i], sets, cases->parts[i].bytes,
                                error));
    return fp4_buffers_fit(&bank->outputs, arena, "c", sets,
                           2 * fp4_task_outputs(&cases->inputs.task), error);
}

void fp4_bank_free(fp4_bank *bank) {
    for (int i = 0; i < FP4_PART_COUNT; i++)
        fp4_buffers_free(&bank->parts[i]);
    fp4_buffers_free(&bank->outputs);
    *bank = (fp4_bank){0};
}

static const void *content(const fp4_bank *bank, int part, int set) {
    return bank->cases[fp4_bank_case(bank, set)]
        .parts[part]
        .host[bank->poison == FP4_SECOND_POISON];
}

fp4_status fp4_bank_load(fp4_bank *bank, int deal, uint8_t poison, fp4_error *error) {
    fp4_device *device = bank->arena->device;
    int keeps_cases = bank->is_loaded && deal == bank->deal;
    if (keeps_cases && poison == bank->poison)
        return FP4_OK;
    bank->is_loaded = 0;
    bank->deal = deal;
    bank->poison = poison;
    for (int i = 0; i < FP4_PART_COUNT; i++) {
        const fp4_buffers *part = &bank->parts[i];
        int is_padded = bank->cases->parts[i].host[0] != bank->cases->parts[i].host[1];
        for (int set = 0; part->count && (is_padded || !keeps_cases) && set < bank->case_count;
             set++)
            FP4_TRY(device->runtime->upload(device, fp4_buffer_at(part, set), content(bank, i, set),
                                            part->bytes, error));
        FP4_TRY(fp4_buffers_set_guards(part, bank->case_count, poison, error));
        FP4_TRY(fp4_buffers_repeat(part, bank->case_count, error));
    }
    bank->is_loaded = 1;
    return FP4_OK;
}

fp4_status fp4_bank_verify_inputs(const fp4_bank *bank, fp4_error *error) {
    for (int i = 0; i < FP4_PART_COUNT; i++) {
        const fp4_buffers *part = &bank->parts[i];
        const uint8_t *host = NULL;
        FP4_TRY(fp4_buffers_fetch(part, part->count, bank->poison, &host, error));
        for (int set = 0; set < part->count; set++) {
            int64_t at =
                fp4_first_difference(host + set * part->stride, content(bank, i, set), part->bytes);
            if (at >= 0)
                return fp4_fail(error, FP4_INVALID, "an input was changed: byte %" PRId64 " of %s",
                                at, part->name);
        }
    }
    return FP4_OK;
}

fp4_status fp4_rig_fit(fp4_rig *rig, const fp4_plan *plan, const fp4_bank *bank, fp4_error *error) {
    fp4_arena *arena = bank->arena;
    rig->plan = plan;
    rig->bank = bank;
    FP4_TRY(fp4_buffers_fit(&rig->workspace, arena, "workspace", 1, plan->workspace_bytes, error));
    FP4_TRY(fp4_buffers_fit(&rig->state, arena, "state", 1, plan->state_bytes, error));
    FP4_TRY(fp4_buffers_fit(&rig->prepared, arena, "prepared", bank->sets, plan->prepared_bytes,
                            error));
    return fp4_buffers_fill(&rig->state, 1, 0, error);
}

void fp4_rig_free(fp4_rig *rig) {
    fp4_buffers_free(&rig->workspace);
    fp4_buffers_free(&rig->state);
    fp4_buffers_free(&rig->prepared);
}

static fp4_operand operand_of(const fp4_bank *bank, int operand, int set) {
    const fp4_buffers *parts = &bank->parts[operand * FP4_OPERAND_PARTS];
    return (fp4_operand){fp4_buffer_at(&parts[FP4_PART_DATA], set),
                         fp4_buffer_at(&parts[FP4_PART_SCALES], set),
                         fp4_buffer_at(&parts[FP4_PART_SHUFFLED_DATA], set),
                         fp4_buffer_at(&parts[FP4_PART_SHUFFLED_SCALES], set)};
}

static fp4_args args_of(const fp4_rig *rig, int set) {
    const fp4_bank *bank = rig->bank;
    return (fp4_args){
        .a_bf16 = fp4_buffer_at(&bank->parts[FP4_PART_A_BF16], set),
        .a = operand_of(bank, FP4_OPERAND_A, set),
        .b = {operand_of(bank, FP4_OPERAND_B, set), operand_of(bank, FP4_OPERAND_B2, set)},
        .factors = fp4_buffer_at(&bank->parts[FP4_PART_FACTORS], set),
        .c = fp4_buffer_at(&bank->outputs, set),
        .workspace = fp4_buffer_at(&rig->workspace, 0),
        .state = fp4_buffer_at(&rig->state, 0),
        .prepared = fp4_buffer_at(&rig->prepared, set),
        .stream = bank->arena->device->stream};
}

fp4_status fp4_rig_reset(fp4_rig *rig, uint8_t poison, fp4_error *error) {
    const fp4_variant *variant = rig->plan->variant;
    rig->poison = poison;
    FP4_TRY(fp4_buffers_set_guards(&rig->state, 1, poison, error));
    FP4_TRY(fp4_buffers_fill(&rig->prepared, rig->bank->sets, poison, error));
    for (int set = 0; variant->prepare && set < rig->bank->sets; set++) {
        fp4_args args = args_of(rig, set);
        FP4_TRY(variant->prepare(rig->plan, &args, error));
    }
    return fp4_buffers_fill(&rig->workspace, 1, poison, error);
}

const fp4_buffers *fp4_rig_fenced_at(const fp4_rig *rig, const void *address) {
    const fp4_buffers *others[] = {&rig->bank->outputs, &rig->workspace, &rig->state,
                                   &rig->prepared};
    for (int i = 0; i < FP4_PART_COUNT + FP4_COUNT(others); i++) {
        const fp4_buffers *buffers =
            i < FP4_PART_COUNT ? &rig->bank->parts[i] : others[i - FP4_PART_COUNT];
        if (fp4_buffers_fence_holds(buffers, address))
            return buffers;
    }
    return NULL;
}

fp4_status fp4_rig_launch(const fp4_rig *rig, int set, fp4_error *error) {
    fp4_args args = args_of(rig, set);
    return rig->plan->variant->launch(rig->plan, &args, error);
}

fp4_status fp4_rig_verify(const fp4_rig *rig, fp4_error *error) {
    const uint8_t *state = NULL;
    FP4_TRY(fp4_buffers_verify_guards(&rig->workspace, rig->poison, error));
    FP4_TRY(fp4_buffers_verify_guards(&rig->prepared, rig->poison, error));
    FP4_TRY(fp4_buffers_fetch(&rig->state, 1, rig->poison, &state, error));
    int64_t at = state ? fp4_first_unlike(state, rig->state.bytes, 0) : -1;
    if (at >= 0)
        return fp4_fail(error, FP4_INVALID, "the call left byte %" PRId64 " of its state nonzero",
                        at);
    return FP4_OK;
}
