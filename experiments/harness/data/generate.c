#include "experiments/harness/data/generate.h"

#include <strings.h>

#include "experiments/harness/data/testbench.h"

static const struct {
    const char *name, *summary;
} kinds[FP4_DATA_COUNT] = {
    {"contest", "what the leaderboards generate"},
    {"outliers", "like a real layer: heavy tails, and a few very large columns in A"},
    {"wide", "all codes under scales far apart, so that f32 sums are inexact"},
    {"special", "zero blocks, -0, every tie, extreme and subnormal scales, a NaN scale"},
    {"narrow", "sums that are exact in f32 but not in 16 bits"},
};

const char *fp4_data_name(fp4_data kind) {
    return kinds[kind].name;
}

const char *fp4_data_summary(fp4_data kind) {
    return kinds[kind].summary;
}

fp4_status fp4_data_find(const char *name, fp4_data *kind, fp4_error *error) {
    for (*kind = 0; *kind < FP4_DATA_COUNT; ++*kind)
        if (strcasecmp(name, kinds[*kind].name) == 0)
            return FP4_OK;
    return fp4_fail(error, FP4_INVALID, "unknown data '%s': the kinds are %s, %s, %s, %s and %s",
                    name, kinds[0].name, kinds[1].name, kinds[2].name, kinds[3].name,
                    kinds[4].name);
}

fp4_status fp4_generate(fp4_inputs *inputs, fp4_data kind, uint64_t seed, int draw,
                        fp4_error *error) {
    return fp4_testbench_of(inputs->instance.task.problem)
        ->generate(inputs, kind, (fp4_draw){seed, draw}, error);
}

fp4_random fp4_draw_stream(fp4_draw draw, int index) {
    return fp4_random_branch(fp4_random_branch((fp4_random){draw.seed}, (uint64_t)draw.number),
                             (uint64_t)index);
}
