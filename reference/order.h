/* Discovering how a kernel sums, by searching the usual orders for one that predicts every bit. */
#ifndef FP4_REFERENCE_ORDER_H
#define FP4_REFERENCE_ORDER_H

#include "reference/dense.h"
#include "reference/tensor_core.h"

FP4_BEGIN_C

/* Which tiles of K each part takes. */
typedef enum fp4_split {
    FP4_SPLIT_LAST_SHORT, /* the same number each, rounded up */
    FP4_SPLIT_FIRST_LONG, /* the first parts take one more */
    FP4_SPLIT_EVENLY,     /* part i starts at tile i * tiles / parts */
    FP4_SPLIT_IN_TURN
} fp4_split;

typedef enum fp4_merge { FP4_MERGE_ASCENDING, FP4_MERGE_DESCENDING, FP4_MERGE_TREE } fp4_merge;

/* Each part sums its tiles in one f32 accumulator, and the parts are then added in f32. */
typedef struct fp4_order {
    fp4_tensor_core core; /* a group of 0 is one fused multiply-add at a time */
    int64_t tile;         /* a multiple of 16, up to 512 */
    int64_t parts;
    fp4_split split;
    fp4_merge merge;
    int deinterleaves;      /* a tile's even elements come before its odd ones */
    int scales_parts;       /* the factor goes on each part, not on the total */
    int rounds_before_bias; /* factor and bias are no fused multiply-add */
} fp4_order;

/* One output of a kernel that sums so, before it is rounded to the output type. */
float fp4_order_at(const fp4_order *order, fp4_dense operands, int64_t row, int64_t col);

/* fp4_judge, with that as the replay. `expected` is of `operands`. An output that is within the
 * envelope but unlike the replay is FP4_BOUNDED. */
fp4_status fp4_order_judge(const fp4_order *order, fp4_dense operands, fp4_expected *expected,
                           const void *got, fp4_judgement *judgement, fp4_error *error);

typedef struct fp4_discovery {
    int found;
    fp4_order order;
    char note[160]; /* such as "K in 4 parts of 1792, added in f32"; empty unless found */
} fp4_discovery;

/* From one output. Orders differ only where f32 rounds and the output type shows it, so this finds
 * nothing unless 32 outputs or more are not the exact ones. */
fp4_status fp4_find_order(fp4_dense operands, const void *got, int threads,
                          fp4_discovery *discovery, fp4_error *error);

/* From three calls of a kernel: on `operands`, whose sums should round in f32, and on two
 * rearrangements whose products cancel, so that even a 16-bit output shows every rounding. An order
 * must predict all three, and is searched for without the last. */
fp4_status fp4_discover_order(fp4_dense operands, fp4_dense_kernel kernel, int threads,
                              fp4_discovery *discovery, fp4_error *error);

FP4_END_C
#endif
