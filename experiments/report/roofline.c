/* The points, roof and shape labels of the roofline. */
#include <math.h>
#include <stdlib.h>

#include "experiments/report/figures.h"

enum { MAX_LABELS = 16 };
#define LABEL_PITCH 0.03 /* of the plot's width */

typedef struct extent {
    double x_low, x_high, y_low, y_high;
    double bandwidth, rate; /* the best that any floor reached, in TB/s and TFLOP/s */
    int series;
} extent;

typedef struct shape_mark {
    const fp4_row *row; /* any that has the shape's counts */
    double intensity, place;
} shape_mark;

static const fp4_row *counted_row(const fp4_grid *grid, int64_t shape) {
    for (int64_t i = 0; i < grid->line_count; i++) {
        const fp4_row *row = grid->lines[i].rows[shape];
        if (row && fp4_row_is_timed(row) && row->bytes && row->operations)
            return row;
    }
    return NULL;
}

static double intensity_of(const fp4_row *row) {
    return (double)row->operations / (double)row->bytes;
}

/* Gives the number of points. */
static int put_points(const fp4_grid *grid, const fp4_line *line, const char *name, int role,
                      extent *plot, FILE *to) {
    int points = 0;
    for (int64_t s = 0; s < grid->selection.shape_count; s++) {
        const fp4_row *row = counted_row(grid, s);
        if (!row || isnan(line->times[s]))
            continue;
        double x = intensity_of(row), y = (double)row->operations / line->times[s] / 1e6;
        plot->x_low = fmin(plot->x_low, x);
        plot->x_high = fmax(plot->x_high, x);
        plot->y_low = fmin(plot->y_low, y);
        plot->y_high = fmax(plot->y_high, y);
        if (row->read_floor_us > 0)
            plot->bandwidth = fmax(plot->bandwidth, (double)row->bytes / row->read_floor_us / 1e6);
        if (row->math_floor_us > 0)
            plot->rate = fmax(plot->rate, (double)row->operations / row->math_floor_us / 1e6);
        (void)fprintf(to, "%.6g\t%.6g", x, y);
        fp4_gnuplot_cell(to, name, FP4_NAME_CHARACTERS);
        (void)fprintf(to, "\t%d\n", role);
        points++;
    }
    return points;
}

static void end_series(int points, extent *plot, FILE *to) {
    plot->series += points > 0;
    (void)fputs(points > 0 ? "\n\n" : "", to);
}

/* The steps share one series, since a key of them all could not be told apart. */
static void put_series(const fp4_grid *grid, const fp4_line *leader, extent *plot, FILE *to) {
    (void)fputs("$data << END\n", to);
    int points = 0;
    for (int64_t i = 0; i < grid->line_count; i++)
        if (grid->lines[i].role < FP4_ROLE_AUTO)
            points += put_points(grid, &grid->lines[i], "each variant", FP4_ROLE_STEP, plot, to);
    end_series(points, plot, to);
    for (int64_t i = 0; i < grid->line_count; i++) {
        const fp4_line *line = &grid->lines[i];
        if (line->role == FP4_ROLE_PEER)
            end_series(put_points(grid, line, line->name, FP4_ROLE_PEER, plot, to), plot, to);
    }
    end_series(put_points(grid, leader, leader->name, FP4_ROLE_AUTO, plot, to), plot, to);
    end_series(put_points(grid, &grid->floor, "floor", FP4_ROLE_FLOOR, plot, to), plot, to);
    (void)fputs("END\n", to);
}

static int mark_order(const void *left, const void *right) {
    const shape_mark *a = left, *b = right;
    int order = (a->intensity > b->intensity) - (a->intensity < b->intensity);
    return order ? order : fp4_shape_order(a->row->shape, b->row->shape);
}

/* Each label goes above its points, or as near as its neighbours allow. */
static void put_labels(const fp4_grid *grid, const extent *plot, FILE *to) {
    shape_mark marks[MAX_LABELS];
    int64_t shapes = grid->selection.shape_count;
    int64_t wanted = shapes < MAX_LABELS ? shapes : MAX_LABELS;
    int count = 0;
    for (int64_t i = 0; i < wanted; i++) {
        const fp4_row *row = counted_row(grid, wanted > 1 ? i * (shapes - 1) / (wanted - 1) : 0);
        if (row)
            marks[count++] = (shape_mark){row, intensity_of(row), 0};
    }
    qsort(marks, (size_t)count, sizeof *marks, mark_order);
    for (int i = 0; i < count; i++) {
        marks[i].place = log(marks[i].intensity / plot->x_low) / log(plot->x_high / plot->x_low);
        if (i > 0)
            marks[i].place = fmax(marks[i].place, marks[i - 1].place + LABEL_PITCH);
    }
    (void)fputs("$shapes << END\n", to);
    for (int i = 0; i < count; i++)
        (void)fprintf(to, "%.6g %.4f %s\n", marks[i].intensity,
                      fmin(marks[i].place, 1 - LABEL_PITCH * (count - 1 - i)),
                      fp4_shape_label(marks[i].row->shape).text);
    (void)fputs("END\n", to);
}

fp4_status fp4_roofline_data(const fp4_grid *grid, FILE *to, fp4_error *error) {
    extent plot = {NAN, NAN, NAN, NAN, NAN, NAN, 0};
    fp4_pool pool = {0};
    fp4_line leader;
    fp4_status status = fp4_grid_leader(grid, &pool, &leader, error);
    if (status == FP4_OK)
        put_series(grid, &leader, &plot, to);
    fp4_pool_free(&pool);
    FP4_TRY(status);

    /* The ridge, where the two limits meet, stays in the picture. */
    double ridge = plot.rate / plot.bandwidth;
    plot.x_low = fmin(plot.x_low, ridge) / 1.6;
    plot.x_high = fmax(plot.x_high, ridge) * 1.6;
    put_labels(grid, &plot, to);
    fp4_gnuplot_number(to, "x_low", plot.x_low);
    fp4_gnuplot_number(to, "x_high", plot.x_high);
    fp4_gnuplot_number(to, "y_low", plot.y_low / 1.5);
    fp4_gnuplot_number(to, "y_high", fmax(plot.y_high, plot.rate) * 1.5);
    fp4_gnuplot_number(to, "bandwidth", plot.bandwidth);
    fp4_gnuplot_number(to, "rate", plot.rate);
    fp4_gnuplot_number(to, "series", plot.series);
    fp4_phrase roof = {""};
    if (!isnan(ridge))
        (void)snprintf(roof.text, sizeof roof.text,
                       "The line is the best measured: reads at %s GB/s, multiplies at %s TFLOP/s.",
                       fp4_number_label(1e3 * plot.bandwidth).text,
                       fp4_number_label(plot.rate).text);
    fp4_gnuplot_text(to, "roof_label", roof.text);
    return FP4_OK;
}
