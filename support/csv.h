/* Delimited text: splitting it into cells, and writing a cell that a spreadsheet keeps as text. */
#ifndef FP4_SUPPORT_CSV_H
#define FP4_SUPPORT_CSV_H

#include <stdint.h>
#include <stdio.h>

#include "support/status.h"

#define FP4_CSV_MAX_COLUMNS 256

typedef struct fp4_csv {
    char *next; /* the text still to be read, which reading overwrites */
    char delimiter;
    int64_t lines_read;
} fp4_csv;

typedef struct fp4_csv_record {
    char *cells[FP4_CSV_MAX_COLUMNS]; /* unquoted and trimmed */
    int count;
    int filled;   /* cells up to the last that is not empty */
    int ended;    /* by a line end, not by the end of the text */
    int64_t line; /* where it starts, from 1 */
} fp4_csv_record;

/* Reads one record. Call it while `*csv->next` is not zero. */
fp4_status fp4_csv_read(fp4_csv *csv, fp4_csv_record *record, fp4_error *error);

/* Text that a spreadsheet would take as a formula or a number gets an apostrophe before it, which
 * `fp4_csv_text` removes. */
void fp4_csv_write_text(FILE *to, const char *text);
const char *fp4_csv_text(const char *cell);

#endif
