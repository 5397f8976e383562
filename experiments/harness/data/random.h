/* Random numbers that are the same on every machine: SplitMix64, and bell-shaped distributions of
 * bf16 values that are built without libm. */
#ifndef FP4_EXPERIMENTS_HARNESS_DATA_RANDOM_H
#define FP4_EXPERIMENTS_HARNESS_DATA_RANDOM_H

#include <stdint.h>

typedef struct fp4_random {
    uint64_t state;
} fp4_random;

static inline uint64_t fp4_random_next(fp4_random *random) {
    uint64_t bits = random->state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

/* An independent stream for each index. Every row gets one, so threads cannot change the data. */
static inline fp4_random fp4_random_branch(fp4_random parent, uint64_t index) {
    fp4_random child = {fp4_random_next(&parent) ^ index};
    child.state = fp4_random_next(&child);
    return child;
}

/* From 0 to count - 1. */
static inline int fp4_random_below(fp4_random *random, int count) {
    return (int)((fp4_random_next(random) >> 32) * (uint64_t)count >> 32);
}

#define FP4_BELL_VALUES 4096

/* A symmetric distribution over the bf16 values of magnitude 2^-19 to 2^13, as an alias table. */
typedef struct fp4_bell {
    struct {
        uint32_t threshold;
        uint16_t values[2]; /* below the threshold, and from it on */
    } bins[FP4_BELL_VALUES];
} fp4_bell;

/* `scale` times Student's t with an odd number of degrees of freedom, or with 0 a normal. */
void fp4_bell_init(fp4_bell *bell, int freedom, double scale);

/* `count` is even. */
void fp4_bell_draw(const fp4_bell *bell, fp4_random *random, uint16_t *values, int64_t count);

#endif
