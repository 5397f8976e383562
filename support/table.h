/* Reading and writing CSV tables by column name. A table reads the same after a spreadsheet has
 * saved it: with another delimiter or decimal mark, title lines, blank rows, # comments, columns of
 * the user's own, or the further headers of joined files. What could be misread is an error. */
#ifndef FP4_SUPPORT_TABLE_H
#define FP4_SUPPORT_TABLE_H

#include "support/column.h"
#include "support/csv.h"

typedef struct fp4_table_kind {
    const char *name; /* as in "not a results file" */
    /* In the order written. Without any, the delimiter is the comma, and every record that is not
     * blank is a row, the header too. */
    const fp4_column *columns;
    int header_names;           /* a line that names this many of the columns is a header */
    const char *foreign_column; /* marks a similar table of another kind */
    int is_hand_written;        /* so a short last line need not mean that the file was cut */
    int64_t max_bytes;
} fp4_table_kind;

/* A table that is being read, at one of its rows. */
typedef struct fp4_table {
    const fp4_table_kind *kind;
    fp4_csv_record record;
    const fp4_column *columns[FP4_CSV_MAX_COLUMNS]; /* NULL for a column of the user's own */
    int width;
    char mark;         /* the decimal mark */
    int64_t mark_line; /* which proved it */
} fp4_table;

/* Called for each row. The reader adds the file and the line to a failure's message. */
typedef fp4_status (*fp4_row_visitor)(const fp4_table *table, void *context, fp4_error *error);

/* Fills in the fields of `row` whose cells hold something. */
fp4_status fp4_table_get(const fp4_table *table, void *row, fp4_error *error);

fp4_status fp4_table_read(const fp4_table_kind *kind, const char *path, fp4_row_visitor visit,
                          void *context, fp4_error *error);

/* `text` follows `lines_before` other lines of its file. */
fp4_status fp4_table_parse(const fp4_table_kind *kind, const char *text, int lines_before,
                           fp4_row_visitor visit, void *context, fp4_error *error);

/* The delimiter with which the first line of `text` is a header, or 0. */
char fp4_table_delimiter(const fp4_table_kind *kind, const char *text);

void fp4_table_write_header(FILE *to, const fp4_column *columns);
void fp4_table_write_row(FILE *to, const fp4_column *columns, const void *row);

#endif
