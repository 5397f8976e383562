/* Cutting merged rows into devices, problems and runs. A run is a problem's rows of one protocol,
 * kind of data, set of options and output type. */
#ifndef FP4_EXPERIMENTS_REPORT_RUNS_H
#define FP4_EXPERIMENTS_REPORT_RUNS_H

#include "experiments/report/grid.h"

/* The rows from `start` on that share its device and target, and perhaps its problem. The part has
 * no shapes until it goes through fp4_select. */
typedef enum fp4_part_kind { FP4_SAME_DEVICE, FP4_SAME_PROBLEM } fp4_part_kind;
fp4_selection fp4_part_at(const fp4_selection *all, int64_t start, fp4_part_kind kind);

const char *fp4_device_title(const fp4_row *row);
int fp4_has_time(const fp4_selection *selection);

/* A timed row of the run that follows `after`'s, or of the first run, or NULL. Runs with the same
 * options and output type follow one another. */
const fp4_row *fp4_next_run(const fp4_selection *problem, const fp4_row *after);

/* The grid of the run that `row` is in, with `stream` times beside `chained` ones. `suite` may be
 * NULL. */
fp4_status fp4_run_grid(const fp4_selection *problem, const fp4_row *row, const char *suite,
                        fp4_pool *pool, fp4_grid *grid, fp4_error *error);

/* Of the runs with the options and output type of `*run`, the one to show first. `*run` moves on to
 * the first run with others. */
fp4_status fp4_main_grid(const fp4_selection *problem, const fp4_row **run, fp4_pool *pool,
                         fp4_grid *grid, fp4_error *error);

#endif
