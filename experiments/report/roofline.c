/* The points, roof and shape labels of the roofline. */
#include <math.h>
#include <stdlib.h>

#include "experiments/report/figure_data.h"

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
        if (row && fp4_row_counts(row) && row->bytes && row->operations)
            return row;
    }
    return NULL;
}

static double intensity_of(const fp4_row *row) {
    return (double)row->operations / (double)row->bytes;
}

/* Gives the number of points. */
static int put_points(const fp4_grid *grid, const fp4_series *line, const char *name, int role,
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
        if (fp4_time_is_plausible(row->read_floor_us))
            plot->bandwidth = fmax(plot->bandwidth, (double)row->bytes / row->read_floor_us / 1e6);
        if (fp4_time_is_plausible(row->math_floor_us))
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
static void put_series(const fp4_grid *grid, extent *plot, FILE *to) {
    (void)fputs("$data << END\n", to);
    int points = 0;
    for (int64_t i = 0; i < grid->line_count; i++)
        if (grid->lines[i].role < FP4_ROLE_AUTO)
            points += put_points(grid, &grid->lines[i], "each variant", FP4_ROLE_STEP, plot, to);
    end_series(points, plot, to);
    for (int64_t i = 0; i < grid->line_count; i++) {
        const fp4_series *line = &grid->lines[i];
        if (line->role == FP4_ROLE_PEER)
            end_series(put_points(grid, line, fp4_series_title(line).text, FP4_ROLE_PEER, plot, to),
                       plot, to);
    }
    end_series(put_points(grid, grid->leader, fp4_series_title(grid->leader).text, FP4_ROLE_AUTO,
                          plot, to),
               plot, to);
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

static fp4_line floor_shares(const fp4_grid *grid) {
    double least = NAN, most = NAN;
    for (int64_t s = 0; s < grid->selection.shape_count; s++) {
        least = fmin(least, grid->floor.times[s] / grid->leader->times[s]);
        most = fmax(most, grid->floor.times[s] / grid->leader->times[s]);
    }
    if (isnan(least))
        return fp4_linef("speed against arithmetic intensity");
    return fp4_linef("%s runs at %s to %s of the floor's speed", grid->leader->name,
                     fp4_percent_label(least).text, fp4_percent_label(most).text);
}

void fp4_roofline_data(const fp4_grid *grid, fp4_figure_text *text, FILE *to) {
    extent plot = {NAN, NAN, NAN, NAN, NAN, NAN, 0};
    put_series(grid, &plot, to);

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
    text->point = floor_shares(grid);
    if (!isnan(ridge))
        fp4_figure_note(
            text,
            fp4_linef("The line is the best measured: reads at %s GB/s, multiplies at %s TFLOP/s.",
                      fp4_number_label(1e3 * plot.bandwidth).text, fp4_number_label(plot.rate).text)
                .text);
    fp4_figure_note(text, FP4_FLOOR_REMARK);
    if (grid->selection.shape_count > MAX_LABELS)
        fp4_figure_note(text, fp4_linef("Only %d of the shapes are named.", MAX_LABELS).text);
}
