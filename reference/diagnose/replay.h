/* Replaying a fault on a product, and weighing the result against what a kernel gave. */
#ifndef FP4_REFERENCE_DIAGNOSE_REPLAY_H
#define FP4_REFERENCE_DIAGNOSE_REPLAY_H

#include "reference/bound.h"
#include "reference/diagnose/fault.h"
#include "reference/rounding.h"
#include "support/pool.h"

typedef struct fp4_scene {
    const fp4_dense_case *given;
    fp4_dense dense; /* as it should be */
    fp4_suspect suspects[3];
    int operands; /* 2, or with a gate 3 */
    int64_t m, n, k;
    fp4_dtype type; /* of the output */
    const void *got, *exact;
    const fp4_interval *bounds; /* the envelope */
    int64_t differing, wrong;   /* outputs unlike the exact one, and those outside the envelope */
    int threads;
} fp4_scene;

static inline float fp4_scene_got(const fp4_scene *scene, int64_t index) {
    return fp4_load(scene->type, scene->got, index);
}

/* Whether an output's bytes are all the same, as memset leaves them. No GPU computes such a NaN. */
static inline int fp4_is_fill(fp4_dtype type, const void *c, int64_t index) {
    uint32_t bits = fp4_load_bits(type, c, index);
    return bits == (bits & 0xFF) * (type == FP4_F32 ? 0x01010101 : 0x0101);
}

/* The sets of operands that may share a fault, as bits. The last is 0. */
const int *fp4_scene_operand_sets(const fp4_scene *scene);

/* Up to `most` outputs, evenly spread: wrong ones if there are any, and else those that differ. */
int fp4_scene_witnesses(const fp4_scene *scene, int most, int64_t *indices);

int fp4_scene_differs(const fp4_scene *scene, int64_t index);
int fp4_scene_is_wrong(const fp4_scene *scene, int64_t index);

/* A small fault fits in the envelope whatever the kernel does, so a fault must also predict the
 * outputs that it changes far better than the exact product does. */
typedef struct fp4_tally {
    int64_t replayed;
    int64_t equal;   /* to the replay's value */
    int64_t outside; /* the replay's envelope */
    int64_t changed; /* by the fault, from the exact value */
    int64_t backed;  /* changed, and the kernel's is at or near the replay's */
} fp4_tally;

/* Whether `got` sides with a prediction against the exact value. */
int fp4_sides_with(double got, double predicted, double exact);

/* Replays the outputs at `indices`, until one lies outside the envelope. */
fp4_status fp4_replay_some(const fp4_scene *scene, const fp4_fault *fault, const int64_t *indices,
                           int count, fp4_tally *tally, fp4_error *error);

/* Replays all outputs likewise, or past `budget` multiplies, as many spread over rows and columns.
 */
fp4_status fp4_replay_all(const fp4_scene *scene, const fp4_fault *fault, int64_t budget,
                          fp4_tally *tally, fp4_error *error);

/* Visits the ranges of K whose loss or doubling would explain most outputs at `indices`. */
fp4_status fp4_list_k_ranges(const fp4_scene *scene, const int64_t *indices, int count,
                             fp4_fault_visitor visit, void *context, fp4_error *error);

/* Each fits the unknowns of one family of faults to the output, and visits those that it finds.
 * Their tables come from `pool`. */
typedef fp4_status (*fp4_fitter)(const fp4_scene *scene, fp4_pool *pool, fp4_fault_visitor visit,
                                 void *context, fp4_error *error);
fp4_status fp4_fit_lines(const fp4_scene *scene, fp4_pool *pool, fp4_fault_visitor visit,
                         void *context, fp4_error *error);
fp4_status fp4_fit_tables(const fp4_scene *scene, fp4_pool *pool, fp4_fault_visitor visit,
                          void *context, fp4_error *error);

/* Names the fault that gives the output, or leaves the diagnosis as it is. */
fp4_status fp4_search_faults(const fp4_scene *scene, fp4_diagnosis *diagnosis, fp4_error *error);

/* Returns whether each wrong column, or each wrong row, is another's, and if so says so. */
int fp4_find_misplaced(const fp4_scene *scene, fp4_diagnosis *diagnosis);

/* Concludes `padding` or `unwritten` if the wrong outputs are runs of one value, and otherwise
 * `unknown`. Either way it says where they lie. */
void fp4_explain_pattern(const fp4_scene *scene, fp4_diagnosis *diagnosis);

#endif
