/* The experiment's CSV file: a row for each set of data and recipe. */
#include "experiments/accuracy/accuracy.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/files/names.h"
#include "experiments/files/output.h"
#include "experiments/results/number.h"
#include "experiments/results/stamp.h"
#include "reference/text/csv.h"
#include "reference/text/text.h"

enum { DATA, SOURCE, ELEMENTS, RECIPE, RELATIVE_RMS, FLUSHED, COLUMNS, MAX_BYTES = 1 << 20 };
static const char *const columns[COLUMNS] = {"data",   "source",       "elements",
                                             "recipe", "relative_rms", "flushed"};

fp4_recipe fp4_accuracy_recipe(int line) {
    for (int format = FP4_MXFP4; format <= FP4_NVFP4; format++)
        for (int recipe = 0; recipe < FP4_RECIPE_COUNT; recipe++)
            if ((int)fp4_recipe_format((fp4_recipe)recipe) == format && line-- == 0)
                return (fp4_recipe)recipe;
    return FP4_MX_EVEN;
}

fp4_status fp4_accuracy_write(const char *path, const fp4_accuracy *accuracy, fp4_error *error) {
    fp4_outputs outputs = {0};
    FILE *to = NULL;
    fp4_status status = fp4_outputs_open(&outputs, path, &to, error);
    if (status != FP4_OK)
        return fp4_outputs_finish(&outputs, status, error);
    for (int i = 0; i < COLUMNS; i++)
        (void)fprintf(to, "%s,", columns[i]);
    (void)fputs("commit\n", to);
    for (const fp4_accuracy_set *set = accuracy->sets; set < accuracy->sets + accuracy->count;
         set++) {
        for (int line = 0; line < FP4_RECIPE_COUNT; line++) {
            fp4_recipe recipe = fp4_accuracy_recipe(line);
            fp4_csv_write_text(to, set->data);
            (void)fputc(',', to);
            fp4_csv_write_text(to, set->source);
            (void)fprintf(to, ",%" PRIu64 ",%s,%.6f,%.6f,", set->elements, fp4_recipe_name(recipe),
                          set->relative_rms[recipe], set->flushed[recipe]);
            fp4_csv_write_text(to, fp4_build_commit());
            (void)fputc('\n', to);
        }
    }
    return fp4_outputs_finish(&outputs, FP4_OK, error);
}

static fp4_status find_set(fp4_accuracy *accuracy, const char *data, fp4_accuracy_set **set,
                           fp4_error *error) {
    for (*set = accuracy->sets; *set < accuracy->sets + accuracy->count; ++*set)
        if (strcmp((*set)->data, data) == 0)
            return FP4_OK;
    if (accuracy->count == FP4_MAX_ACCURACY_SETS)
        return fp4_fail(error, FP4_INVALID, "it has over %d sets of data", FP4_MAX_ACCURACY_SETS);
    accuracy->count++;
    (void)snprintf((*set)->data, sizeof(*set)->data, "%s", data);
    for (int recipe = 0; recipe < FP4_RECIPE_COUNT; recipe++)
        (*set)->relative_rms[recipe] = NAN;
    return FP4_OK;
}

static fp4_status read_row(const fp4_csv_record *record, const int *places, fp4_accuracy *accuracy,
                           fp4_error *error) {
    const char *cells[COLUMNS];
    for (int i = 0; i < COLUMNS; i++) {
        if (places[i] >= record->count)
            return fp4_fail(error, FP4_INVALID, "line %" PRId64 " has no %s", record->line,
                            columns[i]);
        cells[i] = fp4_csv_text(record->cells[places[i]]);
    }
    fp4_accuracy_set *set = NULL;
    fp4_recipe recipe = FP4_MX_EVEN;
    FP4_TRY(find_set(accuracy, cells[DATA], &set, error));
    FP4_TRY(fp4_recipe_find(cells[RECIPE], &recipe, error));
    (void)snprintf(set->source, sizeof set->source, "%s", cells[SOURCE]);
    FP4_TRY(fp4_parse_whole(cells[ELEMENTS], '.', &set->elements, error));
    FP4_TRY(fp4_parse_real(cells[RELATIVE_RMS], '.', &set->relative_rms[recipe], error));
    return fp4_parse_real(cells[FLUSHED], '.', &set->flushed[recipe], error);
}

static fp4_status read_text(fp4_csv *csv, fp4_accuracy *accuracy, fp4_error *error) {
    fp4_csv_record record = {0};
    int places[COLUMNS] = {0};
    if (*csv->next)
        FP4_TRY(fp4_csv_read(csv, &record, error));
    for (int i = 0; i < COLUMNS; i++) {
        while (places[i] < record.count && strcmp(record.cells[places[i]], columns[i]) != 0)
            places[i]++;
        if (places[i] == record.count)
            return fp4_fail(error, FP4_INVALID, "it has no column '%s'", columns[i]);
    }
    while (*csv->next) {
        FP4_TRY(fp4_csv_read(csv, &record, error));
        if (record.filled)
            FP4_TRY(read_row(&record, places, accuracy, error));
    }
    for (int i = 0; i < accuracy->count; i++)
        for (int recipe = 0; recipe < FP4_RECIPE_COUNT; recipe++)
            if (isnan(accuracy->sets[i].relative_rms[recipe]))
                return fp4_fail(error, FP4_INVALID, "'%s' has no row for %s",
                                accuracy->sets[i].data, fp4_recipe_name((fp4_recipe)recipe));
    return accuracy->count ? FP4_OK : fp4_fail(error, FP4_INVALID, "it has no rows");
}

fp4_status fp4_accuracy_read(const char *path, fp4_accuracy *accuracy, fp4_error *error) {
    char *text = NULL;
    *accuracy = (fp4_accuracy){0};
    FP4_TRY(fp4_text_read(path, MAX_BYTES, &text, error));
    fp4_csv csv = {.next = text, .delimiter = ','};
    fp4_status status = read_text(&csv, accuracy, error);
    free(text);
    return fp4_about(path, status, error);
}

fp4_status fp4_accuracy_read_in(const char *folder, fp4_accuracy *accuracy, fp4_error *error) {
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/" FP4_ACCURACY_FILE, folder);
    return length < PATH_MAX && fp4_is_file(path) ? fp4_accuracy_read(path, accuracy, error)
                                                  : FP4_OK;
}
