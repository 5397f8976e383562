#include "experiments/report/marker.h"

#include <string.h>

#include "experiments/report/tables.h"

typedef struct request {
    const char *table, *figure, *file, *device, *pick, *csv;
    fp4_query query;
} request;

static const struct {
    const char *name;
    int is_timed;
    int show; /* for fp4_table_lines */
} tables[] = {{"headline", 1, 0},
              {"ladder", 1, FP4_TABLE_LADDER},
              {"summary", 1, FP4_TABLE_SUMMARY},
              {"times", 1, FP4_TABLE_TIMES},
              {"configs", 1, FP4_TABLE_CONFIGS},
              {"verdicts", 0, 0},
              {"machine", 0, 0}};

static int find_table(const char *name) {
    int index = 0;
    while (index < FP4_COUNT(tables) && strcmp(tables[index].name, name) != 0)
        index++;
    return index;
}

static fp4_status read_words(char *words, request *asked, fp4_error *error) {
    const struct {
        const char *name;
        const char **value;
    } keys[] = {{"table", &asked->table},
                {"figure", &asked->figure},
                {"file", &asked->file},
                {"device", &asked->device},
                {"pick", &asked->pick},
                {"csv", &asked->csv},
                {"problem", &asked->query.problem},
                {"target", &asked->query.target},
                {"suite", &asked->query.suites},
                {"data", &asked->query.data},
                {"protocol", &asked->query.protocol},
                {"out_type", &asked->query.out_type},
                {"variant", &asked->query.steps}};
    char *rest = NULL;
    for (char *word = strtok_r(words, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest)) {
        char *equals = strchr(word, '=');
        if (!equals || !equals[1])
            return fp4_fail(error, FP4_INVALID, "'%s' is not name=value", word);
        *equals = '\0';
        int i = 0;
        while (i < FP4_COUNT(keys) && strcmp(keys[i].name, word) != 0)
            i++;
        if (i == FP4_COUNT(keys))
            return fp4_fail(error, FP4_INVALID, "a marker has no '%s'", word);
        *keys[i].value = equals + 1;
    }
    return FP4_OK;
}

/* A page may come from anywhere, so its pictures can only be SVG files. */
static int is_svg_path(const char *file) {
    const char *dot = file ? strrchr(file, '.') : NULL;
    return dot && strcmp(dot, ".svg") == 0 && *file != '/' && !strpbrk(file, "()<>");
}

static fp4_status read_kind(const request *asked, fp4_marker *marker, fp4_error *error) {
    if (!asked->table == !asked->figure)
        return fp4_fail(error, FP4_INVALID, "a marker needs either table= or figure=");
    if (asked->pick && strcmp(asked->pick, "best") != 0 && strcmp(asked->pick, "default") != 0)
        return fp4_fail(error, FP4_INVALID, "pick is default or best, not '%s'", asked->pick);
    *marker = (fp4_marker){.table = asked->table, .file = asked->file};
    if (asked->table &&
        (strcmp(asked->table, "quantizers") == 0 || strcmp(asked->table, "file") == 0)) {
        marker->csv = asked->csv;
        return asked->csv ? FP4_OK
                          : fp4_fail(error, FP4_INVALID, "table=%s needs csv=", asked->table);
    }
    if (asked->table && find_table(asked->table) == FP4_COUNT(tables))
        return fp4_fail(error, FP4_INVALID,
                        "the tables are headline, ladder, summary, times, configs, verdicts, "
                        "machine, quantizers and file, not '%s'",
                        asked->table);
    if (asked->table)
        return FP4_OK;
    if (!is_svg_path(asked->file))
        return fp4_fail(error, FP4_INVALID, "a figure needs file=, a relative path ending in .svg");
    marker->csv = asked->csv;
    if (asked->csv || strcmp(asked->figure, "accuracy") == 0)
        return asked->csv && strcmp(asked->figure, "accuracy") == 0
                   ? FP4_OK
                   : fp4_fail(error, FP4_INVALID, "figure=accuracy and csv= go together");
    for (; marker->figure < FP4_FIGURE_COUNT; marker->figure++)
        if (strcmp(fp4_figure_name(marker->figure), asked->figure) == 0)
            return FP4_OK;
    return fp4_fail(error, FP4_INVALID, "the figures are ladder, shapes and roofline, not '%s'",
                    asked->figure);
}

