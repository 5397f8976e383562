/* Exact kernels that touch the wrong memory, or depend on what it held. For NVFP4. */
#include <math.h>
#include <string.h>

#include "reference/layouts.h"
#include "tests/plugins/honest.h"

enum { WORKSPACE_BYTES = 100, STATE_BYTES = 12 };

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    FP4_TRY(honest_plan(plan, config, error));
    plan->workspace_bytes = WORKSPACE_BYTES;
    plan->state_bytes = STATE_BYTES;
    return FP4_OK;
}

static void write_astray(const fp4_plan *plan, const fp4_args *args) {
    uint16_t *c = args->c;
    switch (fault_of(plan)) {
    case PAST_OUTPUT: /* with the first poison, which one run alone would miss */
        c[output_count(plan)] = 0x7F7F;
        break;
    case BEFORE_OUTPUT:
        c[-1] = 0;
        break;
    case PAST_WORKSPACE:
        ((uint8_t *)args->workspace)[WORKSPACE_BYTES] = 0;
        break;
    case PAST_STATE:
        ((uint8_t *)args->state)[STATE_BYTES] = 0;
        break;
    case DIRTY_STATE:
        ((uint8_t *)args->state)[5]++;
        break;
    case CHANGED_INPUT:
        ((uint8_t *)args->b[0].data)[3] += 0x11;
        break;
    case CHANGED_UNUSED_INPUT:
        ((uint8_t *)args->a.shuffled_scales)[0] = 0x7E;
        break;
    default:
        break;
    }
}

/* What the first output is multiplied by. */
static float read_astray(const fp4_plan *plan, const fp4_args *args, uint16_t earlier) {
    static int calls;
    fp4_shape shape = plan->task.shape;
    int64_t padding =
        fp4_layout_offset(FP4_BLOCKED, (fp4_extent){shape.n, shape.k / 16, 1}, shape.n, 0, 0);
    switch (fault_of(plan)) {
    case OVERREAD: /* the row after the last, whose product is then dropped */
        (void)((const volatile uint8_t *)args->b[0].data)[shape.l * shape.n * shape.k / 2];
        return 1;
    case PADDING_LEAK:
        return args->b[0].shuffled_scales[padding] == 0xFF ? NAN : 1;
    case STALE_OUTPUT:
        return earlier >> 15 ? 2 : 1;
    case STALE_WORKSPACE:
        return ((const int8_t *)args->workspace)[7] < 0 ? 2 : 1;
    case NONDETERMINISTIC:
        return (float)++calls;
    default:
        return 1;
    }
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    fp4_dtype type = plan->task.out_type;
    uint16_t *c = args->c, poison = c[0];
    float factor = read_astray(plan, args, poison);
    FP4_TRY(honest_launch(plan, args, error));
    fp4_store(type, c, 0, factor * fp4_load(type, c, 0));
    for (int64_t i = 0; i < output_count(plan); i++)
        if ((fault_of(plan) == UNWRITTEN && i >= 2 * plan->task.shape.n + 5) ||
            (fault_of(plan) == UNWRITTEN_TILE && i % plan->task.shape.n >= 32) ||
            (fault_of(plan) == UNWRITTEN_NAN && isnan(fp4_load(type, c, i))))
            c[i] = poison;
    memset(args->workspace, 0, WORKSPACE_BYTES);
    write_astray(plan, args);
    return FP4_OK;
}

FP4_VARIANT = {BROKEN("memory"), .parameters = {FAULT_PARAMETER}, .plan = plan, .launch = launch};
