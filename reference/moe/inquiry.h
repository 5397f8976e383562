/* Weighing a fault of a layer against what a kernel gave, on a few of its tokens. */
#ifndef FP4_REFERENCE_MOE_INQUIRY_H
#define FP4_REFERENCE_MOE_INQUIRY_H

#include "reference/moe/fault.h"
#include "support/pool.h"

enum { FP4_MOST_WITNESSES = 64 };

typedef struct fp4_moe_inquiry {
    const fp4_moe *moe;
    const void *got;
    int threads;
    int count;
    int64_t tokens[FP4_MOST_WITNESSES]; /* the first is the most wrong */
    fp4_pool *pool;
} fp4_moe_inquiry;

/* How far a replay is from the kernel's output. */
typedef struct fp4_moe_miss {
    double error; /* the mean, over the tokens, of the squared error over the squared output */
    int64_t unequal, outputs;
} fp4_moe_miss;

static inline double fp4_moe_got(const fp4_moe_inquiry *inquiry, int64_t token, int64_t col) {
    return fp4_load(inquiry->moe->out_type, inquiry->got, token * inquiry->moe->x.cols + col);
}

/* Of one token's values. */
fp4_moe_miss fp4_moe_miss_of(const fp4_moe_inquiry *inquiry, int64_t token, const double *y);

/* Replays each fault on the first `tokens` witnesses. */
fp4_status fp4_moe_weigh(const fp4_moe_inquiry *inquiry, const fp4_moe_fault *faults, int count,
                         int tokens, fp4_moe_miss *misses, fp4_error *error);

/* Each fits the unknowns of one family to the first witnesses. The fault lasts as long as the pool,
 * and its cause is FP4_CAUSE_NONE if nothing was found. */
fp4_status fp4_moe_fit_roundings(const fp4_moe_inquiry *inquiry, fp4_moe_fault *fault,
                                 fp4_error *error);
fp4_status fp4_moe_fit_factor(const fp4_moe_inquiry *inquiry, fp4_moe_fault *fault,
                              fp4_error *error);
fp4_status fp4_moe_fit_ids(const fp4_moe_inquiry *inquiry, fp4_moe_fault *fault, fp4_error *error);

/* The weights that give the first witness's output best, and how far that is from it. */
fp4_status fp4_moe_fit_weights(const fp4_moe_inquiry *inquiry, double weights[FP4_MAX_TOP],
                               fp4_moe_miss *miss, fp4_error *error);

#endif