static void apply_defaults(const fp4_marker *marker, fp4_query *query) {
    fp4_problem problem = FP4_MXFP4_MM;
    if (!query->out_type && fp4_problem_find(query->problem, &problem, NULL) == FP4_OK)
        query->out_type = fp4_dtype_name(fp4_problem_describe(problem)->out_type);
    if (!query->suites && (marker->table || marker->figure != FP4_FIGURE_ROOFLINE))
        query->suites = "contest";
    query->data = query->data ? query->data : "contest";
    query->protocol = query->protocol ? query->protocol : "stream";
}

/* `device` is any part of its name, since a word cannot hold the spaces of the whole. */
static fp4_status select_device(const char *device, fp4_pool *pool, fp4_selection *selection,
                                fp4_error *error) {
    fp4_selection found = {.rows = selection->rows};
    for (int64_t i = 0; i < selection->count; i++)
        if (!device || strcasestr(selection->rows[i]->device, device))
            found.rows[found.count++] = selection->rows[i];
    return fp4_select(&found, &selection->query, pool, selection, error);
}

static fp4_status require_one(const fp4_selection *selection, const char *column,
                              fp4_error *error) {
    fp4_values values;
    fp4_selection_values(selection, column, &values);
    if (values.count > 1)
        return fp4_fail(error, FP4_INVALID, "the rows have more than one %s (%s); say which",
                        column, fp4_selection_list(selection, column).text);
    return FP4_OK;
}

fp4_status fp4_marker_parse(char *words, const fp4_selection *all, fp4_pool *pool,
                            fp4_marker *marker, fp4_error *error) {
    request asked = {0};
    FP4_TRY(read_words(words, &asked, error));
    FP4_TRY(read_kind(&asked, marker, error));
    if (marker->csv)
        return FP4_OK;
    int is_timed = !marker->table || tables[find_table(marker->table)].is_timed;
    if (!asked.query.target || (is_timed && !asked.query.problem))
        return fp4_fail(error, FP4_INVALID,
                        "the marker needs %s=", asked.query.target ? "problem" : "target");
    if (is_timed)
        apply_defaults(marker, &asked.query);
    asked.query.best = asked.pick && strcmp(asked.pick, "best") == 0;
    FP4_TRY(fp4_select(all, &asked.query, pool, &marker->selection, error));
    FP4_TRY(select_device(asked.device, pool, &marker->selection, error));
    if (marker->selection.count == 0)
        return fp4_fail(error, FP4_INVALID, "the results have no row for this marker");
    return require_one(&marker->selection, "device", error);
}

fp4_status fp4_marker_table(const fp4_marker *marker, fp4_page *page, fp4_pool *pool,
                            fp4_error *error) {
    const fp4_selection *selection = &marker->selection;
    int index = find_table(marker->table), show = tables[index].show;
    if (!tables[index].is_timed) {
        (strcmp(marker->table, "machine") == 0 ? fp4_table_machine : fp4_table_verdicts)(page,
                                                                                         selection);
        return FP4_OK;
    }
    if (show & FP4_SHOW_BY_CONFIG)
        FP4_TRY(require_one(selection, "variant", error));
    fp4_grid grid;
    FP4_TRY(fp4_grid_create(selection, show & FP4_SHOW_BY_CONFIG ? FP4_BY_CONFIG : FP4_BY_VARIANT,
                            pool, &grid, error));
    if (!show)
        return fp4_table_headline(page, &grid, pool, error);
    fp4_table_lines(page, &grid, show);
    return FP4_OK;
}
