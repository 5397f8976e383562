/* What the report opens with, for one device: who wins each problem, by how much, and what failed.
 */
#ifndef FP4_EXPERIMENTS_REPORT_ANSWER_H
#define FP4_EXPERIMENTS_REPORT_ANSWER_H

#include "experiments/report/grid.h"
#include "experiments/report/page.h"

/* `*fullest` becomes the grid of one of the answer's lines, if that has more times than it. */
fp4_status fp4_answer(fp4_page *page, const fp4_selection *device, fp4_pool *pool,
                      fp4_grid *fullest, fp4_error *error);

#endif
