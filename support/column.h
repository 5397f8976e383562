/* A table's columns, each tied to a field of a struct: how its cells are read and written. */
#ifndef FP4_SUPPORT_COLUMN_H
#define FP4_SUPPORT_COLUMN_H

#include <stddef.h>
#include <stdint.h>

#include "support/status.h"

#define FP4_CELL_BYTES 512 /* holds any cell's text */

typedef enum fp4_cell_type {
    FP4_CELL_TEXT,   /* a char array */
    FP4_CELL_WORD,   /* the same, read in lower case */
    FP4_CELL_CHOICE, /* an int or enum, spelled by `choice` */
    /* The rest are numbers. */
    FP4_CELL_FORMAT, /* no field: written as `most`, and read from 1 to that */
    FP4_CELL_SIZE,   /* int64_t, from 1 to `most` */
    FP4_CELL_WHOLE,  /* uint64_t, with every digit */
    FP4_CELL_COUNT,  /* int64_t, empty for 0; a spreadsheet may have rounded it */
    FP4_CELL_REAL    /* double, not negative; empty for NaN, and 1e+308 for infinity */
} fp4_cell_type;

typedef enum fp4_presence {
    FP4_COLUMN_OPTIONAL,
    FP4_COLUMN_NEEDED, /* in the header */
    FP4_COLUMN_FILLED  /* and in every row */
} fp4_presence;

/* A list of them ends with a NULL name. */
typedef struct fp4_column {
    const char *name;
    fp4_cell_type type;
    fp4_presence presence;
    size_t offset, size;
    int64_t most;
    int decimals;                     /* of a real; 0 writes six significant digits */
    const char *(*choice)(int value); /* NULL past the last */
} fp4_column;

#define FP4_FIELD(type, field) .offset = offsetof(type, field), .size = sizeof(((type *)0)->field)

/* Letter case does not matter, and a space or hyphen stands for an underscore. NULL if unknown. */
const fp4_column *fp4_column_find(const fp4_column *columns, const char *name);

static inline int fp4_column_is_number(const fp4_column *column) {
    return column->type >= FP4_CELL_FORMAT;
}

void fp4_cell_format(const fp4_column *column, const void *row, char text[FP4_CELL_BYTES]);

/* An empty cell leaves the field as it is. `mark` is the file's decimal mark, as in number.h. */
fp4_status fp4_cell_parse(const fp4_column *column, const char *cell, char mark, void *row,
                          fp4_error *error);

#endif
