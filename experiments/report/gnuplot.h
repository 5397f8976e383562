/* Writing gnuplot's input, and running it. */
#ifndef FP4_EXPERIMENTS_REPORT_GNUPLOT_H
#define FP4_EXPERIMENTS_REPORT_GNUPLOT_H

#include <stdio.h>

#include "support/status.h"

/* The scripts in plots/, which the build puts in the library. */
extern const char fp4_script_common[], fp4_script_sweep[];

/* Bytes in memory, written through a stream. It must not move while it is open. */
typedef struct fp4_buffer {
    FILE *stream;
    char *bytes; /* followed by a zero */
    size_t count;
} fp4_buffer;

fp4_status fp4_buffer_open(fp4_buffer *buffer, fp4_error *error);
/* Brings `bytes` and `count` up to date, and reports any write that failed. */
fp4_status fp4_buffer_flush(fp4_buffer *buffer, fp4_error *error);
void fp4_buffer_free(fp4_buffer *buffer); /* also takes a zeroed one */

/* Each writes `name = value` on a line. No text can end the string or start a command. */
void fp4_gnuplot_text(FILE *to, const char *name, const char *value);
void fp4_gnuplot_number(FILE *to, const char *name, double value);

/* A tab, then the text as one cell of a table, cut to `most` characters. */
void fp4_gnuplot_cell(FILE *to, const char *text, int most);

/* "pdf", "svg" or "png", by the file's ending. */
fp4_status fp4_figure_kind(const char *file, const char **kind, fp4_error *error);

/* Opens `output` and fills it with what gnuplot prints. FP4_UNSUPPORTED if there is no gnuplot. */
fp4_status fp4_gnuplot_run(fp4_buffer *input, fp4_buffer *output, fp4_error *error);

#endif
