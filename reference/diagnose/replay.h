/* Replaying a fault on a product, and weighing the result against what a kernel gave. */
#ifndef FP4_REFERENCE_DIAGNOSE_REPLAY_H
#define FP4_REFERENCE_DIAGNOSE_REPLAY_H

#include "reference/bound.h"
#include "reference/diagnose/fault.h"

typedef struct fp4_scene {
    const fp4_product *product;
    fp4_suspect suspects[3];
    int operands; /* 2, or with a gate 3 */
    int64_t m, n, k;
    const void *got, *exact;
    const fp4_interval *bounds;
    int64_t differing, wrong; /* outputs unlike the exact one, and those outside the bound */
    int threads;
} fp4_scene;

static inline float fp4_scene_got(const fp4_scene *scene, int64_t index) {
    return fp4_load(scene->product->out_type, scene->got, index);
}

int fp4_scene_differs(const fp4_scene *scene, int64_t index);
int fp4_scene_is_wrong(const fp4_scene *scene, int64_t index);

/* The bound is loose where f32 can round, so fitting in it proves little. A fault must also predict
 * the outputs that it changes far better than the exact product does. */
typedef struct fp4_tally {
    int64_t replayed;
    int64_t equal;   /* to the replay's value */
    int64_t outside; /* the replay's bound */
    int64_t changed; /* by the fault, from the exact value */
    int64_t backed;  /* changed, and the kernel's is at or near the replay's */
} fp4_tally;

/* Whether `got` sides with a prediction against the exact value. */
int fp4_sides_with(double got, double predicted, double exact);

/* Replays the outputs at `indices`, until one lies outside the bound. */
fp4_status fp4_replay_some(const fp4_scene *scene, const fp4_fault *fault, const int64_t *indices,
                           int count, fp4_tally *tally, fp4_error *error);

/* Replays all outputs likewise, or past `budget` multiplies, as many spread over rows and columns.
 */
fp4_status fp4_replay_all(const fp4_scene *scene, const fp4_fault *fault, int64_t budget,
                          fp4_tally *tally, fp4_error *error);

/* Visits the ranges of K whose loss or doubling would explain most outputs at `indices`. */
fp4_status fp4_list_k_ranges(const fp4_scene *scene, const int64_t *indices, int count,
                             fp4_fault_visitor visit, void *context, fp4_error *error);

/* Concludes `unwritten` if the wrong outputs are runs of one value, and otherwise `unknown`.
 * Either way it says where they lie. */
void fp4_explain_pattern(const fp4_scene *scene, fp4_diagnosis *diagnosis);

#endif
