#include "experiments/report/plain_table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/files/mapping.h"
#include "experiments/report/gnuplot.h"
#include "reference/text/csv.h"
#include "reference/text/text.h"

enum { MAX_BYTES = 1 << 20 };

static int is_shown(const fp4_csv_record *header, int column) {
    return strcmp(header->cells[column], "conditions") != 0;
}

static fp4_status put_row(const fp4_csv_record *header, const fp4_csv_record *row, fp4_page *page,
                          FILE *conditions, fp4_error *error) {
    if (row->count != header->count)
        return fp4_fail(error, FP4_INVALID, "line %" PRId64 " has %d cells, not %d", row->line,
                        row->count, header->count);
    for (int i = 0; i < row->count; i++) {
        const char *text = fp4_csv_text(row->cells[i]);
        if (is_shown(header, i))
            fp4_page_cell(page, "%s", text);
        else if (*text)
            (void)fprintf(conditions, " %s", text);
    }
    return FP4_OK;
}

static fp4_status put_table(fp4_csv *csv, fp4_page *page, fp4_buffer *conditions,
                            fp4_error *error) {
    fp4_csv_record header, row;
    if (!*csv->next)
        return fp4_fail(error, FP4_INVALID, "it is empty");
    FP4_TRY(fp4_csv_read(csv, &header, error));
    if (!is_shown(&header, 0))
        return fp4_fail(error, FP4_INVALID, "its first column must name the rows");
    FP4_TRY(fp4_buffer_open(conditions, error));
    for (int i = 0; i < header.count; i++)
        if (is_shown(&header, i))
            fp4_page_column(page, i == 0 ? FP4_LEFT : FP4_RIGHT, "%s", header.cells[i]);
    while (*csv->next) {
        FP4_TRY(fp4_csv_read(csv, &row, error));
        if (row.filled)
            FP4_TRY(put_row(&header, &row, page, conditions->stream, error));
    }
    fp4_page_end_table(page);
    FP4_TRY(fp4_buffer_flush(conditions, error));
    if (conditions->count)
        fp4_page_paragraph(page, "%s", conditions->bytes + 1);
    return FP4_OK;
}

fp4_status fp4_plain_table(const char *path, fp4_page *page, fp4_error *error) {
    char *text = NULL;
    fp4_buffer conditions = {0};
    FP4_TRY(fp4_text_read(path, MAX_BYTES, &text, error));
    fp4_csv csv = {.next = text, .delimiter = ','};
    fp4_status status = put_table(&csv, page, &conditions, error);
    fp4_buffer_free(&conditions);
    free(text);
    return fp4_about(path, status, error);
}
