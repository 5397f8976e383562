/* The tables of times. */
#include <inttypes.h>
#include <math.h>

#include "experiments/report/tables.h"

static void put_caption(fp4_page *page, const fp4_grid *grid, int any_tuned, const char *legend) {
    const fp4_selection *selection = &grid->selection;
    fp4_page_paragraph(page, "µs per call on %s, at commit %s: %s.%s%s", selection->rows[0]->device,
                       fp4_selection_list(selection, "commit").text, fp4_grid_conditions(grid).text,
                       legend,
                       any_tuned ? " " FP4_TUNED_MARK " marks the fastest configuration measured; "
                                   "other times are the default's."
                                 : "");
}

/* A mean over some of the shapes says so, since it does not compare with the others. */
static void put_mean(fp4_page *page, const fp4_grid *grid, const char *number, const char *unit,
                     int64_t shapes) {
    if (shapes == 0)
        fp4_page_cell(page, "–");
    else if (shapes == grid->selection.shape_count)
        fp4_page_cell(page, "%s%s", number, unit);
    else
        fp4_page_cell(page, "%s%s (%" PRId64 " of %" PRId64 ")", number, unit, shapes,
                      grid->selection.shape_count);
}

static void put_geomean(fp4_page *page, const fp4_grid *grid, const fp4_line *line) {
    put_mean(page, grid, fp4_number_label(fp4_line_geomean(grid, line)).text,
             line->any_tuned ? FP4_TUNED_MARK : "", line->timed);
}

static fp4_label ratio_label(double ratio) {
    fp4_label label = fp4_number_label(ratio);
    if (ratio >= 0.1 && ratio < 1)
        (void)snprintf(label.text, sizeof label.text, "%.2f", ratio);
    return label;
}

static fp4_label percent_label(double share) {
    fp4_label label;
    (void)snprintf(label.text, sizeof label.text, "%.*f", share < 0.0995, 100 * share);
    return label;
}

static void put_speedup(fp4_page *page, const fp4_grid *grid, const fp4_line *line,
                        const fp4_line *other) {
    int64_t shared = 0;
    double speedup = other ? fp4_line_speedup(grid, line, other, &shared) : NAN;
    put_mean(page, grid, ratio_label(speedup).text, "×", shared);
}

static void put_floor_share(fp4_page *page, const fp4_grid *grid, const fp4_line *line) {
    int64_t shared = 0;
    double share = fp4_line_speedup(grid, line, &grid->floor, &shared);
    put_mean(page, grid, percent_label(share).text, "%", shared);
}

static void put_headline_shape(fp4_page *page, const fp4_grid *grid, const fp4_line *leader,
                               int64_t shape) {
    fp4_page_cell(page, "%s", fp4_shape_label(grid->selection.shapes[shape]).text);
    fp4_page_strong_cell(page, fp4_line_label(leader, shape).text);
    for (int64_t i = 0; i < grid->line_count; i++)
        if (grid->lines[i].role == FP4_ROLE_PEER)
            fp4_page_cell(page, "%s", fp4_line_label(&grid->lines[i], shape).text);
    fp4_page_cell(page, "%s", fp4_line_label(&grid->floor, shape).text);
    const fp4_row *row = leader->rows[shape];
    double operations = row && row->operations ? (double)row->operations : NAN;
    fp4_page_cell(page, "%s", fp4_number_label(operations / leader->times[shape] / 1e6).text);
    fp4_page_cell(page, "%s", row ? fp4_verdict_name(row->verdict) : "–");
}

fp4_status fp4_table_headline(fp4_page *page, const fp4_grid *grid, fp4_pool *pool,
                              fp4_error *error) {
    fp4_line leader;
    FP4_TRY(fp4_grid_leader(grid, pool, &leader, error));
    int any_tuned = leader.any_tuned;
    fp4_page_column(page, FP4_LEFT, "%s, M×N×K", grid->selection.rows[0]->problem);
    fp4_page_column(page, FP4_RIGHT, "%s", leader.name);
    for (int64_t i = 0; i < grid->line_count; i++) {
        if (grid->lines[i].role == FP4_ROLE_PEER) {
            fp4_page_column(page, FP4_RIGHT, "%s", grid->lines[i].name);
            any_tuned |= grid->lines[i].any_tuned;
        }
    }
    fp4_page_column(page, FP4_RIGHT, "floor");
    fp4_page_column(page, FP4_RIGHT, "TFLOP/s");
    fp4_page_column(page, FP4_LEFT, "verdict");
    for (int64_t s = 0; s < grid->selection.shape_count; s++)
        put_headline_shape(page, grid, &leader, s);

    fp4_page_strong_cell(page, "geomean");
    put_geomean(page, grid, &leader);
    for (int64_t i = 0; i < grid->line_count; i++)
        if (grid->lines[i].role == FP4_ROLE_PEER)
            put_geomean(page, grid, &grid->lines[i]);
    put_geomean(page, grid, &grid->floor);
    fp4_page_cell(page, "%s", "");
    fp4_page_cell(page, "%s", "");
    fp4_page_end_table(page);
    put_caption(page, grid, any_tuned, " TFLOP/s and the verdict go with the time in bold.");
    return FP4_OK;
}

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
    for (int64_t i = 0; i < grid->line_count && (show & FP4_SHOW_PEERS); i++)
        if (grid->lines[i].role == FP4_ROLE_PEER)
            fp4_page_column(page, FP4_RIGHT, "vs %s", grid->lines[i].name + sizeof "peer");
    if (show & FP4_SHOW_PEERS)
        fp4_page_column(page, FP4_RIGHT, "of floor");
}

