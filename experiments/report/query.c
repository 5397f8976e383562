#include "experiments/report/query.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "experiments/results/columns.h"
#include "experiments/suites/suite.h"

static int matches(const char *wanted, const char *value) {
    return !wanted || strcasecmp(wanted, value) == 0;
}

static int matches_steps(const char *globs, const fp4_row *row) {
    fp4_label glob;
    while (fp4_list_next(&globs, &glob))
        if (fnmatch(glob.text, fp4_row_step(row), FNM_CASEFOLD) == 0)
            return 1;
    return 0;
}

static int is_listed(const char *list, const char *text) {
    for (fp4_label item; fp4_list_next(&list, &item);)
        if (strcasecmp(item.text, text) == 0)
            return 1;
    return 0;
}

static int matches_shape(const fp4_query *query, fp4_shape shape) {
    return (!query->tokens || is_listed(query->tokens, fp4_linef("%" PRId64, shape.m).text)) &&
           (!query->layers ||
            is_listed(query->layers, strchr(fp4_name_shape(shape).text, 'x') + 1));
}

static int matches_query(const fp4_query *query, const fp4_row *row) {
    return matches(query->data, row->data) && matches(query->protocol, row->protocol) &&
           matches(query->problem, row->problem) && matches(query->device, row->device) &&
           matches(query->out_type, row->out_type) && matches(query->options, row->options) &&
           matches(query->target, fp4_row_target(row).text) && matches_shape(query, row->shape) &&
           (!query->steps || matches_steps(query->steps, row));
}

/* A problem's shapes in all the built-in suites. */
typedef struct suite_shapes {
    struct {
        const char *suite;
        fp4_shape shape;
    } items[1024];
    int count;
} suite_shapes;

static fp4_status find_suite_shapes(const char *problem, suite_shapes *shapes, fp4_error *error) {
    fp4_suite *suite = malloc(sizeof *suite);
    if (!suite)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    fp4_status status = FP4_OK;
    for (const fp4_builtin_suite *known = fp4_builtin_suites; known->name && !status; known++) {
        suite->count = 0;
        status = fp4_suite_add(suite, known->name, error);
        for (int i = 0; i < suite->count && !status; i++) {
            if (!matches(problem, fp4_problem_describe(suite->items[i].problem)->name))
                continue;
            if (shapes->count == FP4_COUNT(shapes->items)) {
                status = fp4_fail(error, FP4_INVALID, "the built-in suites have too many shapes");
                break;
            }
            shapes->items[shapes->count].suite = known->name;
            shapes->items[shapes->count++].shape = suite->items[i].shape;
        }
    }
    free(suite);
    return status;
}

/* Where a shape stands in these suites, or -1 if it is in none of them. */
static int64_t place_of(const suite_shapes *suites, const char *names, fp4_shape shape) {
    fp4_label name;
    for (int64_t start = 0; fp4_list_next(&names, &name); start += suites->count + 1) {
        int is_other = strcmp(name.text, FP4_OTHER_SHAPES) == 0;
        for (int64_t i = 0; i < suites->count; i++) {
            if (fp4_shape_order(suites->items[i].shape, shape) != 0)
                continue;
            if (strcmp(suites->items[i].suite, name.text) == 0)
                return start + i;
            is_other = 0;
        }
        if (is_other)
            return start;
    }
    return -1;
}

static fp4_status validate_suites(const char *names, fp4_error *error) {
    fp4_label name;
    while (fp4_list_next(&names, &name)) {
        const fp4_builtin_suite *known = fp4_builtin_suites;
        while (known->name && strcmp(known->name, name.text) != 0)
            known++;
        if (!known->name && strcmp(name.text, FP4_OTHER_SHAPES) != 0)
            return fp4_fail(error, FP4_INVALID, "unknown suite '%s'", name.text);
    }
    return FP4_OK;
}

typedef struct placed_shape {
    int64_t place;
    fp4_shape shape;
} placed_shape;

static int placed_order(const void *left, const void *right) {
    const placed_shape *a = left, *b = right;
    if (a->place != b->place)
        return a->place < b->place ? -1 : 1;
    return fp4_shape_order(a->shape, b->shape);
}

