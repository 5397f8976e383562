#include "experiments/report/points.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "experiments/report/fields.h"
#include "experiments/suites/suite.h"

static fp4_label column_of(const char *condition) {
    fp4_label name;
    (void)snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(condition, "="), condition);
    return name;
}

static int has_value(const fp4_row *row, const char *column, const char *wanted) {
    fp4_field field;
    if (!fp4_field_get(row, column, &field))
        return 0;
    char *end = NULL;
    if (strtod(wanted, &end) == field.number && end != wanted && !*end)
        return 1;
    /* A shape may be typed with x, and a variant by the last part of its name. */
    const char *other = strcasecmp(column, "variant") == 0 ? fp4_row_step(row) : field.text;
    fp4_shape_name typed = fp4_name_shape(row->shape);
    other = strcasecmp(column, "shape") == 0 ? typed.text : other;
    return strcasecmp(wanted, field.text) == 0 || fnmatch(wanted, field.text, FNM_CASEFOLD) == 0 ||
           fnmatch(wanted, other, FNM_CASEFOLD) == 0;
}

static int meets(const fp4_row *row, const char *condition) {
    fp4_label column = column_of(condition);
    const char *values = condition + strcspn(condition, "=") + 1;
    int found = has_value(row, column.text, values);
    for (fp4_label value; !found && fp4_list_next(&values, &value);)
        found = has_value(row, column.text, value.text);
    return found;
}

static fp4_status validate_column(const fp4_rows *rows, const char *name, fp4_error *error) {
    fp4_field field;
    for (int64_t i = 0; i < rows->count; i++)
        if (fp4_field_get(&rows->items[i], name, &field))
            return FP4_OK;
    return fp4_fail(error, FP4_INVALID, "no column or tunable parameter is called '%s'", name);
}

static fp4_status validate(const fp4_rows *rows, const fp4_plot *plot, fp4_error *error) {
    FP4_TRY(validate_column(rows, plot->x, error));
    FP4_TRY(validate_column(rows, plot->y, error));
    if (plot->series)
        FP4_TRY(validate_column(rows, plot->series, error));
    for (int i = 0; i < plot->conditions; i++) {
        if (!strchr(plot->where[i], '='))
            return fp4_fail(error, FP4_INVALID, "'%s' is not COLUMN=VALUE", plot->where[i]);
        FP4_TRY(validate_column(rows, column_of(plot->where[i]).text, error));
    }
    return FP4_OK;
}

static int meets_all(const fp4_row *row, const fp4_plot *plot) {
    for (int i = 0; i < plot->conditions; i++)
        if (!meets(row, plot->where[i]))
            return 0;
    return 1;
}

/* Returns 0 for a row that gives no point. */
static int make_point(const fp4_row *row, const fp4_plot *plot, fp4_point *point) {
    int is_wanted = fp4_row_counts(row) && meets_all(row, plot);
    fp4_field x, y, series;
    if (!is_wanted || !fp4_field_get(row, plot->x, &x) || !fp4_field_get(row, plot->y, &y) ||
        isnan(y.number) || (plot->series && !fp4_field_get(row, plot->series, &series)))
        return 0;
    /* The bar spans the interquartile range, taken as even about the median. */
    double half = isnan(row->noise) ? 0 : fmin(row->noise / 2, 0.9);
    int power = fp4_field_time_power(plot->y);
    double ends[] = {y.number * pow(1 - half, power), y.number * pow(1 + half, power)};
    *point =
        (fp4_point){row, 0, x.number, y.number, fmin(ends[0], ends[1]), fmax(ends[0], ends[1])};
    return 1;
}

/* Rows of `check` are no part of a plot, so they are not missed. */
static const char *why_left_out(const fp4_row *row, const fp4_plot *plot) {
    fp4_point point;
    if (strcmp(row->protocol, "check") == 0 || !meets_all(row, plot) ||
        make_point(row, plot, &point))
        return NULL;
    if (fp4_row_counts(row))
        return "lacks a column";
    if (row->verdict >= FP4_FAIL)
        return fp4_verdict_name(row->verdict);
    return row->median_us > 0 ? "absurd time" : "no time";
}

/* Names each series and reason once. */
static fp4_line find_left_out(const fp4_rows *rows, const fp4_plot *plot) {
    enum { MOST_BYTES = 200 };
    fp4_line list = {""};
    int64_t count = 0;
    for (const fp4_row *row = rows->items; row < rows->items + rows->count; row++) {
        const char *reason = why_left_out(row, plot);
        if (!reason)
            continue;
        fp4_field series;
        int is_variant = !plot->series || strcasecmp(plot->series, "variant") == 0 ||
                         !fp4_field_get(row, plot->series, &series);
        fp4_field_get(row, is_variant ? "step" : plot->series, &series);
        fp4_line item = is_variant || isnan(series.number)
                            ? fp4_linef("%.40s (%s)", series.text, reason)
                            : fp4_linef("%s=%s (%s)", plot->series, series.text, reason);
        if (!strstr(list.text, item.text) && !strstr(list.text, "…"))
            fp4_list_add(&list, ", ", strlen(list.text) < MOST_BYTES ? item.text : "…");
        count++;
    }
    return count ? fp4_linef("%" PRId64 " row%s left out: %s", count, count == 1 ? "" : "s",
                             list.text)
                 : list;
}

