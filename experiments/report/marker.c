#include "experiments/report/marker.h"

#include <string.h>

#include "experiments/report/tables.h"
#include "kernels/descriptor.h"

typedef struct request {
    const char *table, *figure, *file, *device, *pick, *csv, *beside;
    fp4_query query;
} request;

static const struct {
    const char *name;
    int is_timed;
    int show; /* for fp4_table_lines, unless there is `put` */
    void (*put)(fp4_page *page, const fp4_grid *grid);
} tables[] = {{"headline", 1, .put = fp4_table_headline},
              {"tokens", 1, .put = fp4_table_tokens},
              {"result", 1, .put = fp4_table_result},
              {"ladder", 1, .show = FP4_TABLE_LADDER},
              {"summary", 1, .show = FP4_TABLE_SUMMARY},
              {"times", 1, .show = FP4_TABLE_TIMES},
              {"configs", 1, .show = FP4_TABLE_CONFIGS},
              {"verdicts", .is_timed = 0},
              {"machine", .is_timed = 0}};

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
                {"beside", &asked->beside},
                {"m", &asked->query.tokens},
                {"nk", &asked->query.layers},
                {"problem", &asked->query.problem},
                {"target", &asked->query.target},
                {"suite", &asked->query.suites},
                {"data", &asked->query.data},
                {"protocol", &asked->query.protocol},
                {"out_type", &asked->query.out_type},
                {"options", &asked->query.options},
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
    const char *name = asked->table ? asked->table : asked->figure;
    *marker = (fp4_marker){.table = asked->table, .file = asked->file, .beside = asked->beside};
    if (asked->figure && !is_svg_path(asked->file))
        return fp4_fail(error, FP4_INVALID, "a figure needs file=, a relative path ending in .svg");
    marker->is_study = strcmp(name, "study") == 0;
    if (marker->is_study || (asked->table ? !strcmp(name, "quantizers") || !strcmp(name, "file")
                                          : !strcmp(name, "accuracy"))) {
        marker->csv = asked->csv;
        return asked->csv ? FP4_OK
                          : fp4_fail(error, FP4_INVALID,
                                     "%s=%s needs csv=", asked->table ? "table" : "figure", name);
    }
    if (asked->table && find_table(asked->table) == FP4_COUNT(tables))
        return fp4_fail(error, FP4_INVALID,
                        "the tables are headline, tokens, result, ladder, summary, times, configs, "
                        "verdicts, machine, quantizers, study and file, not '%s'",
                        asked->table);
    if (asked->table)
        return FP4_OK;
    for (; marker->figure < FP4_FIGURE_COUNT; marker->figure++)
        if (strcmp(fp4_figure_name(marker->figure), asked->figure) == 0)
            return FP4_OK;
    return fp4_fail(
        error, FP4_INVALID,
        "the figures are ladder, tree, shapes, tokens, roofline, accuracy and study, not '%s'",
        asked->figure);
}

/* A marker has commas between options, and may leave out those at their defaults. */
static fp4_status spell_options(fp4_query *query, fp4_pool *pool, fp4_error *error) {
    fp4_label asked;
    (void)snprintf(asked.text, sizeof asked.text, "%s", query->options ? query->options : "");
    for (char *comma = asked.text; (comma = strchr(comma, ','));)
        *comma = ' ';
    fp4_instance instance;
    if (fp4_instance_named(query->problem, "", &instance, NULL) != FP4_OK)
        return FP4_OK;
    FP4_TRY(fp4_instance_parse(&instance, asked.text, error));
    fp4_instance_format(&instance, asked.text, sizeof asked.text);
    (void)fp4_drop_invariance(query->problem, asked.text);
    query->options = fp4_pool_format(pool, error, "%s", asked.text);
    query->out_type = query->out_type ? query->out_type : fp4_dtype_name(instance.task.out_type);
    return query->options ? FP4_OK : FP4_NO_MEMORY;
}

static void apply_defaults(const fp4_marker *marker, fp4_query *query) {
    int takes_all_shapes =
        marker->table ? strcmp(marker->table, "tokens") == 0
                      : marker->figure != FP4_FIGURE_LADDER && marker->figure != FP4_FIGURE_SHAPES;
    if (!query->suites && !takes_all_shapes && !query->tokens && !query->layers)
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

/* The rows of a file of the marker's own, copied to the pool. */
static fp4_status read_own(const char *path, fp4_pool *pool, fp4_selection *all, fp4_error *error) {
    fp4_rows rows = {0}, kept = {0};
    fp4_status status = fp4_merge_read(path, &rows, error);
    if (status == FP4_OK)
        status = fp4_merge_finish(&rows, NULL, error);
    fp4_merge_invariance(&rows);
    if (status == FP4_OK)
        kept.items = fp4_pool_alloc(pool, rows.count, sizeof(fp4_row), error);
    for (; kept.items && kept.count < rows.count; kept.count++)
        kept.items[kept.count] = rows.items[kept.count];
    fp4_rows_free(&rows);
    FP4_TRY(status);
    return kept.items ? fp4_select_all(&kept, pool, all, error) : FP4_NO_MEMORY;
}

const char *fp4_beside_page(const char *page, const char *name, fp4_pool *pool, fp4_error *error) {
    const char *slash = strrchr(page, '/');
    return fp4_pool_format(pool, error, "%.*s%s", slash ? (int)(slash + 1 - page) : 0, page, name);
}

fp4_status fp4_marker_parse(char *words, const char *page, const fp4_selection *all, fp4_pool *pool,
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
    if (is_timed) {
        apply_defaults(marker, &asked.query);
        FP4_TRY(spell_options(&asked.query, pool, error));
    }
    asked.query.best = asked.pick && strcmp(asked.pick, "best") == 0;
    marker->all = *all;
    if (asked.csv) {
        const char *path = fp4_beside_page(page, asked.csv, pool, error);
        FP4_TRY(path ? read_own(path, pool, &marker->all, error) : FP4_NO_MEMORY);
    }
    FP4_TRY(fp4_select(&marker->all, &asked.query, pool, &marker->selection, error));
    FP4_TRY(select_device(asked.device, pool, &marker->selection, error));
    if (marker->selection.count == 0)
        return fp4_fail(error, FP4_INVALID, "the results have no row for this marker");
    return require_one(&marker->selection, "device", error);
}

fp4_status fp4_marker_grid(const fp4_marker *marker, fp4_lines_by by, fp4_pool *pool,
                           fp4_grid *grid, fp4_error *error) {
    FP4_TRY(fp4_grid_create(&marker->selection, by, pool, grid, error));
    if (!marker->beside)
        return FP4_OK;
    FP4_TRY(fp4_grid_add_beside(grid, &marker->all, marker->beside, pool, error));
    return grid->beside ? FP4_OK
                        : fp4_fail(error, FP4_INVALID, "the results have no time for beside=%s",
                                   marker->beside);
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
    FP4_TRY(fp4_marker_grid(marker, show & FP4_SHOW_BY_CONFIG ? FP4_BY_CONFIG : FP4_BY_VARIANT,
                            pool, &grid, error));
    if (tables[index].put)
        tables[index].put(page, &grid);
    else
        fp4_table_lines(page, &grid, show);
    return FP4_OK;
}
