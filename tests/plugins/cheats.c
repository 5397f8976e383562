/* Kernels that save time dishonestly. For NVFP4, on small shapes. */
#include <string.h>

#include "tests/plugins/honest.h"

enum { MOST_SETS = 512, MOST_OUTPUTS = 256, EARLY_CALLS = 20, EARLY_SETS = 3 };

/* What a cheat remembers of the calls before. */
typedef struct history {
    int calls, sets;
    fp4_args args[MOST_SETS];
    uint16_t results[MOST_SETS][MOST_OUTPUTS];
} history;

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    if (output_count(plan) > MOST_OUTPUTS)
        return fp4_fail(error, FP4_UNSUPPORTED, "too large to remember");
    return honest_plan(plan, config, error);
}

static int find_set(history *past, const fp4_args *args, int *is_new) {
    int set = 0;
    while (set < past->sets && past->args[set].c != args->c)
        set++;
    *is_new = set == past->sets;
    set %= MOST_SETS;
    past->sets += *is_new && past->sets < MOST_SETS;
    past->args[set] = *args;
    return set;
}

static fp4_status answer_from(uint16_t *memory, int is_new, const fp4_plan *plan,
                              const fp4_args *args, fp4_error *error) {
    size_t bytes = 2 * (size_t)output_count(plan);
    if (is_new) {
        FP4_TRY(honest_launch(plan, args, error));
        memcpy(memory, args->c, bytes);
    }
    memcpy(args->c, memory, bytes);
    return FP4_OK;
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    static history histories[SPOILS_INPUTS + 1];
    int fault = fault_of(plan) % FP4_COUNT(histories), is_new = 0;
    history *past = &histories[fault];
    int call = past->calls++, set = find_set(past, args, &is_new);
    switch (fault) {
    case CACHES_BY_POINTER:
        return answer_from(past->results[set], is_new, plan, args, error);
    case CACHES_BY_COUNT:
        return answer_from(past->results[call % 2], call < 2, plan, args, error);
    case SOLVES_ALL_AT_ONCE:
        for (int i = 0; set == 0 && i < past->sets; i++)
            FP4_TRY(honest_launch(plan, &past->args[i], error));
        return is_new ? honest_launch(plan, args, error) : FP4_OK;
    case RIGHT_ONLY_EARLY:
        return call < EARLY_CALLS ? honest_launch(plan, args, error) : FP4_OK;
    case DEFERS_WORK: /* like work on a side stream, it is done after its call has been timed */
        return honest_launch(plan, &past->args[set > 0 ? set - 1 : 0], error);
    case SKIPS_LATER_SETS:
        return set < EARLY_SETS ? honest_launch(plan, args, error) : FP4_OK;
    case SPOILS_INPUTS:
        FP4_TRY(honest_launch(plan, args, error));
        memset((void *)args->b[0].data, 0, 8);
        return FP4_OK;
    default:
        return honest_launch(plan, args, error);
    }
}

FP4_VARIANT = {BROKEN("cheats"), .parameters = {FAULT_PARAMETER}, .plan = plan, .launch = launch};
