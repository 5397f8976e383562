#include "variants/tuning.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "reference/grow.h"
#include "reference/text/csv.h"
#include "reference/text/text.h"

/* Those before MEASURED are required. */
enum { FORMAT, DEVICE, VARIANT, M, N, K, L, CONFIG, MEASURED, COLUMN_COUNT };

static const char *const columns[COLUMN_COUNT] = {"format", "device", "variant", "m",       "n",
                                                  "k",      "l",      "config",  "measured"};

/* Where each column is in a record, or -1. */
typedef struct header {
    int places[COLUMN_COUNT];
    int count;
} header;

static int place_of(const fp4_csv_record *record, const char *name) {
    for (int i = 0; i < record->count; i++)
        if (strcasecmp(record->cells[i], name) == 0)
            return i;
    return -1;
}

static fp4_status parse_header(const fp4_csv_record *record, header *head, fp4_error *error) {
    if (place_of(record, "verdict") >= 0)
        return fp4_fail(error, FP4_INVALID, "it holds results, and is not a tuning table");
    for (int i = 0; i < COLUMN_COUNT; i++) {
        head->places[i] = place_of(record, columns[i]);
        if (head->places[i] < 0 && i < MEASURED)
            return fp4_fail(error, FP4_INVALID, "not a tuning table: it has no column '%s'",
                            columns[i]);
    }
    head->count = record->filled;
    return FP4_OK;
}

static fp4_status parse_count(const char *const *cells, int column, int64_t *count,
                              fp4_error *error) {
    char *end = NULL;
    errno = 0;
    *count = strtoll(cells[column], &end, 10);
    if (*end || errno != 0 || *count < 1)
        return fp4_fail(error, FP4_INVALID, "%s is '%.40s', not a positive integer",
                        columns[column], cells[column]);
    return FP4_OK;
}

static fp4_status parse_text(const char *const *cells, int column, char *field, size_t size,
                             fp4_error *error) {
    size_t length = strlen(cells[column]);
    if (length >= size)
        return fp4_fail(error, FP4_INVALID, "%s is over %zu bytes long", columns[column], size - 1);
    if (length == 0 && column < CONFIG)
        return fp4_fail(error, FP4_INVALID, "%s is empty", columns[column]);
    memcpy(field, cells[column], length + 1);
    return FP4_OK;
}

static fp4_status parse_entry(const fp4_csv_record *record, const header *head, fp4_tuned *entry,
                              fp4_error *error) {
    const char *cells[COLUMN_COUNT];
    for (int i = 0; i < COLUMN_COUNT; i++) {
        int place = head->places[i];
        cells[i] = place >= 0 && place < record->count ? fp4_csv_text(record->cells[place]) : "";
    }
    int64_t format = 0;
    FP4_TRY(parse_count(cells, FORMAT, &format, error));
    if (format > FP4_TUNING_FORMAT)
        return fp4_fail(error, FP4_INVALID,
                        "format %" PRId64 " is from a later release; this one reads format %d",
                        format, FP4_TUNING_FORMAT);
    if (record->count < head->count || record->filled > head->count)
        return fp4_fail(error, FP4_INVALID, "%d cells, but the header has %d", record->count,
                        head->count);
    FP4_TRY(parse_text(cells, DEVICE, entry->device, sizeof entry->device, error));
    FP4_TRY(parse_text(cells, VARIANT, entry->variant, sizeof entry->variant, error));
    FP4_TRY(parse_text(cells, CONFIG, entry->config, sizeof entry->config, error));
    FP4_TRY(parse_text(cells, MEASURED, entry->measured, sizeof entry->measured, error));
    if (strchr(entry->variant, '/') == strrchr(entry->variant, '/'))
        return fp4_fail(error, FP4_INVALID, "variant is '%s', not PROBLEM/TARGET/NAME",
                        entry->variant);
    FP4_TRY(parse_count(cells, M, &entry->shape.m, error));
    FP4_TRY(parse_count(cells, N, &entry->shape.n, error));
    FP4_TRY(parse_count(cells, K, &entry->shape.k, error));
    return parse_count(cells, L, &entry->shape.l, error);
}

