#include "experiments/report/plain_table.h"

#include <string.h>

#include "experiments/report/gnuplot.h"
#include "support/table.h"

typedef struct copying {
    fp4_page *page;
    int width; /* 0 until the header is read */
    char is_condition[FP4_CSV_MAX_COLUMNS];
    fp4_buffer conditions;
} copying;

static fp4_status put_header(copying *copy, const fp4_csv_record *header, fp4_error *error) {
    copy->width = header->count;
    for (int i = 0; i < header->count; i++) {
        copy->is_condition[i] = (char)(strcmp(header->cells[i], "conditions") == 0);
        if (!copy->is_condition[i])
            fp4_page_column(copy->page, i == 0 ? FP4_LEFT : FP4_RIGHT, "%s", header->cells[i]);
    }
    if (copy->is_condition[0])
        return fp4_fail(error, FP4_INVALID, "the first column must name the rows");
    return FP4_OK;
}

static fp4_status put_row(const fp4_table *table, void *context, fp4_error *error) {
    copying *copy = context;
    const fp4_csv_record *row = &table->record;
    if (copy->width == 0)
        return put_header(copy, row, error);
    if (row->count != copy->width)
        return fp4_fail(error, FP4_INVALID, "it has %d cells, not %d", row->count, copy->width);
    for (int i = 0; i < row->count; i++) {
        const char *text = fp4_csv_text(row->cells[i]);
        if (!copy->is_condition[i])
            fp4_page_cell(copy->page, "%s", text);
        else if (*text)
            (void)fprintf(copy->conditions.stream, " %s", text);
    }
    return FP4_OK;
}

static fp4_status put_table(const char *path, copying *copy, fp4_error *error) {
    FP4_TRY(fp4_buffer_open(&copy->conditions, error));
    FP4_TRY(fp4_table_read(&(fp4_table_kind){.max_bytes = 1 << 20}, path, put_row, copy, error));
    fp4_page_end_table(copy->page);
    FP4_TRY(fp4_buffer_flush(&copy->conditions, error));
    if (copy->conditions.count)
        fp4_page_paragraph(copy->page, "%s", copy->conditions.bytes + 1);
    return FP4_OK;
}

fp4_status fp4_plain_table(const char *path, fp4_page *page, fp4_error *error) {
    copying copy = {.page = page};
    fp4_status status = put_table(path, &copy, error);
    fp4_buffer_free(&copy.conditions);
    return status;
}
