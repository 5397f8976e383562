/* The columns of a results file, and each one's field in a row. */
#ifndef FP4_EXPERIMENTS_RESULTS_COLUMNS_H
#define FP4_EXPERIMENTS_RESULTS_COLUMNS_H

#include <stddef.h>

#include "experiments/results/row.h"

#define FP4_CELL_BYTES 512 /* holds any cell's text */

typedef enum fp4_cell_type {
    FP4_CELL_TEXT,
    FP4_CELL_WORD, /* text that is read in lower case */
    FP4_CELL_VERDICT,
    /* The rest are numbers. */
    FP4_CELL_FORMAT,
    FP4_CELL_SIZE, /* at least 1 */
    FP4_CELL_SEED,
    FP4_CELL_COUNT, /* empty for 0; a spreadsheet may have rounded it */
    FP4_CELL_REAL   /* empty for NaN */
} fp4_cell_type;

typedef enum fp4_presence {
    FP4_COLUMN_OPTIONAL,
    FP4_COLUMN_NEEDED, /* in the header */
    FP4_COLUMN_FILLED  /* and in every row */
} fp4_presence;

typedef struct fp4_column {
    const char *name;
    fp4_cell_type type;
    fp4_presence presence;
    size_t offset, size;
} fp4_column;

extern const fp4_column fp4_columns[]; /* in the order written; ends with a NULL name */

/* Letter case does not matter, and a space or hyphen stands for an underscore. NULL if unknown. */
const fp4_column *fp4_column_find(const char *name);

static inline int fp4_column_is_number(const fp4_column *column) {
    return column->type >= FP4_CELL_FORMAT;
}

void fp4_cell_format(const fp4_column *column, const fp4_row *row, char text[FP4_CELL_BYTES]);

/* `mark` is the file's decimal mark, as in number.h. */
fp4_status fp4_cell_parse(const fp4_column *column, const char *cell, char mark, fp4_row *row,
                          fp4_error *error);

#endif