typedef struct named {
    const char *column;
    const fp4_row *row; /* the first that has the value */
} named;

static int named_order(const void *left, const void *right) {
    const named *a = left, *b = right;
    fp4_field first, second;
    fp4_field_get(a->row, a->column, &first);
    fp4_field_get(b->row, b->column, &second);
    if (!isnan(first.number) && !isnan(second.number))
        return (first.number > second.number) - (first.number < second.number);
    return strverscmp(first.text, second.text);
}

/* Numbers each point by its value of a column, in their order: as its x, or else its series. */
static fp4_status number_values(fp4_points *points, const char *column, int as_x, int *count,
                                fp4_error *error) {
    named values[FP4_PLOT_MAX_NAMES];
    int most = as_x ? FP4_PLOT_MAX_NAMES : FP4_PLOT_MAX_SERIES;
    *count = 0;
    for (int64_t i = 0; i < points->count; i++) {
        named value = {column, points->items[i].row};
        if (bsearch(&value, values, (size_t)*count, sizeof value, named_order))
            continue;
        if (*count == most)
            return fp4_fail(error, FP4_INVALID,
                            "'%s' has more than %d values; choose some with "
                            "--where",
                            column, most);
        values[(*count)++] = value;
        qsort(values, (size_t)*count, sizeof value, named_order);
    }
    for (int64_t i = 0; i < points->count; i++) {
        named value = {column, points->items[i].row};
        int place = 0;
        while (place + 1 < *count && named_order(&values[place], &value) != 0)
            place++;
        if (as_x)
            points->items[i].x = place;
        else
            points->items[i].series = place;
    }
    return FP4_OK;
}

static int point_order(const void *left, const void *right) {
    const fp4_point *a = left, *b = right;
    if (a->series != b->series)
        return a->series - b->series;
    if (a->x != b->x)
        return a->x < b->x ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

/* The first of these columns in which the rows differ, or NULL. */
static const char *first_difference(const fp4_row *a, const fp4_row *b, const char *columns,
                                    fp4_label *column) {
    fp4_field first, second;
    while (fp4_list_next(&columns, column)) {
        fp4_field_get(a, column->text, &first);
        fp4_field_get(b, column->text, &second);
        if (strcasecmp(first.text, second.text) != 0)
            return column->text;
    }
    return NULL;
}

static fp4_status refuse_pair(const fp4_row *a, const fp4_row *b, const char *column,
                              fp4_error *error) {
    fp4_field first, second;
    fp4_field_get(a, column, &first);
    fp4_field_get(b, column, &second);
    return fp4_fail(error, FP4_INVALID,
                    "rows with %s '%.100s' and '%.100s' fall on one point; choose with --where",
                    column, first.text, second.text);
}

/* Averaging or picking silently would draw a figure of nothing that was measured. Only a default
 * configuration, which merged rows have first, stands for the others. */
static fp4_status drop_repeats(fp4_points *points, fp4_error *error) {
    int64_t kept = 1;
    for (int64_t i = 1; i < points->count; i++) {
        const fp4_point *last = &points->items[kept - 1], *point = &points->items[i];
        if (point->series != last->series || point->x != last->x) {
            points->items[kept++] = *point;
            continue;
        }
        int is_outranked = !*last->row->asked && *point->row->asked;
        fp4_label column;
        if (first_difference(last->row, point->row,
                             "device,problem,options,variant,data,protocol,out_type,m,n,k,l",
                             &column) ||
            (!is_outranked && first_difference(last->row, point->row, "config,seed", &column)))
            return refuse_pair(last->row, point->row, column.text, error);
    }
    points->count = kept;
    return FP4_OK;
}

fp4_status fp4_points_find(const fp4_rows *rows, const fp4_plot *plot, fp4_pool *pool,
                           fp4_points *points, fp4_error *error) {
    FP4_TRY(validate(rows, plot, error));
    *points = (fp4_points){.series = 1, .left_out = find_left_out(rows, plot)};
    points->items = fp4_pool_alloc(pool, rows->count, sizeof(fp4_point), error);
    if (!points->items)
        return FP4_NO_MEMORY;
    for (int64_t i = 0; i < rows->count; i++)
        if (make_point(&rows->items[i], plot, &points->items[points->count]))
            points->is_named |= isnan(points->items[points->count++].x) != 0;
    if (points->count == 0)
        return fp4_fail(error, FP4_INVALID, "no timed row %shas a number for '%s'%s%s",
                        plot->conditions ? "meets the conditions and " : "", plot->y,
                        *points->left_out.text ? "; " : "", points->left_out.text);
    int names = 0;
    if (points->is_named)
        FP4_TRY(number_values(points, plot->x, 1, &names, error));
    if (plot->series)
        FP4_TRY(number_values(points, plot->series, 0, &points->series, error));
    qsort(points->items, (size_t)points->count, sizeof(fp4_point), point_order);
    return drop_repeats(points, error);
}
