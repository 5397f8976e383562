/* Showing that long work advances. Work that ends within a few seconds shows nothing. */
#ifndef FP4_SUPPORT_PROGRESS_H
#define FP4_SUPPORT_PROGRESS_H

#include <stdint.h>
#include <stdio.h>

typedef struct fp4_progress {
    FILE *to;
    const char *unit;
    double start, next; /* in seconds */
    int is_terminal, is_shown;
} fp4_progress;

/* A command starts one on stderr, and hands it to the work. `unit` is a plural, such as "rows". */
fp4_progress fp4_progress_start(FILE *to, const char *unit);

/* On a terminal, one line that is rewritten; in a log, a line now and then. It is cheap, but for
 * one thread at a time. A count is 0 if unknown. These two accept NULL. */
void fp4_progress_show(fp4_progress *progress, int64_t done, int64_t total);
void fp4_progress_clear(fp4_progress *progress); /* before anything else is printed */

#endif