static fp4_status keep_shapes(placed_shape *placed, fp4_pool *pool, fp4_selection *selection,
                              fp4_error *error) {
    qsort(placed, (size_t)selection->count, sizeof *placed, placed_order);
    selection->shapes = fp4_pool_alloc(pool, selection->count + 1, sizeof(fp4_shape), error);
    if (!selection->shapes)
        return FP4_NO_MEMORY;
    for (int64_t i = 0; i < selection->count; i++)
        if (i == 0 || placed_order(&placed[i - 1], &placed[i]) != 0)
            selection->shapes[selection->shape_count++] = placed[i].shape;
    return FP4_OK;
}

fp4_status fp4_select(const fp4_selection *from, const fp4_query *query, fp4_pool *pool,
                      fp4_selection *selection, fp4_error *error) {
    suite_shapes suites = {0};
    if (query->suites) {
        FP4_TRY(validate_suites(query->suites, error));
        FP4_TRY(find_suite_shapes(query->problem, &suites, error));
    }
    int64_t most = 1;
    for (int64_t i = 0; i < from->count; i++)
        most += matches_query(query, from->rows[i]);
    fp4_selection chosen = {.query = *query};
    chosen.rows = fp4_pool_alloc(pool, most, sizeof(const fp4_row *), error);
    placed_shape *placed = fp4_pool_alloc(pool, most, sizeof *placed, error);
    if (!chosen.rows || !placed)
        return FP4_NO_MEMORY;
    for (int64_t i = 0; i < from->count; i++) {
        const fp4_row *row = from->rows[i];
        if (!matches_query(query, row))
            continue;
        int64_t place = query->suites ? place_of(&suites, query->suites, row->shape) : 0;
        if (place >= 0) {
            placed[chosen.count] = (placed_shape){place, row->shape};
            chosen.rows[chosen.count++] = row;
        }
    }
    *selection = chosen;
    return keep_shapes(placed, pool, selection, error);
}

fp4_status fp4_select_all(const fp4_rows *rows, fp4_pool *pool, fp4_selection *selection,
                          fp4_error *error) {
    fp4_selection all = {.count = rows->count};
    all.rows = fp4_pool_alloc(pool, rows->count + 1, sizeof(const fp4_row *), error);
    if (!all.rows)
        return FP4_NO_MEMORY;
    for (int64_t i = 0; i < rows->count; i++)
        all.rows[i] = &rows->items[i];
    return fp4_select(&all, &all.query, pool, selection, error);
}

static int index_of(const fp4_values *values, const char *text) {
    int index = 0;
    while (index < values->count && strcasecmp(values->items[index].text, text) != 0)
        index++;
    return index;
}

void fp4_selection_values(const fp4_selection *selection, const char *column, fp4_values *values) {
    const fp4_column *found = fp4_column_find(fp4_columns, column);
    values->count = values->has_more = 0;
    for (int64_t i = 0; i < selection->count; i++) {
        char cell[FP4_CELL_BYTES];
        fp4_label value;
        fp4_cell_format(found, selection->rows[i], cell);
        (void)snprintf(value.text, sizeof value.text, "%.*s", (int)sizeof value.text - 1, cell);
        if (index_of(values, value.text) == FP4_MAX_VALUES)
            values->has_more = 1;
        else if (index_of(values, value.text) == values->count)
            values->items[values->count++] = value;
    }
}

fp4_line fp4_selection_list(const fp4_selection *selection, const char *column) {
    fp4_values values;
    fp4_selection_values(selection, column, &values);
    fp4_line phrase = {""};
    for (int i = 0; i < values.count; i++) {
        size_t used = strlen(phrase.text), room = sizeof phrase.text - used;
        int is_full = room < sizeof(fp4_label) + sizeof ", , ...";
        if (*values.items[i].text)
            (void)snprintf(phrase.text + used, room, "%s%s", used ? ", " : "",
                           is_full ? "..." : values.items[i].text);
        if (is_full)
            break;
    }
    return phrase;
}
