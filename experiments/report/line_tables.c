/* The tables of times that have a line for each variant or configuration. */
#include <string.h>

#include "experiments/report/standing.h"
#include "experiments/report/tables.h"

static void put_line_columns(fp4_page *page, const fp4_grid *grid, int show) {
    const fp4_row *row = grid->selection.rows[0];
    fp4_page_column(page, FP4_LEFT, "%s", show & FP4_SHOW_BY_CONFIG ? row->variant : row->problem);
    if (show & FP4_SHOW_IDEA)
        fp4_page_column(page, FP4_LEFT, "idea");
    if (show & FP4_SHOW_VERDICT)
        fp4_page_column(page, FP4_LEFT, "verdict");
    for (int64_t s = 0; s < grid->selection.shape_count && (show & FP4_SHOW_SHAPES); s++)
        fp4_page_column(page, FP4_RIGHT, "%s", fp4_shape_label(grid->selection.shapes[s]).text);
    fp4_page_column(page, FP4_RIGHT, "geomean");
    if (show & FP4_SHOW_GAIN)
        fp4_page_column(page, FP4_RIGHT, "gain");
    if (show & FP4_SHOW_BY_CONFIG)
        fp4_page_column(page, FP4_RIGHT, "speed");
    for (int i = 0; i < grid->rival_count && (show & FP4_SHOW_PEERS); i++)
        fp4_page_column(page, FP4_RIGHT, "vs %s",
                        grid->rivals[i]->name +
                            (grid->rivals[i]->role == FP4_ROLE_PEER ? strlen("peer_") : 0));
    if (show & FP4_SHOW_PEERS)
        fp4_page_column(page, FP4_RIGHT, "of floor");
}

/* Such as "1.21× over 03, K ≤ 1024". */
static void put_gain(fp4_page *page, const fp4_grid *grid, const fp4_series *line) {
    fp4_gain gain = fp4_gain_of(grid, line);
    if (gain.shapes == 0)
        fp4_page_cell(page, "–");
    else
        fp4_page_cell(page, "%s over %.*s%s%s", fp4_ratio_label(gain.speedup).text,
                      (int)strcspn(gain.parent->name, "_"), gain.parent->name,
                      line->regime ? ", " : "", fp4_regime_label(line->regime));
}

static const char *verdict_of(const fp4_series *line) {
    if (line->role == FP4_ROLE_FLOOR)
        return "";
    return line->any_rough && !line->is_wrong ? "less accurate" : fp4_verdict_name(line->verdict);
}

static void put_line(fp4_page *page, const fp4_grid *grid, const fp4_series *line, int show) {
    fp4_page_cell(page, "%s", line->name);
    if (show & FP4_SHOW_IDEA)
        fp4_page_cell(page, "%s",
                      line == &grid->floor ? "only the reads, or only the multiplies" : line->idea);
    if (show & FP4_SHOW_VERDICT)
        fp4_page_cell(page, "%s", verdict_of(line));
    for (int64_t s = 0; s < grid->selection.shape_count && (show & FP4_SHOW_SHAPES); s++)
        fp4_table_time(page, grid, line, s, grid->least[s]);
    fp4_table_time(page, grid, line, FP4_MEAN, grid->least_mean);
    if (show & FP4_SHOW_GAIN)
        put_gain(page, grid, line);
    if (show & FP4_SHOW_BY_CONFIG)
        fp4_page_cell(page, "%s",
                      fp4_ratio_label(fp4_series_speedup(grid, line, grid->lines)).text);
    for (int i = 0; i < grid->rival_count && (show & FP4_SHOW_PEERS); i++)
        fp4_page_cell(page, "%s",
                      fp4_ratio_label(fp4_series_speedup(grid, line, grid->rivals[i])).text);
    if (show & FP4_SHOW_PEERS)
        fp4_page_cell(page, "%s",
                      fp4_percent_label(fp4_series_speedup(grid, line, &grid->floor)).text);
}

void fp4_table_lines(fp4_page *page, const fp4_grid *grid, int show) {
    int has_floor = grid->floor.timed && !(show & FP4_SHOW_BY_CONFIG);

    put_line_columns(page, grid, show);
    for (int64_t i = 0; i < grid->line_count; i++)
        put_line(page, grid, &grid->lines[i], show);
    if (grid->beside)
        put_line(page, grid, grid->beside, show);
    if (has_floor)
        put_line(page, grid, &grid->floor, show);
    fp4_page_end_table(page);

    fp4_line legend =
        fp4_linef("%s%s%s",
                  show & FP4_SHOW_GAIN
                      ? " Gain is speed over an earlier step, on the shapes that a step is for."
                      : "",
                  show & FP4_SHOW_PEERS ? " Above 1×, a variant is faster than the peer." : "",
                  show & FP4_SHOW_BY_CONFIG ? " Speed is over the first line's." : "");
    fp4_table_caption(page, grid, legend.text,
                      FP4_SAY_MEAN | (has_floor ? FP4_SAY_FLOOR : 0) |
                          (grid->any_tuned ? FP4_SAY_TUNED : 0) |
                          (show & FP4_SHOW_IDEA ? 0 : FP4_SAY_IDEAS));
}
