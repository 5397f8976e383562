/* The experiment's CSV file: a row for each set of data and recipe. */
#include "experiments/studies/accuracy/accuracy.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "experiments/results/stamp.h"
#include "experiments/tensors/names.h"
#include "support/output.h"
#include "support/table.h"

typedef struct file_row {
    fp4_accuracy_set set; /* without its figures */
    char recipe[32], commit[48];
    double relative_rms, flushed;
} file_row;

#define FIELD(field) FP4_FIELD(file_row, field)

static const fp4_column columns[] = {
    {"data", FP4_CELL_TEXT, FP4_COLUMN_NEEDED, FIELD(set.data)},
    {"source", FP4_CELL_TEXT, FP4_COLUMN_NEEDED, FIELD(set.source)},
    {"elements", FP4_CELL_WHOLE, FP4_COLUMN_FILLED, FIELD(set.elements)},
    {"recipe", FP4_CELL_TEXT, FP4_COLUMN_FILLED, FIELD(recipe)},
    {"relative_rms", FP4_CELL_REAL, FP4_COLUMN_FILLED, FIELD(relative_rms), .decimals = 6},
    {"flushed", FP4_CELL_REAL, FP4_COLUMN_FILLED, FIELD(flushed), .decimals = 6},
    {"commit", FP4_CELL_TEXT, FP4_COLUMN_OPTIONAL, FIELD(commit)},
    {0}};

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
    fp4_table_write_header(to, columns);
    for (int i = 0; i < accuracy->count * FP4_RECIPE_COUNT; i++) {
        const fp4_accuracy_set *set = &accuracy->sets[i / FP4_RECIPE_COUNT];
        fp4_recipe recipe = fp4_accuracy_recipe(i % FP4_RECIPE_COUNT);
        file_row row = {*set, .relative_rms = set->relative_rms[recipe],
                        .flushed = set->flushed[recipe]};
        (void)snprintf(row.recipe, sizeof row.recipe, "%s", fp4_recipe_name(recipe));
        (void)snprintf(row.commit, sizeof row.commit, "%s", fp4_build_commit());
        fp4_table_write_row(to, columns, &row);
    }
    return fp4_outputs_finish(&outputs, FP4_OK, error);
}

static fp4_status add_row(const fp4_table *table, void *context, fp4_error *error) {
    fp4_accuracy *accuracy = context;
    file_row row = {0};
    fp4_recipe recipe = FP4_MX_EVEN;
    FP4_TRY(fp4_table_get(table, &row, error));
    FP4_TRY(fp4_recipe_find(row.recipe, &recipe, error));
    int index = 0;
    while (index < accuracy->count && strcmp(accuracy->sets[index].data, row.set.data) != 0)
        index++;
    if (index == FP4_MAX_ACCURACY_SETS)
        return fp4_fail(error, FP4_INVALID, "more than %d sets of data", FP4_MAX_ACCURACY_SETS);
    if (index == accuracy->count) {
        for (int i = 0; i < FP4_RECIPE_COUNT; i++)
            row.set.relative_rms[i] = NAN;
        accuracy->sets[accuracy->count++] = row.set;
    }
    accuracy->sets[index].relative_rms[recipe] = row.relative_rms;
    accuracy->sets[index].flushed[recipe] = row.flushed;
    return FP4_OK;
}

fp4_status fp4_accuracy_read(const char *path, fp4_accuracy *accuracy, fp4_error *error) {
    static const fp4_table_kind kind = {"an accuracy file", columns, .header_names = 3,
                                        .max_bytes = 1 << 20};
    *accuracy = (fp4_accuracy){0};
    FP4_TRY(fp4_table_read(&kind, path, add_row, accuracy, error));
    /* Files from release 0.1.0 lack the later recipes. */
    for (int i = 0; i < accuracy->count; i++)
        for (int recipe = 0; recipe <= FP4_NV_VLLM; recipe++)
            if (isnan(accuracy->sets[i].relative_rms[recipe]))
                return fp4_fail(error, FP4_INVALID, "%s: '%s' has no row for %s", path,
                                accuracy->sets[i].data, fp4_recipe_name((fp4_recipe)recipe));
    return accuracy->count ? FP4_OK : fp4_fail(error, FP4_INVALID, "%s: it has no rows", path);
}

fp4_status fp4_accuracy_read_in(const char *folder, fp4_accuracy *accuracy, fp4_error *error) {
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/" FP4_ACCURACY_FILE, folder);
    return length < PATH_MAX && fp4_is_file(path) ? fp4_accuracy_read(path, accuracy, error)
                                                  : FP4_OK;
}