static fp4_status append(fp4_tuning *table, const fp4_tuned *entry, fp4_error *error) {
    fp4_tuned *items = fp4_grow(table->items, table->count, &table->capacity, sizeof *entry);
    if (!items)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    items[table->count++] = *entry;
    table->items = items;
    return FP4_OK;
}

/* A header may come again, where tables have been joined. */
static fp4_status parse_record(const fp4_csv_record *record, header *head, fp4_tuning *table,
                               fp4_error *error) {
    if (record->filled == 0)
        return FP4_OK;
    if (head->count == 0 || place_of(record, columns[FORMAT]) >= 0)
        return parse_header(record, head, error);
    fp4_tuned entry = {0};
    FP4_TRY(parse_entry(record, head, &entry, error));
    return append(table, &entry, error);
}

fp4_status fp4_tuning_parse(const char *text, fp4_tuning *table, fp4_error *error) {
    char *copy = strdup(text);
    if (!copy)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    /* A spreadsheet may have saved it with another delimiter. */
    char mark = text[strcspn(text, ",;\t")];
    fp4_csv csv = {.next = copy, .delimiter = (char)(mark ? mark : ',')};
    fp4_csv_record record = {0};
    header head = {0};
    fp4_error cause;
    fp4_status status = FP4_OK;
    while (status == FP4_OK && *csv.next) {
        status = fp4_csv_read(&csv, &record, &cause);
        if (status == FP4_OK)
            status = parse_record(&record, &head, table, &cause);
    }
    free(copy);
    if (status != FP4_OK)
        return fp4_fail(error, status, "line %" PRId64 ": %s", record.line, cause.text);
    return FP4_OK;
}

fp4_status fp4_tuning_read(const char *path, fp4_tuning *table, fp4_error *error) {
    char *text = NULL;
    fp4_error cause;
    FP4_TRY(fp4_text_read(path, FP4_TUNING_MAX_BYTES, &text, error));
    fp4_status status = fp4_tuning_parse(text, table, &cause);
    free(text);
    return status == FP4_OK ? FP4_OK : fp4_fail(error, status, "%s: %s", path, cause.text);
}

void fp4_tuning_free(fp4_tuning *table) {
    free(table->items);
    *table = (fp4_tuning){0};
}

int fp4_same_ladder(const char *name, const char *other) {
    const char *step = strrchr(name, '/');
    return step && strncmp(name, other, (size_t)(step + 1 - name)) == 0;
}

const fp4_tuned *fp4_tuning_find(const fp4_tuning *table, const fp4_tuned *key) {
    for (int64_t i = table->count - 1; i >= 0; i--) {
        const fp4_tuned *entry = &table->items[i];
        if (memcmp(&entry->shape, &key->shape, sizeof key->shape) == 0 &&
            strcmp(entry->device, key->device) == 0 &&
            fp4_same_ladder(key->variant, entry->variant))
            return entry;
    }
    return NULL;
}

fp4_status fp4_tuning_set(fp4_tuning *table, const fp4_tuned *entry, fp4_error *error) {
    const fp4_tuned *old = fp4_tuning_find(table, entry);
    if (!old)
        return append(table, entry, error);
    table->items[old - table->items] = *entry;
    return FP4_OK;
}

static void write_cell(FILE *to, const char *text) {
    (void)fputc(',', to);
    fp4_csv_write_text(to, text);
}

void fp4_tuning_write(const fp4_tuning *table, FILE *to) {
    for (int i = 0; i < COLUMN_COUNT; i++)
        (void)fprintf(to, "%s%c", columns[i], i + 1 < COLUMN_COUNT ? ',' : '\n');
    for (int64_t i = 0; i < table->count; i++) {
        const fp4_tuned *entry = &table->items[i];
        (void)fprintf(to, "%d", FP4_TUNING_FORMAT);
        write_cell(to, entry->device);
        write_cell(to, entry->variant);
        (void)fprintf(to, ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64, entry->shape.m,
                      entry->shape.n, entry->shape.k, entry->shape.l);
        write_cell(to, entry->config);
        write_cell(to, entry->measured);
        (void)fputc('\n', to);
    }
}

const char *fp4_tuning_user_path(void) {
    const char *path = getenv(FP4_TUNING_VARIABLE);
    return path && *path ? path : NULL;
}
