#include "experiments/report/study.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "experiments/tensors/names.h"
#include "support/line.h"
#include "support/table.h"

extern const char fp4_script_study[]; /* plots/study.gp */

enum { NEITHER, LOWER, HIGHER };

typedef struct file_row {
    char measure[64], contender[64], heading[160], conditions[240];
    double value;
    int better, role;
} file_row;

static const char *better_name(int better) {
    static const char *const names[] = {[NEITHER] = "", [LOWER] = "lower", [HIGHER] = "higher"};
    return better < FP4_COUNT(names) ? names[better] : NULL;
}

/* In the order of the colours in plots/study.gp. */
static const char *role_name(int role) {
    static const char *const names[] = {"ours", "peer", "baseline"};
    return role < FP4_COUNT(names) ? names[role] : NULL;
}

#define FIELD(field) FP4_FIELD(file_row, field)

static const fp4_column columns[] = {
    {"measure", FP4_CELL_TEXT, FP4_COLUMN_FILLED, FIELD(measure)},
    {"contender", FP4_CELL_TEXT, FP4_COLUMN_FILLED, FIELD(contender)},
    {"value", FP4_CELL_REAL, FP4_COLUMN_FILLED, FIELD(value)},
    {"better", FP4_CELL_CHOICE, FP4_COLUMN_NEEDED, FIELD(better), .choice = better_name},
    {"role", FP4_CELL_CHOICE, FP4_COLUMN_OPTIONAL, FIELD(role), .choice = role_name},
    {"heading", FP4_CELL_TEXT, FP4_COLUMN_FILLED, FIELD(heading)},
    {"conditions", FP4_CELL_TEXT, FP4_COLUMN_FILLED, FIELD(conditions)},
    {0}};

static fp4_status place(fp4_study_names *list, const char *name, int kind, int *index,
                        fp4_error *error) {
    for (*index = 0; *index < list->count; ++*index)
        if (strcmp(list->names[*index], name) == 0)
            return FP4_OK;
    if (list->count == FP4_MAX_STUDY_NAMES)
        return fp4_fail(error, FP4_INVALID, "more than %d measures or contenders", list->count);
    (void)snprintf(list->names[*index], sizeof list->names[0], "%s", name);
    list->kinds[list->count++] = kind;
    return FP4_OK;
}

static fp4_status add_row(const fp4_table *table, void *context, fp4_error *error) {
    fp4_study *study = context;
    file_row row = {0};
    int measure = 0, contender = 0;
    FP4_TRY(fp4_table_get(table, &row, error));
    if (study->measures.count && strcmp(study->conditions, row.conditions) != 0)
        return fp4_fail(error, FP4_INVALID, "its conditions are not those of the rows above");
    FP4_TRY(place(&study->measures, row.measure, row.better, &measure, error));
    FP4_TRY(place(&study->contenders, row.contender, row.role, &contender, error));
    if (!isnan(study->values[measure][contender]))
        return fp4_fail(error, FP4_INVALID, "a second '%s' for %s", row.measure, row.contender);
    study->values[measure][contender] = row.value;
    memcpy(study->heading, row.heading, sizeof row.heading);
    memcpy(study->conditions, row.conditions, sizeof row.conditions);
    return FP4_OK;
}

fp4_status fp4_study_read(const char *path, fp4_study *study, fp4_error *error) {
    static const fp4_table_kind kind = {"a study's file", columns, .header_names = 3,
                                        .max_bytes = 1 << 20};
    *study = (fp4_study){0};
    for (int i = 0; i < FP4_MAX_STUDY_NAMES * FP4_MAX_STUDY_NAMES; i++)
        study->values[i / FP4_MAX_STUDY_NAMES][i % FP4_MAX_STUDY_NAMES] = NAN;
    FP4_TRY(fp4_table_read(&kind, path, add_row, study, error));
    for (int i = 0; i < study->measures.count; i++)
        if (study->measures.kinds[i] != NEITHER)
            return FP4_OK;
    return fp4_fail(error, FP4_INVALID, "%s: no row says whether lower or higher is better", path);
}

