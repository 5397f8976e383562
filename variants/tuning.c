#include "variants/tuning.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/descriptor.h"
#include "support/grow.h"
#include "support/line.h"
#include "support/mapping.h"
#include "support/table.h"
#include "support/text.h"

/* An entry as a file has it. */
typedef struct table_row {
    fp4_tuned entry;
    char options[FP4_OPTIONS_BYTES];
} table_row;

#define FIELD(field) FP4_FIELD(table_row, entry.field)

static const fp4_column columns[] = {
    {"format", FP4_CELL_FORMAT, FP4_COLUMN_FILLED, .most = FP4_TUNING_FORMAT},
    {"device", FP4_CELL_TEXT, FP4_COLUMN_FILLED, FIELD(device)},
    {"variant", FP4_CELL_TEXT, FP4_COLUMN_FILLED, FIELD(variant)},
    {"m", FP4_CELL_SIZE, FP4_COLUMN_FILLED, FIELD(shape.m), .most = INT64_MAX},
    {"n", FP4_CELL_SIZE, FP4_COLUMN_FILLED, FIELD(shape.n), .most = INT64_MAX},
    {"k", FP4_CELL_SIZE, FP4_COLUMN_FILLED, FIELD(shape.k), .most = INT64_MAX},
    {"l", FP4_CELL_SIZE, FP4_COLUMN_FILLED, FIELD(shape.l), .most = INT64_MAX},
    {"config", FP4_CELL_TEXT, FP4_COLUMN_NEEDED, FIELD(config)},
    {"measured", FP4_CELL_TEXT, FP4_COLUMN_OPTIONAL, FIELD(measured)},
    {"options", FP4_CELL_WORD, FP4_COLUMN_OPTIONAL, FP4_FIELD(table_row, options)},
    {0}};

/* A results file has every column that a tuning table needs. */
static const fp4_table_kind kind = {"a tuning table", columns, .header_names = 3,
                                    .foreign_column = "verdict"};

static fp4_status append(fp4_tuning *table, const fp4_tuned *entry, fp4_error *error) {
    fp4_tuned *items = fp4_grow(table->items, table->count, &table->capacity, sizeof *entry);
    if (!items)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    items[table->count++] = *entry;
    table->items = items;
    return FP4_OK;
}

static const char *options_of(const fp4_tuned *entry) {
    const char *mark = strchr(entry->config, ';');
    return mark ? mark + 1 : "";
}

static fp4_status append_options(fp4_tuned *entry, const char *options, fp4_error *error) {
    size_t used = strcspn(entry->config, ";"), room = sizeof entry->config - used;
    if (*options && snprintf(entry->config + used, room, ";%s", options) >= (int)room)
        return fp4_fail(error, FP4_INVALID, "config and options are over %zu bytes long together",
                        sizeof entry->config - 2);
    return FP4_OK;
}

fp4_status fp4_tuned_set_options(fp4_tuned *entry, const fp4_instance *instance, fp4_error *error) {
    char options[FP4_OPTIONS_BYTES];
    fp4_instance planned = fp4_instance_as_planned(*instance);
    fp4_instance_format(&planned, options, sizeof options);
    return append_options(entry, options, error);
}

/* Options are spelled in full, so that equal ones are equal text. Those that this build does not
 * know stay as they are, and match no task. */
static fp4_status add_entry(const fp4_table *file, void *table, fp4_error *error) {
    table_row row = {0};
    fp4_tuned *entry = &row.entry;
    FP4_TRY(fp4_table_get(file, &row, error));
    if (strchr(entry->variant, '/') == strrchr(entry->variant, '/'))
        return fp4_fail(error, FP4_INVALID, "variant: '%s' is not PROBLEM/TARGET/NAME",
                        entry->variant);
    fp4_line problem = fp4_linef("%.*s", (int)strcspn(entry->variant, "/"), entry->variant);
    fp4_instance instance;
    FP4_TRY(fp4_instance_named(problem.text, row.options, &instance, NULL) == FP4_OK
                ? fp4_tuned_set_options(entry, &instance, error)
                : append_options(entry, row.options, error));
    return append(table, entry, error);
}

fp4_status fp4_tuning_parse(const char *text, fp4_tuning *table, fp4_error *error) {
    int is_blank = !text[strspn(text, " \t\n,;")];
    return is_blank ? FP4_OK : fp4_table_parse(&kind, text, 0, add_entry, table, error);
}

fp4_status fp4_tuning_read(const char *path, fp4_tuning *table, fp4_error *error) {
    char *text = NULL;
    FP4_TRY(fp4_text_read(path, FP4_TUNING_MAX_BYTES, &text, error));
    fp4_status status = fp4_tuning_parse(text, table, error);
    free(text);
    return fp4_about(path, status, error);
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
            strcmp(options_of(entry), options_of(key)) == 0 &&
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

void fp4_tuning_write(const fp4_tuning *table, FILE *to) {
    fp4_table_write_header(to, columns);
    for (int64_t i = 0; i < table->count; i++) {
        table_row row = {.entry = table->items[i]};
        (void)snprintf(row.options, sizeof row.options, "%s", options_of(&table->items[i]));
        row.entry.config[strcspn(row.entry.config, ";")] = '\0';
        (void)fprintf(to, "%d,", *row.options ? FP4_TUNING_FORMAT : 1);
        fp4_table_write_row(to, columns + 1, &row);
    }
}

const char *fp4_tuning_user_path(void) {
    const char *path = getenv(FP4_TUNING_VARIABLE);
    return path && *path ? path : NULL;
}
