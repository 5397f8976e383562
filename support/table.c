#include "support/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "support/mapping.h"
#include "support/number.h"
#include "support/text.h"

enum { MAX_TITLE_LINES = 100, SPREADSHEET_DIGITS = 15 };

static const char *cell_at(const fp4_csv_record *record, int index) {
    return index < record->count ? fp4_csv_text(record->cells[index]) : "";
}

/* A row that starts with a spreadsheet's error, such as #REF!, must not vanish as a comment. */
static int is_comment(const char *cell) {
    static const char *const errors[] = {"#DIV/0!", "#N/A",  "#NAME?", "#NULL!",
                                         "#NUM!",   "#REF!", "#VALUE!"};
    for (int i = 0; i < FP4_COUNT(errors); i++)
        if (strcmp(cell, errors[i]) == 0)
            return 0;
    return *cell == '#';
}

static int is_header(const fp4_table_kind *kind, const fp4_csv_record *record) {
    if (is_comment(record->cells[0]) && record->cells[0][1]) /* a lone # may head row numbers */
        return 0;
    int known = 0;
    for (int i = 0; i < record->count; i++)
        known += fp4_column_find(kind->columns, cell_at(record, i)) != NULL;
    return known >= kind->header_names;
}

char fp4_table_delimiter(const fp4_table_kind *kind, const char *text) {
    char line[8192];
    size_t length = strcspn(text, "\n");
    for (const char *delimiter = ",;\t|"; *delimiter && length < sizeof line; delimiter++) {
        memcpy(line, text, length);
        line[length] = '\0';
        fp4_csv_record record;
        if (fp4_csv_read(&(fp4_csv){line, *delimiter, 0}, &record, NULL) == FP4_OK &&
            is_header(kind, &record))
            return *delimiter;
    }
    return 0;
}

static fp4_status bind_columns(fp4_table *table, fp4_error *error) {
    const fp4_table_kind *kind = table->kind;
    table->width = table->record.filled;
    for (int i = 0; i < table->width; i++) {
        const char *name = cell_at(&table->record, i);
        if (kind->foreign_column && strcasecmp(name, kind->foreign_column) == 0)
            return fp4_fail(error, FP4_INVALID, "not %s: it has a column '%s'", kind->name, name);
        table->columns[i] = fp4_column_find(kind->columns, name);
    }
    for (const fp4_column *column = kind->columns; column->name; column++) {
        int count = 0;
        for (int i = 0; i < table->width; i++)
            count += table->columns[i] == column;
        if (count > 1 || (count == 0 && column->presence != FP4_COLUMN_OPTIONAL))
            return fp4_fail(error, FP4_INVALID, "not %s: it has %s column '%s'", kind->name,
                            count ? "more than one" : "no", column->name);
    }
    return FP4_OK;
}

/* The first pass over the rows. `context` is the table again, to write to. */
static fp4_status learn_mark(const fp4_table *table, void *context, fp4_error *error) {
    fp4_table *learner = context;
    for (int i = 0; i < table->width; i++) {
        if (!table->columns[i] || !fp4_column_is_number(table->columns[i]))
            continue;
        const char *cell = cell_at(&table->record, i);
        char mark = fp4_decimal_mark(cell);
        if (mark && table->mark && mark != table->mark)
            return fp4_fail(error, FP4_INVALID,
                            "%s: '%.40s' has '%c' for its decimal mark, but line %" PRId64
                            " has '%c'",
                            table->columns[i]->name, cell, mark, table->mark_line, table->mark);
        if (mark && !table->mark) {
            learner->mark = mark;
            learner->mark_line = table->record.line;
        }
    }
    return FP4_OK;
}

fp4_status fp4_table_get(const fp4_table *table, void *row, fp4_error *error) {
    for (int i = 0; i < table->width; i++) {
        const fp4_column *column = table->columns[i];
        const char *cell = cell_at(&table->record, i);
        if (column)
            FP4_TRY(fp4_about(column->name, fp4_cell_parse(column, cell, table->mark, row, error),
                              error));
    }
    return FP4_OK;
}

