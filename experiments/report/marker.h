/* What the comment that opens a generated region asks for. */
#ifndef FP4_EXPERIMENTS_REPORT_MARKER_H
#define FP4_EXPERIMENTS_REPORT_MARKER_H

#include "experiments/report/figures.h"
#include "experiments/report/page.h"

typedef struct fp4_marker {
    const char *table; /* NULL for a figure */
    fp4_figure figure;
    const char *file;   /* the figure's, from the page's folder */
    const char *csv;    /* in place of a selection; from the page's folder */
    const char *beside; /* a second protocol, or NULL */
    int is_study;       /* whether `csv` is a study's */
    fp4_selection selection, all;
} fp4_marker;

/* Reads `name=value` words, which it cuts up and keeps, and finds the rows that they ask for. */
fp4_status fp4_marker_parse(char *words, const char *page, const fp4_selection *all, fp4_pool *pool,
                            fp4_marker *marker, fp4_error *error);

/* A path from the folder of the file `page`. NULL means FP4_NO_MEMORY. */
const char *fp4_beside_page(const char *page, const char *name, fp4_pool *pool, fp4_error *error);

fp4_status fp4_marker_grid(const fp4_marker *marker, fp4_lines_by by, fp4_pool *pool,
                           fp4_grid *grid, fp4_error *error);
fp4_status fp4_marker_table(const fp4_marker *marker, fp4_page *page, fp4_pool *pool,
                            fp4_error *error);

#endif
