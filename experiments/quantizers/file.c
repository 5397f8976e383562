/* The quantizers' CSV file. */
#include <inttypes.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/files/mapping.h"
#include "experiments/files/output.h"
#include "experiments/quantizers/quantizers.h"
#include "experiments/results/number.h"
#include "reference/text/csv.h"
#include "reference/text/text.h"

enum { MAX_BYTES = 1 << 20 };

typedef struct column {
    const char *name;
    enum { TEXT, WHOLE, REAL, RUN_TEXT } type; /* RUN_TEXT is in the results, not in a row */
    size_t offset, size;
} column;

#define FIELD(owner, name, type) #name, type, offsetof(owner, name), sizeof(((owner *)0)->name)
#define ROW(name, type) FIELD(fp4_quantizer_row, name, type)
#define RUN(name) FIELD(fp4_quantizer_results, name, RUN_TEXT)

static const column columns[] = {{ROW(operation, TEXT)}, {ROW(tensor_scale, TEXT)},
                                 {ROW(layout, TEXT)},    {ROW(shape, TEXT)},
                                 {ROW(cases, WHOLE)},    {ROW(failures, WHOLE)},
                                 {ROW(bytes, WHOLE)},    {ROW(median_us, REAL)},
                                 {ROW(noise, REAL)},     {ROW(copy_gb_per_s, REAL)},
                                 {RUN(device)},          {RUN(driver)},
                                 {RUN(compiler)},        {RUN(commit)},
                                 {ROW(note, TEXT)}};
enum { COLUMNS = FP4_COUNT(columns) };

static void write_row(FILE *to, const fp4_quantizer_results *results,
                      const fp4_quantizer_row *row) {
    for (int i = 0; i < COLUMNS; i++) {
        const void *owner = columns[i].type == RUN_TEXT ? (const void *)results : row;
        const void *field = (const char *)owner + columns[i].offset;
        if (columns[i].type == WHOLE)
            (void)fprintf(to, "%" PRIu64, *(const uint64_t *)field);
        else if (columns[i].type != REAL)
            fp4_csv_write_text(to, field);
        else if (row->median_us > 0)
            (void)fprintf(to, "%.4f", *(const double *)field);
        (void)fputc(i + 1 < COLUMNS ? ',' : '\n', to);
    }
}

fp4_status fp4_quantizers_write(const char *path, const fp4_quantizer_results *results,
                                fp4_error *error) {
    fp4_outputs outputs = {0};
    FILE *to = NULL;
    fp4_status status = fp4_outputs_open(&outputs, path, &to, error);
    for (int i = 0; status == FP4_OK && i < COLUMNS; i++)
        (void)fprintf(to, "%s%c", columns[i].name, i + 1 < COLUMNS ? ',' : '\n');
    for (int i = 0; status == FP4_OK && i < results->count; i++)
        write_row(to, results, &results->rows[i]);
    return fp4_outputs_finish(&outputs, status, error);
}

static fp4_status read_row(const fp4_csv_record *record, const int *places,
                           fp4_quantizer_results *results, fp4_error *error) {
    if (results->count == FP4_MAX_QUANTIZER_ROWS)
        return fp4_fail(error, FP4_INVALID, "it has over %d rows", FP4_MAX_QUANTIZER_ROWS);
    fp4_quantizer_row *row = &results->rows[results->count++];
    *row = (fp4_quantizer_row){0};
    for (int i = 0; i < COLUMNS; i++) {
        const char *cell = places[i] < record->count ? record->cells[places[i]] : "";
        void *owner = columns[i].type == RUN_TEXT ? (void *)results : row;
        void *field = (char *)owner + columns[i].offset;
        if (columns[i].type == WHOLE)
            FP4_TRY(fp4_about(columns[i].name, fp4_parse_whole(cell, '.', field, error), error));
        else if (columns[i].type != REAL)
            (void)snprintf(field, columns[i].size, "%s", fp4_csv_text(cell));
        else if (!fp4_number_is_absent(cell))
            FP4_TRY(fp4_about(columns[i].name, fp4_parse_real(cell, '.', field, error), error));
    }
    return FP4_OK;
}

static fp4_status read_rows(fp4_csv *csv, fp4_quantizer_results *results, fp4_error *error) {
    fp4_csv_record record = {0};
    int places[COLUMNS];
    if (*csv->next)
        FP4_TRY(fp4_csv_read(csv, &record, error));
    for (int i = 0; i < COLUMNS; i++) {
        places[i] = record.count - 1;
        while (places[i] >= 0 && strcmp(record.cells[places[i]], columns[i].name) != 0)
            places[i]--;
        if (places[i] < 0)
            return fp4_fail(error, FP4_INVALID, "it has no column '%s'", columns[i].name);
    }
    for (results->count = 0; *csv->next;) {
        FP4_TRY(fp4_csv_read(csv, &record, error));
        if (record.filled && read_row(&record, places, results, error) != FP4_OK)
            return fp4_fail(error, FP4_INVALID, "line %" PRId64 ": %s", record.line,
                            error ? error->text : "");
    }
    return results->count ? FP4_OK : fp4_fail(error, FP4_INVALID, "it has no rows");
}

fp4_status fp4_quantizers_read(const char *path, fp4_quantizer_results *results, fp4_error *error) {
    char *text = NULL;
    FP4_TRY(fp4_text_read(path, MAX_BYTES, &text, error));
    fp4_status status = read_rows(&(fp4_csv){.next = text, .delimiter = ','}, results, error);
    free(text);
    return fp4_about(path, status, error);
}