/* Of the steps before this one, the last of those that have the most of its shapes, or NULL. */
static const fp4_line *step_before(const fp4_grid *grid, const fp4_line *line) {
    const fp4_line *before = NULL;
    int64_t most = 1;
    for (int64_t i = 0; line->role == FP4_ROLE_STEP && &grid->lines[i] != line; i++) {
        int64_t shared = 0;
        fp4_line_speedup(grid, line, &grid->lines[i], &shared);
        if (shared >= most) {
            before = &grid->lines[i];
            most = shared;
        }
    }
    return before;
}

static void put_line(fp4_page *page, const fp4_grid *grid, const fp4_line *line, int show) {
    int is_floor = line->role == FP4_ROLE_FLOOR;
    if (line->role == FP4_ROLE_AUTO && !(show & FP4_SHOW_BY_CONFIG))
        fp4_page_strong_cell(page, line->name);
    else
        fp4_page_cell(page, "%s", line->name);
    if (show & FP4_SHOW_IDEA)
        fp4_page_cell(page, "%s", is_floor ? "only the reads, or only the multiplies" : line->idea);
    if (show & FP4_SHOW_VERDICT)
        fp4_page_cell(page, "%s", is_floor ? "" : fp4_verdict_name(line->verdict));
    for (int64_t s = 0; s < grid->selection.shape_count && (show & FP4_SHOW_SHAPES); s++)
        fp4_page_cell(page, "%s", fp4_line_label(line, s).text);
    put_geomean(page, grid, line);
    if (show & FP4_SHOW_GAIN)
        put_speedup(page, grid, line, step_before(grid, line));
    if (show & FP4_SHOW_BY_CONFIG)
        put_speedup(page, grid, line, &grid->lines[0]);
    for (int64_t i = 0; i < grid->line_count && (show & FP4_SHOW_PEERS); i++)
        if (grid->lines[i].role == FP4_ROLE_PEER)
            put_speedup(page, grid, line, &grid->lines[i]);
    if (show & FP4_SHOW_PEERS)
        put_floor_share(page, grid, line);
}

void fp4_table_lines(fp4_page *page, const fp4_grid *grid, int show) {
    put_line_columns(page, grid, show);
    int any_partial = 0;
    for (int64_t i = 0; i < grid->line_count; i++) {
        const fp4_line *line = &grid->lines[i];
        put_line(page, grid, line, show);
        any_partial |= line->timed > 0 && line->timed < grid->selection.shape_count;
    }
    if (grid->floor.timed && !(show & FP4_SHOW_BY_CONFIG))
        put_line(page, grid, &grid->floor, show);
    fp4_page_end_table(page);

    fp4_phrase legend;
    (void)snprintf(legend.text, sizeof legend.text, "%s%s%s%s",
                   show & FP4_SHOW_GAIN
                       ? " Gain is speed over the last step before that takes these shapes."
                       : "",
                   show & FP4_SHOW_PEERS ? " Above 1×, a variant is faster than the peer." : "",
                   show & FP4_SHOW_BY_CONFIG ? " Speed is over the first line's." : "",
                   any_partial ? " Parentheses count the shapes of a mean that lacks some." : "");
    put_caption(page, grid, grid->any_tuned, legend.text);
}

void fp4_table_by_shape(fp4_page *page, const fp4_grid *grid) {
    fp4_page_column(page, FP4_LEFT, "%s, M×N×K", grid->selection.rows[0]->problem);
    for (int64_t i = 0; i < grid->line_count; i++)
        fp4_page_column(page, FP4_RIGHT, "%s", grid->lines[i].name);
    fp4_page_column(page, FP4_RIGHT, "floor");
    for (int64_t s = 0; s < grid->selection.shape_count; s++) {
        fp4_page_cell(page, "%s", fp4_shape_label(grid->selection.shapes[s]).text);
        for (int64_t i = 0; i < grid->line_count; i++)
            fp4_page_cell(page, "%s", fp4_line_label(&grid->lines[i], s).text);
        fp4_page_cell(page, "%s", fp4_line_label(&grid->floor, s).text);
    }
    fp4_page_end_table(page);
    put_caption(page, grid, grid->any_tuned, "");
}
