/* One measurement, and the CSV files that hold them. */
#ifndef FP4_EXPERIMENTS_RESULTS_ROW_H
#define FP4_EXPERIMENTS_RESULTS_ROW_H

#include <stdio.h>

#include "kernels/variant.h"
#include "reference/verdict.h"

/* A row without options is written as format 1, whose readers would confuse those that have some.
 */
#define FP4_RESULTS_FORMAT 2
#define FP4_RESULTS_MAX_BYTES (INT64_C(128) << 20) /* of one file */
#define FP4_RESULTS_MAX_ROWS 500000                /* of one list */

/* Whether calls on equal inputs gave equal bits. */
typedef enum fp4_repeatability {
    FP4_NOT_REPEATED,
    FP4_REPEATABLE,
    FP4_NOT_REPEATABLE
} fp4_repeatability;

/* Plain data, so that it can cross a pipe. A number that was not measured is NaN, or 0 for a
 * count, and its cell is empty. */
typedef struct fp4_row {
    char problem[32];
    char options[FP4_OPTIONS_BYTES]; /* each of the problem's, as "name=value name=value" */
    char variant[96];
    char config[192]; /* every parameter, with the value taken */
    char asked[192];  /* the pairs of `config` that the user set; empty for the default */
    fp4_shape shape;
    char out_type[8];
    char data[32];
    uint64_t seed;
    char device[96];
    char protocol[16]; /* "stream", "single", "chained", or "check" for a row without a time */
    fp4_verdict verdict;
    int64_t inexact, modelled, past_contest; /* as in fp4_judgement */
    double error; /* as fp4_error_ratio: of the worst output judged, and of its worst batch */
    fp4_repeatability repeatable;

    double median_us;
    double noise; /* the samples' interquartile range over their median */
    int64_t samples;
    double floor_us;      /* the larger of the next two */
    double read_floor_us; /* a kernel that only reads `bytes` */
    double math_floor_us; /* `operations` at the measured matrix rate */
    int64_t bytes;        /* of the problem's operands, each in one layout */
    int64_t operations;   /* 2 m n k l for each product */

    char commit[48];
    char driver[48];
    char compiler[48];
    int64_t clock_mhz;
    char note[512]; /* why it failed or was skipped, or the plan's note */
    char idea[192]; /* the variant's, so that a build without its target can describe it */
    char builds_on[48];
    fp4_regime regime;
} fp4_row;

/* A growing list. Zeroed, it is empty. */
typedef struct fp4_rows {
    fp4_row *items;
    int64_t count, capacity;
} fp4_rows;

fp4_row fp4_row_blank(void); /* nothing measured */

/* Whether the row has what its sweep was for: a time if `is_timed`, and otherwise a verdict. */
int fp4_row_is_measured(const fp4_row *row, int is_timed);
int fp4_rows_have_measured(const fp4_rows *rows, int is_timed); /* any of them */

fp4_status fp4_rows_append(fp4_rows *rows, const fp4_row *row, fp4_error *error);
void fp4_rows_free(fp4_rows *rows);

/* Appends a file's rows, going by column name. After a failure the list is as it was. */
fp4_status fp4_rows_read(const char *path, fp4_rows *rows, fp4_error *error);

void fp4_rows_print(FILE *to, const fp4_rows *rows); /* with the header */

/* Replaces the file, by way of a temporary name. */
fp4_status fp4_rows_write(const char *path, const fp4_rows *rows, fp4_error *error);

#endif