static fp4_status visit_record(fp4_table *table, fp4_csv *csv, fp4_row_visitor visit, void *context,
                               fp4_error *error) {
    const fp4_csv_record *record = &table->record;
    FP4_TRY(fp4_csv_read(csv, &table->record, error));
    if (record->filled > 0 && !table->kind->columns)
        return visit(table, context, error);
    if (record->filled > 0 && is_header(table->kind, record)) /* joined files have several */
        return bind_columns(table, error);
    if (record->filled == 0 || is_comment(record->cells[0]))
        return FP4_OK;
    if (record->filled > table->width)
        return fp4_fail(error, FP4_INVALID,
                        "%d cells under a header of %d: a cell that holds '%c' needs quotes",
                        record->filled, table->width, csv->delimiter);
    /* Some programs drop a row's last empty cells, but then they still end the line. */
    if (record->count < table->width && !record->ended && !table->kind->is_hand_written)
        return fp4_fail(error, FP4_INVALID, "the file is cut short, after %d of %d cells",
                        record->count, table->width);
    return visit(table, context, error);
}

static fp4_status visit_rows(fp4_table *table, const char *text, fp4_csv csv, fp4_row_visitor visit,
                             void *context, fp4_error *error) {
    char *copy = csv.next = strdup(text);
    if (!copy)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    fp4_status status = FP4_OK;
    fp4_error cause;
    table->width = 0;
    while (status == FP4_OK && *csv.next)
        status = visit_record(table, &csv, visit, context, &cause);
    free(copy);
    if (status != FP4_OK)
        return fp4_fail(error, status, "line %" PRId64 ": %s", table->record.line, cause.text);
    return FP4_OK;
}

fp4_status fp4_table_parse(const fp4_table_kind *kind, const char *text, int lines_before,
                           fp4_row_visitor visit, void *context, fp4_error *error) {
    if (!text[strspn(text, " \t\n")])
        return fp4_fail(error, FP4_INVALID, "the file is empty");
    fp4_csv csv = {.delimiter = ',', .lines_read = lines_before};
    while (kind->columns && !(csv.delimiter = fp4_table_delimiter(kind, text))) {
        text += strcspn(text, "\n");
        if (!*text++ || ++csv.lines_read - lines_before == MAX_TITLE_LINES)
            return fp4_fail(error, FP4_INVALID,
                            "not %s: none of its first %d lines is a header such as %s,%s,%s,...",
                            kind->name, MAX_TITLE_LINES, kind->columns[0].name,
                            kind->columns[1].name, kind->columns[2].name);
    }
    fp4_table table = {.kind = kind};
    FP4_TRY(visit_rows(&table, text, csv, learn_mark, &table, error));
    if (!table.mark && csv.delimiter == ',')
        table.mark = '.';
    return visit_rows(&table, text, csv, visit, context, error);
}

fp4_status fp4_table_read(const fp4_table_kind *kind, const char *path, fp4_row_visitor visit,
                          void *context, fp4_error *error) {
    char *text = NULL;
    FP4_TRY(fp4_text_read(path, kind->max_bytes, &text, error));
    fp4_status status = fp4_table_parse(kind, text, 0, visit, context, error);
    free(text);
    return fp4_about(path, status, error);
}

void fp4_table_write_header(FILE *to, const fp4_column *columns) {
    for (const fp4_column *column = columns; column->name; column++)
        (void)fprintf(to, "%s%c", column->name, column[1].name ? ',' : '\n');
}

void fp4_table_write_row(FILE *to, const fp4_column *columns, const void *row) {
    for (const fp4_column *column = columns; column->name; column++) {
        char text[FP4_CELL_BYTES];
        fp4_cell_format(column, row, text);
        /* A number that a spreadsheet would round goes as text. */
        if (!fp4_column_is_number(column) ||
            (column->type == FP4_CELL_WHOLE && strlen(text) > SPREADSHEET_DIGITS))
            fp4_csv_write_text(to, text);
        else
            (void)fputs(text, to);
        (void)fputc(column[1].name ? ',' : '\n', to);
    }
}
