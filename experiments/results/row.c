#include "experiments/results/row.h"

#include <math.h>

#include "experiments/files/output.h"
#include "experiments/results/columns.h"
#include "reference/grow.h"
#include "reference/text/csv.h"

fp4_row fp4_row_blank(void) {
    return (fp4_row){.shape.l = 1,
                     .verdict = FP4_SKIPPED,
                     .median_us = NAN,
                     .noise = NAN,
                     .floor_us = NAN,
                     .read_floor_us = NAN,
                     .math_floor_us = NAN};
}

fp4_status fp4_rows_append(fp4_rows *rows, const fp4_row *row, fp4_error *error) {
    if (rows->count >= FP4_RESULTS_MAX_ROWS)
        return fp4_fail(error, FP4_INVALID, "more than the limit of %d rows", FP4_RESULTS_MAX_ROWS);
    fp4_row copy = *row; /* `row` may be in the list, which may move */
    fp4_row *items = fp4_grow(rows->items, rows->count, &rows->capacity, sizeof *items);
    if (!items)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory for the rows");
    rows->items = items;
    items[rows->count++] = copy;
    return FP4_OK;
}

void fp4_rows_free(fp4_rows *rows) {
    free(rows->items);
    *rows = (fp4_rows){0};
}

static void write_row(FILE *to, const fp4_row *row) {
    for (const fp4_column *column = fp4_columns; column->name; column++) {
        char text[FP4_CELL_BYTES];
        fp4_cell_format(column, row, text);
        /* A spreadsheet keeps 15 digits of a number, so a longer seed goes as text. */
        if (!fp4_column_is_number(column) ||
            (column->type == FP4_CELL_SEED && row->seed > UINT64_C(999999999999999)))
            fp4_csv_write_text(to, text);
        else
            (void)fputs(text, to);
        (void)fputc(column[1].name ? ',' : '\n', to);
    }
}

fp4_status fp4_rows_write(const char *path, const fp4_rows *rows, fp4_error *error) {
    fp4_outputs outputs = {0};
    FILE *to = NULL;
    fp4_status status = fp4_outputs_open(&outputs, path, &to, error);
    if (status == FP4_OK) {
        for (const fp4_column *column = fp4_columns; column->name; column++)
            (void)fprintf(to, "%s%c", column->name, column[1].name ? ',' : '\n');
        for (int64_t i = 0; i < rows->count; i++)
            write_row(to, &rows->items[i]);
    }
    return fp4_outputs_finish(&outputs, status, error);
}
