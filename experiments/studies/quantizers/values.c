#include "experiments/studies/quantizers/values.h"

#include "experiments/harness/data/random.h"
#include "reference/formats.h"
#include "support/parallel.h"

enum { SIGN = 0x8000, INFINITE = 0x7F80, BINADE = 0x80, RUN = 16, RUNS_AT_A_TIME = 4096 };

typedef struct maker {
    fp4_value_kind kind;
    uint16_t *values;
    fp4_bell bell;
} maker;

const char *fp4_value_kind_name(fp4_value_kind kind) {
    static const char *const names[FP4_VALUE_KINDS] = {
        "normal", "heavy-tailed", "tie",  "threshold",  "subnormal",  "tiny",
        "huge",   "zero",         "lone", "non-finite", "bit-pattern"};
    return names[kind];
}

/* One value is `largest`, and the others are within 6 binades of it, or zero. */
static void fill_under(int largest, fp4_random *random, uint16_t *run) {
    for (int i = 0; i < RUN; i++) {
        int magnitude = largest - fp4_random_below(random, 6 * BINADE);
        run[i] = (uint16_t)(magnitude < 0 || fp4_random_below(random, 16) == 0 ? 0 : magnitude);
    }
    run[fp4_random_below(random, RUN)] = (uint16_t)largest;
}

/* Quarters of a scale, among which are all midpoints between codes. Half of the scales are powers
 * of two. The first is 448, which makes a derived tensor scale 1. */
static void fill_ties(int64_t block, fp4_random *random, uint16_t *run) {
    int byte = (int)(0x7E - block % 0x7E);
    float scale = fp4_e4m3_value((uint8_t)(block / 0x7E % 2 ? byte & 0x78 : byte));
    for (int i = 0; i < RUN; i++)
        run[i] = fp4_bf16_round(scale * (float)fp4_random_below(random, 24) / 4);
    run[fp4_random_below(random, RUN)] = fp4_bf16_round(6 * scale);
}

/* Two runs in turn make a block of MXFP4. */
static void fill_magnitudes(fp4_value_kind kind, int64_t index, fp4_random *random, uint16_t *run) {
    switch (kind) {
    case FP4_VALUES_TIES:
        fill_ties(index / 2, random, run);
        break;
    case FP4_VALUES_THRESHOLDS: /* the step is coprime to the count */
        fill_under((int)((0x3F80 + index / 2 * 131) % INFINITE), random, run);
        break;
    case FP4_VALUES_SUBNORMAL:
        fill_under(fp4_random_below(random, 3 * BINADE), random, run);
        break;
    case FP4_VALUES_TINY:
        fill_under(index ? fp4_random_below(random, 18 * BINADE) : 18 * BINADE, random, run);
        break;
    case FP4_VALUES_HUGE:
        fill_under(INFINITE - 1 - fp4_random_below(random, 3 * BINADE), random, run);
        break;
    case FP4_VALUES_NONFINITE:
        fill_under(fp4_random_below(random, INFINITE), random, run);
        if (index % 3 == 0)
            run[fp4_random_below(random, RUN)] =
                (uint16_t)(INFINITE + (index % 2 ? fp4_random_below(random, BINADE) : 0));
        break;
    default:
        fill_under(0, random, run);
    }
}

static void fill_runs(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    const maker *job = context;
    for (int64_t index = first; index < end; index++) {
        fp4_random random = fp4_random_branch((fp4_random){job->kind}, (uint64_t)index);
        uint16_t *run = job->values + index * RUN;
        if (job->kind <= FP4_VALUES_HEAVY) {
            fp4_bell_draw(&job->bell, &random, run, RUN);
        } else if (job->kind == FP4_VALUES_PATTERNS) {
            for (int i = 0; i < RUN; i++) /* a step that is odd, and wider in each round */
                run[i] = (uint16_t)((index * RUN + i) * (index / 4096 * 6 + 1));
        } else {
            fill_magnitudes(job->kind, index, &random, run);
            for (int i = 0; i < RUN; i++)
                run[i] |= (uint16_t)(fp4_random_next(&random) & SIGN);
        }
    }
}

void fp4_make_values(fp4_value_kind kind, uint16_t *values, int64_t count) {
    maker job = {.kind = kind, .values = values};
    if (kind <= FP4_VALUES_HEAVY)
        fp4_bell_init(&job.bell, kind == FP4_VALUES_HEAVY ? 3 : 0, 1);
    fp4_parallel_for(count / RUN, RUNS_AT_A_TIME, 0, fill_runs, &job);
    if (kind == FP4_VALUES_LONE)
        values[count / RUN % 2 ? 0 : count - 1] = fp4_bf16_round(-3.25F);
}
