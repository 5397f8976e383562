#include "experiments/suites/table.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "experiments/files/mapping.h"
#include "experiments/results/number.h"

enum { M, N, K, L, PROBLEM, COLUMN_COUNT };
static const char *const names[COLUMN_COUNT] = {"M", "N", "K", "L", "problem"};

/* Whether the required columns are there. One that is missing gets the place -1. */
static int find_columns(const fp4_csv_record *header, int *places) {
    for (int i = 0; i < COLUMN_COUNT; i++) {
        places[i] = header->count - 1;
        while (places[i] >= 0 && strcasecmp(header->cells[places[i]], names[i]) != 0)
            places[i]--;
    }
    return places[M] >= 0 && places[N] >= 0 && places[K] >= 0;
}

char fp4_suite_table_delimiter(const char *text) {
    for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
        char line[2048];
        (void)snprintf(line, sizeof line, "%.*s", (int)strcspn(text, "\n"), text);
        fp4_csv csv = {line, *delimiter, 0};
        fp4_csv_record header;
        int places[COLUMN_COUNT];
        if (*line && *line != '#' && fp4_csv_read(&csv, &header, NULL) == FP4_OK &&
            find_columns(&header, places))
            return *delimiter;
    }
    return 0;
}

static fp4_status add_row(fp4_suite *suite, const fp4_csv_record *row, const int *places,
                          char delimiter, fp4_error *error) {
    const char *cells[COLUMN_COUNT];
    for (int i = 0; i < COLUMN_COUNT; i++)
        cells[i] = places[i] >= 0 && places[i] < row->count ? row->cells[places[i]] : "";
    uint64_t sizes[] = {[L] = 1};
    for (int i = M; i <= L; i++) {
        char mark = delimiter == ',' ? '.' : fp4_decimal_mark(cells[i]);
        if (*cells[i])
            FP4_TRY(fp4_about(names[i], fp4_parse_whole(cells[i], mark, &sizes[i], error), error));
        else if (i != L)
            return fp4_fail(error, FP4_INVALID, "%s is empty", names[i]);
    }
    char line[192];
    (void)snprintf(line, sizeof line, "%.64s %" PRIu64 "x%" PRIu64 "x%" PRIu64 "x%" PRIu64,
                   cells[PROBLEM], sizes[M], sizes[N], sizes[K], sizes[L]);
    return fp4_suite_add_line(suite, line, error);
}

fp4_status fp4_suite_add_table(fp4_suite *suite, fp4_csv *csv, int *shapes, fp4_error *error) {
    fp4_csv_record record;
    int places[COLUMN_COUNT], repeated[COLUMN_COUNT];
    FP4_TRY(fp4_csv_read(csv, &record, error));
    (void)find_columns(&record, places);
    int width = record.count;
    while (*csv->next) {
        FP4_TRY(fp4_csv_read(csv, &record, error));
        if (record.filled == 0 || *record.cells[0] == '#')
            continue;
        if (find_columns(&record, repeated)) { /* files were joined */
            memcpy(places, repeated, sizeof places);
            width = record.count;
            continue;
        }
        fp4_error cause = {"it has more cells than the header"};
        if (record.filled > width ||
            add_row(suite, &record, places, csv->delimiter, &cause) != FP4_OK)
            return fp4_fail(error, FP4_INVALID, "line %" PRId64 ": %s", record.line, cause.text);
        ++*shapes;
    }
    return FP4_OK;
}
