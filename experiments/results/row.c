#include "experiments/results/row.h"

#include <math.h>

#include "experiments/results/columns.h"
#include "support/grow.h"
#include "support/output.h"
#include "support/table.h"

fp4_row fp4_row_blank(void) {
    return (fp4_row){.shape.l = 1,
                     .verdict = FP4_SKIPPED,
                     .error = NAN,
                     .median_us = NAN,
                     .noise = NAN,
                     .floor_us = NAN,
                     .read_floor_us = NAN,
                     .math_floor_us = NAN};
}

int fp4_row_is_measured(const fp4_row *row, int is_timed) {
    return is_timed ? row->median_us > 0 : row->verdict != FP4_SKIPPED;
}

int fp4_rows_have_measured(const fp4_rows *rows, int is_timed) {
    for (int64_t i = 0; i < rows->count; i++)
        if (fp4_row_is_measured(&rows->items[i], is_timed))
            return 1;
    return 0;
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

static fp4_status add_row(const fp4_table *table, void *rows, fp4_error *error) {
    fp4_row row = fp4_row_blank();
    FP4_TRY(fp4_table_get(table, &row, error));
    if (row.median_us == 0)
        return fp4_fail(error, FP4_INVALID, "median_us: a time of 0; leave it empty if untimed");
    return fp4_rows_append(rows, &row, error);
}

fp4_status fp4_rows_read(const char *path, fp4_rows *rows, fp4_error *error) {
    static const fp4_table_kind kind = {"a results file", fp4_columns, .header_names = 4,
                                        .max_bytes = FP4_RESULTS_MAX_BYTES};
    int64_t before = rows->count;
    fp4_status status = fp4_table_read(&kind, path, add_row, rows, error);
    if (status != FP4_OK)
        rows->count = before;
    return status;
}

void fp4_rows_print(FILE *to, const fp4_rows *rows) {
    fp4_table_write_header(to, fp4_columns);
    for (int64_t i = 0; i < rows->count; i++) {
        const fp4_row *row = &rows->items[i];
        (void)fprintf(to, "%d,", *row->options ? FP4_RESULTS_FORMAT : 1);
        fp4_table_write_row(to, fp4_columns + 1, row);
    }
}

fp4_status fp4_rows_write(const char *path, const fp4_rows *rows, fp4_error *error) {
    fp4_outputs outputs = {0};
    FILE *to = NULL;
    fp4_status status = fp4_outputs_open(&outputs, path, &to, error);
    if (status == FP4_OK)
        fp4_rows_print(to, rows);
    return fp4_outputs_finish(&outputs, status, error);
}
