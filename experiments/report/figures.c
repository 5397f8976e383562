#include "experiments/report/figures.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MAX_PANELS = 24 };

static const struct {
    const char *name, *title, *script;
} figures[FP4_FIGURE_COUNT] = {{"ladder", "the ladder", fp4_script_ladder},
                               {"shapes", "time by shape", fp4_script_shapes},
                               {"roofline", "roofline", fp4_script_roofline}};

const char *fp4_figure_name(fp4_figure figure) {
    return figures[figure].name;
}

fp4_phrase fp4_figure_description(fp4_figure figure, const fp4_grid *grid) {
    const fp4_row *row = grid->selection.rows[0];
    fp4_phrase phrase;
    (void)snprintf(phrase.text, sizeof phrase.text, "%s on %s: %s", row->problem, row->device,
                   figures[figure].title);
    return phrase;
}

int fp4_figure_is_possible(fp4_figure figure, const fp4_grid *grid) {
    for (int64_t i = 0; i < grid->line_count; i++) {
        for (int64_t s = 0; s < grid->selection.shape_count; s++) {
            const fp4_row *row = grid->lines[i].rows[s];
            if (row && fp4_row_is_timed(row) &&
                (figure != FP4_FIGURE_ROOFLINE || (row->bytes && row->operations)))
                return 1;
        }
    }
    return 0;
}

/* gnuplot drops a line of a table that holds a NaN, and its labels with it. */
static double or_zero(double value) {
    return isnan(value) ? 0 : value;
}

static void put_layout(const fp4_grid *grid, int64_t lines, const char *note, FILE *to) {
    size_t longest = strlen(grid->floor.name);
    for (int64_t i = 0; i < grid->line_count; i++)
        longest = strlen(grid->lines[i].name) > longest ? strlen(grid->lines[i].name) : longest;
    fp4_gnuplot_number(to, "name_length", fmin((double)longest, FP4_NAME_CHARACTERS));
    fp4_gnuplot_number(to, "lines", (double)lines);
    fp4_phrase notes;
    (void)snprintf(notes.text, sizeof notes.text, "%.200s%s", note,
                   grid->any_tuned ? FP4_TUNED_MARK " The fastest configuration measured; other "
                                                    "times are the default's."
                                   : "");
    fp4_gnuplot_text(to, "note", notes.text);
}

static fp4_phrase ladder_label(const fp4_grid *grid, const fp4_line *line) {
    fp4_phrase label;
    int used = snprintf(label.text, sizeof label.text, "%s%s",
                        fp4_number_label(fp4_line_geomean(grid, line)).text,
                        line->any_tuned ? FP4_TUNED_MARK : "");
    if (line->timed == 0)
        (void)snprintf(label.text, sizeof label.text, "%s",
                       line->verdict >= FP4_FAIL ? fp4_verdict_name(line->verdict) : "no time");
    else if (line->timed < grid->selection.shape_count || line->verdict == FP4_FAIL)
        (void)snprintf(label.text + used, sizeof label.text - (size_t)used,
                       " on %" PRId64 " of %" PRId64 " shapes%s", line->timed,
                       grid->selection.shape_count, line->verdict == FP4_FAIL ? ", FAIL" : "");
    return label;
}

static void put_ladder(const fp4_grid *grid, FILE *to) {
    int64_t shapes = grid->selection.shape_count, shared = 0;
    double floor_us = grid->floor.timed == shapes ? fp4_line_geomean(grid, &grid->floor) : NAN;
    double low = floor_us, high = floor_us;
    int any_partial = 0;
    (void)fputs("$data << END\n", to);
    for (int64_t i = 0; i < grid->line_count; i++) {
        const fp4_line *line = &grid->lines[i];
        double time = fp4_line_geomean(grid, line);
        double own_floor = time * fp4_line_speedup(grid, line, &grid->floor, &shared);
        low = fmin(low, fmin(time, own_floor));
        high = fmax(high, fmax(time, own_floor));
        any_partial |= line->timed > 0 && line->timed < shapes;
        (void)fprintf(to, "%" PRId64, i);
        fp4_gnuplot_cell(to, line->name, FP4_NAME_CHARACTERS);
        (void)fprintf(to, "\t%d\t%.6g\t%.6g\t%s\t%d\n", (int)line->role, or_zero(own_floor),
                      or_zero(time), ladder_label(grid, line).text, line->timed == shapes);
    }
    (void)fputs("END\n", to);
    put_layout(grid, grid->line_count,
               any_partial ? "A pale bar lacks some shapes, and starts at the floor of its own. "
                           : "",
               to);
    fp4_gnuplot_number(to, "low", low);
    fp4_gnuplot_number(to, "high", high);
    fp4_gnuplot_number(to, "floor_us", floor_us);
    fp4_gnuplot_text(to, "floor_text", fp4_number_label(floor_us).text);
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
        const fp4_line *line = i < grid->line_count ? &grid->lines[i] : &grid->floor;
        double *span = i == 0 ? &longest->first : &longest->rest;
        *span = fmax(*span, line->times[shape] / low);
        (void)fprintf(to, "%" PRId64 "\t%" PRId64, panel, i);
        fp4_gnuplot_cell(to, line->name, FP4_NAME_CHARACTERS);
        (void)fprintf(to, "\t%d\t%.6g\t%.6g\t%s\t%s\t%.6g\n", (int)line->role, or_zero(floor_us),
                      or_zero(line->times[shape]), fp4_line_label(line, shape).text,
                      fp4_shape_label(grid->selection.shapes[shape]).text, isnan(low) ? 1 : low);
    }
}

static void put_shapes(const fp4_grid *grid, FILE *to) {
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
    fp4_phrase note;
    int used =
        snprintf(note.text, sizeof note.text, "%s", is_cut ? "» The bar is cut short. " : "");
    if (panels < shapes)
        (void)snprintf(note.text + used, sizeof note.text - (size_t)used,
                       "%" PRId64 " of the %" PRId64 " shapes, evenly spread. ", panels, shapes);
    put_layout(grid, grid->line_count + 1, note.text, to);
    fp4_gnuplot_number(to, "panels", (double)panels);
    fp4_gnuplot_number(to, "span", span);
}

fp4_status fp4_figure_script(fp4_figure figure, const fp4_grid *grid, fp4_buffer *script,
                             fp4_error *error) {
    if (!fp4_figure_is_possible(figure, grid))
        return fp4_fail(error, FP4_INVALID, "no row has the numbers for a %s figure",
                        figures[figure].name);
    FP4_TRY(fp4_buffer_open(script, error));
    FILE *to = script->stream;
    fp4_gnuplot_text(to, "heading", fp4_figure_description(figure, grid).text);
    fp4_gnuplot_text(to, "conditions", fp4_grid_conditions(grid).text);
    if (figure == FP4_FIGURE_LADDER)
        put_ladder(grid, to);
    else if (figure == FP4_FIGURE_SHAPES)
        put_shapes(grid, to);
    else
        FP4_TRY(fp4_roofline_data(grid, to, error));
    (void)fputs(fp4_script_common, to);
    (void)fputs(figures[figure].script, to);
    return fp4_buffer_flush(script, error);
}
