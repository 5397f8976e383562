/* The quantizers' CSV file. */
#include <math.h>

#include "experiments/studies/quantizers/quantizers.h"
#include "support/output.h"
#include "support/table.h"

typedef struct file_row {
    fp4_quantizer_row row;
    fp4_quantizer_machine machine;
} file_row;

#define FIELD(field) FP4_FIELD(file_row, field)

static const fp4_column columns[] = {
    {"operation", FP4_CELL_TEXT, FP4_COLUMN_NEEDED, FIELD(row.operation)},
    {"tensor_scale", FP4_CELL_TEXT, FP4_COLUMN_NEEDED, FIELD(row.tensor_scale)},
    {"layout", FP4_CELL_TEXT, FP4_COLUMN_NEEDED, FIELD(row.layout)},
    {"shape", FP4_CELL_TEXT, FP4_COLUMN_NEEDED, FIELD(row.shape)},
    {"cases", FP4_CELL_WHOLE, FP4_COLUMN_FILLED, FIELD(row.cases)},
    {"failures", FP4_CELL_WHOLE, FP4_COLUMN_FILLED, FIELD(row.failures)},
    {"bytes", FP4_CELL_WHOLE, FP4_COLUMN_FILLED, FIELD(row.bytes)},
    {"median_us", FP4_CELL_REAL, FP4_COLUMN_NEEDED, FIELD(row.median_us), .decimals = 4},
    {"noise", FP4_CELL_REAL, FP4_COLUMN_NEEDED, FIELD(row.noise), .decimals = 4},
    {"copy_gb_per_s", FP4_CELL_REAL, FP4_COLUMN_NEEDED, FIELD(row.copy_gb_per_s), .decimals = 4},
    {"device", FP4_CELL_TEXT, FP4_COLUMN_NEEDED, FIELD(machine.device)},
    {"driver", FP4_CELL_TEXT, FP4_COLUMN_NEEDED, FIELD(machine.driver)},
    {"compiler", FP4_CELL_TEXT, FP4_COLUMN_NEEDED, FIELD(machine.compiler)},
    {"commit", FP4_CELL_TEXT, FP4_COLUMN_NEEDED, FIELD(machine.commit)},
    {"note", FP4_CELL_TEXT, FP4_COLUMN_NEEDED, FIELD(row.note)},
    {0}};

fp4_status fp4_quantizers_write(const char *path, const fp4_quantizer_results *results,
                                fp4_error *error) {
    fp4_outputs outputs = {0};
    FILE *to = NULL;
    fp4_status status = fp4_outputs_open(&outputs, path, &to, error);
    if (status == FP4_OK)
        fp4_table_write_header(to, columns);
    for (int i = 0; status == FP4_OK && i < results->count; i++) {
        file_row line = {results->rows[i], results->machine};
        if (!(line.row.median_us > 0))
            line.row.median_us = line.row.noise = line.row.copy_gb_per_s = NAN;
        fp4_table_write_row(to, columns, &line);
    }
    return fp4_outputs_finish(&outputs, status, error);
}

static fp4_status add_row(const fp4_table *table, void *context, fp4_error *error) {
    fp4_quantizer_results *results = context;
    if (results->count == FP4_MAX_QUANTIZER_ROWS)
        return fp4_fail(error, FP4_INVALID, "more than %d rows", FP4_MAX_QUANTIZER_ROWS);
    file_row line = {0};
    FP4_TRY(fp4_table_get(table, &line, error));
    results->rows[results->count++] = line.row;
    results->machine = line.machine;
    return FP4_OK;
}

fp4_status fp4_quantizers_read(const char *path, fp4_quantizer_results *results, fp4_error *error) {
    static const fp4_table_kind kind = {"a quantizers' file", columns, .header_names = 2,
                                        .max_bytes = 1 << 20};
    results->count = 0;
    FP4_TRY(fp4_table_read(&kind, path, add_row, results, error));
    return results->count ? FP4_OK : fp4_fail(error, FP4_INVALID, "%s: it has no rows", path);
}
