/* The generated regions of Markdown pages, which docs/results.md describes:
 *
 *     <!-- fp4lab: table=headline problem=mxfp4-mm target=hopper -->
 *     ...
 *     <!-- fp4lab: end -->
 */
#ifndef FP4_EXPERIMENTS_REPORT_REGIONS_H
#define FP4_EXPERIMENTS_REPORT_REGIONS_H

#include "experiments/report/merge.h"

#define FP4_MAX_PAGE_BYTES (INT64_C(16) << 20)

typedef struct fp4_refresh_outcome {
    int regions;
    int stale;          /* regions whose text or picture was not what the rows give */
    int64_t stale_line; /* of the first */
    int lacks_gnuplot;  /* so stale pictures were left */
} fp4_refresh_outcome;

/* Rewrites a page's regions, and the pictures that they show, from merged rows, which came from
 * `inputs` (as in protect.h). With `only_check` it changes nothing, and needs no gnuplot. */
fp4_status fp4_regions_refresh(const char *path, const fp4_rows *rows, const char *const *inputs,
                               int only_check, fp4_refresh_outcome *outcome, fp4_error *error);

#endif