const char *const fp4_study_files[FP4_STUDY_COUNT] = {"speed", "quality"};

fp4_status fp4_studies_read_in(const char *folder, fp4_study studies[FP4_STUDY_COUNT],
                               fp4_error *error) {
    for (int i = 0; i < FP4_STUDY_COUNT; i++) {
        char path[PATH_MAX];
        int length = snprintf(path, sizeof path, "%s/models/%s.csv", folder, fp4_study_files[i]);
        if (length < PATH_MAX && fp4_is_file(path))
            FP4_TRY(fp4_study_read(path, &studies[i], error));
    }
    return FP4_OK;
}

static fp4_line number(double value) {
    return fp4_linef("%.*f", value < 100 ? 2 : value < 1000 ? 1 : 0, value);
}

static double extreme(const fp4_study *study, int measure, int way) {
    double found = NAN;
    for (int i = 0; i < study->contenders.count; i++)
        found = (way == LOWER ? fmin : fmax)(found, study->values[measure][i]);
    return found;
}

static void put_panel(FILE *to, const fp4_study *study, int measure, int panel) {
    enum { MOST_CHARACTERS = 40 };
    double high = extreme(study, measure, HIGHER);
    for (int line = 0; line < study->contenders.count; line++) {
        double value = study->values[measure][line];
        (void)fprintf(to, "%d\t%d\t%d\t%.4f\t%s\t%s", panel, line, study->contenders.kinds[line],
                      value > 0 ? value / high : 0, isnan(value) ? "not run" : number(value).text,
                      better_name(study->measures.kinds[measure]));
        fp4_gnuplot_cell(to, study->contenders.names[line], MOST_CHARACTERS);
        fp4_gnuplot_cell(to, study->measures.names[measure], MOST_CHARACTERS);
        (void)fputc('\n', to);
    }
}

fp4_status fp4_study_script(const fp4_study *study, fp4_buffer *script, fp4_error *error) {
    FP4_TRY(fp4_buffer_open(script, error));
    FILE *to = script->stream;
    int panels = 0;
    (void)fputs("$data << END\n", to);
    for (int measure = 0; measure < study->measures.count; measure++)
        if (study->measures.kinds[measure] != NEITHER)
            put_panel(to, study, measure, panels++);
    (void)fputs("END\n", to);
    fp4_gnuplot_text(to, "heading", study->heading);
    fp4_gnuplot_text(to, "conditions", study->conditions);
    fp4_gnuplot_number(to, "panels", panels);
    fp4_gnuplot_number(to, "lines", study->contenders.count);
    (void)fprintf(to, "%s%s", fp4_script_common, fp4_script_study);
    return fp4_buffer_flush(script, error);
}

static void put_cell(const fp4_study *study, int measure, int contender, fp4_page *page) {
    double value = study->values[measure][contender];
    int way = study->measures.kinds[measure];
    if (way != NEITHER && value == extreme(study, measure, way))
        fp4_page_strong_cell(page, number(value).text);
    else
        fp4_page_cell(page, "%s", isnan(value) ? "" : number(value).text);
}

/* The longer list runs down the page. */
void fp4_study_table(const fp4_study *study, fp4_page *page) {
    int by_measure = study->measures.count > study->contenders.count;
    const fp4_study_names *down = by_measure ? &study->measures : &study->contenders;
    const fp4_study_names *across = by_measure ? &study->contenders : &study->measures;
    fp4_page_column(page, FP4_LEFT, "%s", "");
    for (int column = 0; column < across->count; column++)
        fp4_page_column(page, FP4_RIGHT, "%s", across->names[column]);
    for (int row = 0; row < down->count; row++) {
        fp4_page_cell(page, "%s", down->names[row]);
        for (int column = 0; column < across->count; column++)
            put_cell(study, by_measure ? row : column, by_measure ? column : row, page);
    }
    fp4_page_end_table(page);
    fp4_page_paragraph(page, "%s", study->conditions);
}
