/* Reads a results file, also after a spreadsheet has saved it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/results/columns.h"
#include "experiments/results/number.h"
#include "reference/text/csv.h"
#include "reference/text/text.h"

enum { MAX_TITLE_LINES = 100, HEADER_NAMES = 4 };

typedef struct reader {
    fp4_csv csv; /* at the header */
    fp4_csv_record record;
    const fp4_column *columns[FP4_CSV_MAX_COLUMNS]; /* NULL for a column of the user's own */
    int width;
    char mark;         /* the decimal mark */
    int64_t mark_line; /* which proved it */
    fp4_rows *rows;
} reader;

typedef fp4_status (*visitor)(reader *file, fp4_error *error);

static int is_header(const fp4_csv_record *record) {
    int known = 0;
    for (int i = 0; i < record->count; i++)
        known += fp4_column_find(fp4_csv_text(record->cells[i])) != NULL;
    return known >= HEADER_NAMES;
}

/* The delimiter with which this line is a header, or 0. */
static char header_delimiter(const char *line, size_t length) {
    char copy[8192];
    for (const char *delimiter = ",;\t|"; *delimiter && length < sizeof copy; delimiter++) {
        memcpy(copy, line, length);
        copy[length] = '\0';
        fp4_csv csv = {copy, *delimiter, 0};
        fp4_csv_record record;
        if (fp4_csv_read(&csv, &record, NULL) == FP4_OK && is_header(&record))
            return *delimiter;
    }
    return 0;
}

static fp4_status find_header(char *text, fp4_csv *csv, fp4_error *error) {
    if (!text[strspn(text, " \t\n")])
        return fp4_fail(error, FP4_INVALID, "the file is empty");
    for (int line = 0; line < MAX_TITLE_LINES && *text; line++) {
        size_t length = strcspn(text, "\n");
        *csv = (fp4_csv){text, header_delimiter(text, length), line};
        if (csv->delimiter)
            return FP4_OK;
        text += length + (text[length] != '\0');
    }
    return fp4_fail(error, FP4_INVALID,
                    "not a results file: none of its first %d lines is a header such as "
                    "format,problem,variant,...",
                    MAX_TITLE_LINES);
}

static fp4_status bind_columns(reader *file, fp4_error *error) {
    file->width = file->record.filled;
    for (int i = 0; i < file->width; i++)
        file->columns[i] = fp4_column_find(fp4_csv_text(file->record.cells[i]));
    for (const fp4_column *column = fp4_columns; column->name; column++) {
        int count = 0;
        for (int i = 0; i < file->width; i++)
            count += file->columns[i] == column;
        if (count > 1 || (count == 0 && column->presence != FP4_COLUMN_OPTIONAL))
            return fp4_fail(error, FP4_INVALID, "the header has %s column '%s'",
                            count ? "more than one" : "no", column->name);
    }
    return FP4_OK;
}

static const char *cell_at(const reader *file, int index) {
    return index < file->record.count ? fp4_csv_text(file->record.cells[index]) : "";
}

static fp4_status learn_mark(reader *file, fp4_error *error) {
    for (int i = 0; i < file->width; i++) {
        if (!file->columns[i] || !fp4_column_is_number(file->columns[i]))
            continue;
        char mark = fp4_decimal_mark(cell_at(file, i));
        if (mark && file->mark && mark != file->mark)
            return fp4_fail(
                error, FP4_INVALID,
                "%s: '%.40s' has '%c' for its decimal mark, but line %" PRId64 " has '%c'",
                file->columns[i]->name, cell_at(file, i), mark, file->mark_line, file->mark);
        if (mark && !file->mark) {
            file->mark = mark;
            file->mark_line = file->record.line;
        }
    }
    return FP4_OK;
}

static fp4_status add_row(reader *file, fp4_error *error) {
    fp4_row row = fp4_row_blank();
    for (int i = 0; i < file->width; i++) {
        const fp4_column *column = file->columns[i];
        if (column && fp4_cell_parse(column, cell_at(file, i), file->mark, &row, error) != FP4_OK)
            return fp4_fail(error, FP4_INVALID, "%s: %s", column->name, error->text);
    }
    if (row.median_us == 0)
        return fp4_fail(error, FP4_INVALID, "median_us: a time of 0; leave it empty if untimed");
    return fp4_rows_append(file->rows, &row, error);
}

static fp4_status visit_record(reader *file, visitor visit, fp4_error *error) {
    const fp4_csv_record *record = &file->record;
    if (record->filled == 0 || record->cells[0][0] == '#')
        return FP4_OK;
    if (is_header(record)) /* each of several files that were joined has its own */
        return bind_columns(file, error);
    if (record->filled > file->width)
        return fp4_fail(error, FP4_INVALID,
                        "%d cells under a header of %d: a cell that holds '%c' needs quotes",
                        record->filled, file->width, file->csv.delimiter);
    /* Some programs drop a row's last empty cells, but then they still end the line. */
    if (record->count < file->width && !record->ended)
        return fp4_fail(error, FP4_INVALID, "the file is cut short, after %d of %d cells",
                        record->count, file->width);
    return visit(file, error);
}

static fp4_status visit_rows(reader *file, visitor visit, fp4_error *error) {
    fp4_csv csv = file->csv;
    char *copy = csv.next = strdup(csv.next);
    if (!copy)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    fp4_status status = FP4_OK;
    while (status == FP4_OK && *csv.next) {
        status = fp4_csv_read(&csv, &file->record, error);
        if (status == FP4_OK)
            status = visit_record(file, visit, error);
    }
    free(copy);
    if (status != FP4_OK)
        return fp4_fail(error, status, "line %" PRId64 ": %s", file->record.line, error->text);
    return FP4_OK;
}

static fp4_status parse_file(char *text, fp4_rows *rows, fp4_error *error) {
    reader file = {.rows = rows};
    FP4_TRY(find_header(text, &file.csv, error));
    FP4_TRY(visit_rows(&file, learn_mark, error));
    if (!file.mark && file.csv.delimiter == ',')
        file.mark = '.';
    return visit_rows(&file, add_row, error);
}

fp4_status fp4_rows_read(const char *path, fp4_rows *rows, fp4_error *error) {
    char *text = NULL;
    FP4_TRY(fp4_text_read(path, FP4_RESULTS_MAX_BYTES, &text, error));
    int64_t before = rows->count;
    fp4_error cause;
    fp4_status status = parse_file(text, rows, &cause);
    free(text);
    if (status == FP4_OK)
        return FP4_OK;
    rows->count = before;
    return fp4_fail(error, status, "%s: %s", path, cause.text);
}
