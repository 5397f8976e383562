/* The two figures that are made of panels: one for each shape, and one for each layer. */
#include <inttypes.h>

#include "experiments/report/figure_data.h"
#include "experiments/report/tokens.h"

enum { MAX_PANELS = 24, MAX_LAYER_PANELS = 9 };

static fp4_line count_wins(const fp4_grid *grid) {
    fp4_standing standing = fp4_standing_of(grid);
    if (!standing.second)
        return fp4_standing_phrase(grid);
    return fp4_linef("%s beats %s on %" PRId64 " of %" PRId64 " shapes",
                     fp4_series_title(standing.winner).text,
                     standing.winner == grid->leader ? "every peer" : "the others", standing.wins,
                     standing.contests);
}

/* The longest bars, each as a time over the least in its panel. */
typedef struct spans {
    double first, rest; /* of the first line, and of the others */
} spans;

static void put_panel(const fp4_grid *grid, int64_t panel, int64_t shape, spans *longest,
                      FILE *to) {
    double floor_us = grid->floor.times[shape], low = floor_us;
    for (int64_t i = 0; i < grid->line_count; i++)
        low = fmin(low, grid->lines[i].times[shape]);
    for (int64_t i = 0; i <= grid->line_count; i++) {
        const fp4_series *line = i < grid->line_count ? &grid->lines[i] : &grid->floor;
        double *span = i == 0 ? &longest->first : &longest->rest;
        *span = fmax(*span, line->times[shape] / low);
        (void)fprintf(to, "%" PRId64 "\t%" PRId64, panel, i);
        fp4_gnuplot_cell(to, line->name, FP4_NAME_CHARACTERS);
        (void)fprintf(to, "\t%d\t%.6g\t%.6g\t%s\t%s\t%.6g\n", (int)line->role,
                      fp4_or_zero(floor_us), fp4_or_zero(line->times[shape]),
                      fp4_series_label(grid, line, shape).text,
                      fp4_shape_label(grid->selection.shapes[shape]).text, isnan(low) ? 1 : low);
    }
}

void fp4_shapes_data(const fp4_grid *grid, fp4_figure_text *text, FILE *to) {
    int64_t shapes = grid->selection.shape_count;
    int64_t panels = shapes < MAX_PANELS ? shapes : MAX_PANELS;
    spans longest = {1.5, 1.5};
    (void)fputs("$data << END\n", to);
    for (int64_t panel = 0; panel < panels; panel++) {
        int64_t shape = panels > 1 ? panel * (shapes - 1) / (panels - 1) : 0;
        put_panel(grid, panel, shape, &longest, to);
    }
    (void)fputs("END\n", to);
    /* A ladder's first step can be so slow that it would squeeze all the other bars. */
    int is_cut = grid->line_count > 2 && longest.first > 4 * longest.rest;
    double span = is_cut ? 1.3 * longest.rest : fmax(longest.first, longest.rest);
    text->point = count_wins(grid);
    fp4_figure_note(text, FP4_FLOOR_REMARK);
    fp4_figure_note(text, is_cut ? "» marks a bar that is cut short." : "");
    if (panels < shapes)
        fp4_figure_note(
            text, fp4_linef("%" PRId64 " of the %" PRId64 " shapes, evenly spread.", panels, shapes)
                      .text);
    fp4_gnuplot_number(to, "lines", (double)grid->line_count + 1);
    fp4_gnuplot_number(to, "panels", (double)panels);
    fp4_gnuplot_number(to, "span", span);
}

typedef struct point {
    double tokens, time;
} point;

typedef struct bounds {
    point low, high;
} bounds;

/* A block of the table, in rising M. It ends with a line that draws nothing, since gnuplot would
 * not count an empty block. */
static void put_curve(const fp4_grid *grid, const fp4_series *line, fp4_shape layer, bounds *panel,
                      FILE *to) {
    const fp4_shape *shapes = grid->selection.shapes;
    for (int64_t last = 0;;) {
        int64_t next = -1;
        for (int64_t s = 0; s < grid->selection.shape_count; s++)
            if (fp4_is_of_layer(shapes[s], layer) && !isnan(line->times[s]) && shapes[s].m > last &&
                (next < 0 || shapes[s].m < shapes[next].m))
                next = s;
        if (next < 0)
            break;
        last = shapes[next].m;
        point at = {(double)last, line->times[next]};
        panel->low = (point){fmin(panel->low.tokens, at.tokens), fmin(panel->low.time, at.time)};
        panel->high = (point){fmax(panel->high.tokens, at.tokens), fmax(panel->high.time, at.time)};
        (void)fprintf(to, "%.0f\t%.6g\n", at.tokens, at.time);
    }
    (void)fputs("0\t0\n\n\n", to);
}

void fp4_tokens_data(const fp4_grid *grid, fp4_figure_text *text, FILE *to) {
    fp4_token_axes axes = fp4_token_axes_of(&grid->selection);
    int panels = axes.layer_count < MAX_LAYER_PANELS ? axes.layer_count : MAX_LAYER_PANELS,
        series = 0;
    bounds each[MAX_LAYER_PANELS];
    (void)fputs("$data << END\n", to);
    for (int panel = 0; panel < panels; panel++) {
        each[panel] = (bounds){{NAN, NAN}, {NAN, NAN}};
        for (series = 0; fp4_grid_contender(grid, series); series++)
            put_curve(grid, fp4_grid_contender(grid, series), axes.layers[panel], &each[panel], to);
    }
    (void)fputs("END\n$panels << END\n", to);
    for (int panel = 0; panel < panels; panel++) {
        bounds box = isnan(each[panel].low.time) ? (bounds){{1, 1}, {1, 1}} : each[panel];
        (void)fprintf(to, "%s %.0f %.0f %.6g %.6g\n", fp4_layer_label(axes.layers[panel]).text,
                      box.low.tokens, box.high.tokens, box.low.time, box.high.time);
    }
    (void)fprintf(to, "END\nseries = %d\narray names[series]\n", series);
    for (int i = 0; i < series; i++) {
        const fp4_series *line = fp4_grid_contender(grid, i);
        fp4_gnuplot_text(to, fp4_linef("names[%d]", i + 1).text,
                         fp4_linef("%.32s", fp4_series_title(line).text).text);
        if (line->is_wrong || line->timed == 0)
            fp4_figure_note(text, fp4_linef("%.32s has no point where it %s.", line->name,
                                            line->is_wrong ? "failed" : "was not timed")
                                      .text);
    }
    fp4_gnuplot_number(to, "ours", grid->beside ? 2 : 1);
    text->point = count_wins(grid);
    fp4_figure_note(text, FP4_FLOOR_REMARK);
    if (panels < axes.layer_count)
        fp4_figure_note(text, fp4_linef("The layers from %s on are left out.",
                                        fp4_layer_label(axes.layers[panels]).text)
                                  .text);
}
