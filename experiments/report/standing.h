/* What a grid says: who wins and by how much, what each step gains, and what a reader must know of
 * a peer. */
#ifndef FP4_EXPERIMENTS_REPORT_STANDING_H
#define FP4_EXPERIMENTS_REPORT_STANDING_H

#include "experiments/report/grid.h"

typedef struct fp4_standing {
    const fp4_series *winner, *second; /* by geomean, of the leader and the rivals; may be NULL */
    int64_t contests; /* the mean's shapes, and others that `winner` and any of the rest have */
    int64_t wins;     /* those on which none beats it */
} fp4_standing;

fp4_standing fp4_standing_of(const fp4_grid *grid);

/* Such as "auto is 1.80× as fast as the next best, peer_cublas". */
fp4_line fp4_standing_phrase(const fp4_grid *grid);

/* The least time of the leader and the rivals at a shape or FP4_MEAN, or NaN. */
double fp4_winning_time(const fp4_grid *grid, int64_t shape);

/* The step that this one builds on, or NULL. Where no row of a ladder says what it builds on, that
 * is the last step before with as many shapes. */
const fp4_series *fp4_parent_of(const fp4_grid *grid, const fp4_series *step);

/* A step's speed over that one, on the shapes of its regime that both have. */
typedef struct fp4_gain {
    const fp4_series *parent; /* or NULL */
    double speedup;           /* or NaN */
    int64_t shapes;
} fp4_gain;

fp4_gain fp4_gain_of(const fp4_grid *grid, const fp4_series *step);
const char *fp4_regime_label(fp4_regime regime); /* such as "M ≤ 32"; empty for any shape */

int fp4_row_varies(const fp4_row *row); /* between identical runs */
fp4_line fp4_error_phrase(double error);

/* How a line falls short in accuracy or repeatability; empty if it does not. */
fp4_line fp4_accuracy_remark(const fp4_grid *grid, const fp4_series *line);

/* Which shapes the means leave out; empty if none. */
fp4_line fp4_mean_remark(const fp4_grid *grid);

#define FP4_FLOOR_REMARK                                                                           \
    "The floor is the longer of the measured times to only read the operands and to only "         \
    "multiply."
#define FP4_TUNED_REMARK                                                                           \
    FP4_TUNED_MARK " marks the fastest configuration measured; other times are the default's."

#endif
