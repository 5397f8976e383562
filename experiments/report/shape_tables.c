/* The tables of times that go by shape, and what all tables of times share. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "experiments/report/standing.h"
#include "experiments/report/tables.h"
#include "experiments/report/tokens.h"

void fp4_table_time(fp4_page *page, const fp4_grid *grid, const fp4_series *line, int64_t shape,
                    double least) {
    double time = fp4_series_time(grid, line, shape);
    fp4_label label = fp4_series_label(grid, line, shape);
    if (line != &grid->floor && line != grid->beside && !isnan(time) &&
        strcmp(fp4_number_label(time).text, fp4_number_label(least).text) == 0)
        fp4_page_strong_cell(page, label.text);
    else
        fp4_page_cell(page, "%s", label.text);
}

static void put_conditions(fp4_page *page, const fp4_grid *grid, const char *opening) {
    const fp4_selection *selection = &grid->selection;
    fp4_page_sentence(page, "%s on %s, at commit %s: %s.", opening, selection->rows[0]->device,
                      fp4_selection_list(selection, "commit").text, fp4_grid_conditions(grid).text);
}

static void put_rivals(fp4_page *page, const fp4_grid *grid, int with_ideas) {
    for (int i = 0; i < grid->rival_count; i++) {
        const fp4_series *rival = grid->rivals[i];
        fp4_line about = fp4_linef("%s", with_ideas ? rival->idea : "");
        fp4_line remark = fp4_accuracy_remark(grid, rival);
        if (*remark.text)
            fp4_list_add(&about, "; ", remark.text);
        if (*about.text)
            fp4_page_sentence(page, "%s: %s%s", fp4_series_title(rival).text, about.text,
                              about.text[strlen(about.text) - 1] == '.' ? "" : ".");
    }
    fp4_page_end_paragraph(page);
}

void fp4_table_caption(fp4_page *page, const fp4_grid *grid, const char *legend, int says) {
    put_conditions(page, grid, "µs per call");
    fp4_page_sentence(page, "Bold is the fastest.%s", legend);
    if (grid->beside)
        fp4_page_sentence(page, "“%s” is timed another way, so it does not compete.",
                          grid->beside->name);
    if ((says & FP4_SAY_MEAN) && *fp4_mean_remark(grid).text)
        fp4_page_sentence(page, "%s", fp4_mean_remark(grid).text);
    if ((says & FP4_SAY_FLOOR) && !page->has_defined_floor)
        fp4_page_sentence(page, FP4_FLOOR_REMARK);
    page->has_defined_floor |= says & FP4_SAY_FLOOR;
    if (says & FP4_SAY_TUNED)
        fp4_page_sentence(page, FP4_TUNED_REMARK);
    fp4_page_end_paragraph(page);
    put_rivals(page, grid, says & FP4_SAY_IDEAS);
}

static int says_of_contenders(const fp4_grid *grid) {
    int says = FP4_SAY_FLOOR | FP4_SAY_IDEAS;
    for (int i = 0; fp4_grid_contender(grid, i); i++)
        says |= fp4_grid_contender(grid, i)->any_tuned ? FP4_SAY_TUNED : 0;
    return says;
}

static const char *batch_heading(const fp4_selection *selection) {
    for (int64_t s = 0; s < selection->shape_count; s++)
        if (selection->shapes[s].l != 1)
            return "×L";
    return "";
}

static void put_shape_column(fp4_page *page, const fp4_selection *selection, const char *sizes) {
    fp4_page_column(page, FP4_LEFT, "%s, %s%s", selection->rows[0]->problem, sizes,
                    batch_heading(selection));
}

static void put_contenders(fp4_page *page, const fp4_grid *grid, int64_t shape) {
    for (int i = 0; fp4_grid_contender(grid, i); i++)
        fp4_table_time(page, grid, fp4_grid_contender(grid, i), shape,
                       fp4_winning_time(grid, shape));
}

void fp4_table_headline(fp4_page *page, const fp4_grid *grid) {
    put_shape_column(page, &grid->selection, "M×N×K");
    for (int i = 0; fp4_grid_contender(grid, i); i++)
        fp4_page_column(page, FP4_RIGHT, "%s", fp4_grid_contender(grid, i)->name);
    fp4_page_column(page, FP4_RIGHT, "TFLOP/s");
    fp4_page_column(page, FP4_LEFT, "verdict");
    for (int64_t s = 0; s < grid->selection.shape_count; s++) {
        const fp4_row *row = grid->leader->rows[s];
        double operations = row && row->operations ? (double)row->operations : NAN;
        fp4_page_cell(page, "%s", fp4_shape_label(grid->selection.shapes[s]).text);
        put_contenders(page, grid, s);
        fp4_page_cell(page, "%s", fp4_number_label(operations / grid->leader->times[s] / 1e6).text);
        fp4_page_cell(page, "%s", row ? fp4_verdict_name(row->verdict) : "–");
    }
    fp4_page_cell(page, "geomean");
    put_contenders(page, grid, FP4_MEAN);
    fp4_page_cell(page, "%s", "");
    fp4_page_cell(page, "%s", "");
    fp4_page_end_table(page);
    fp4_table_caption(
        page, grid, fp4_linef(" TFLOP/s and the verdict are those of %s.", grid->leader->name).text,
        says_of_contenders(grid) | FP4_SAY_MEAN);
}

void fp4_table_by_shape(fp4_page *page, const fp4_grid *grid) {
    put_shape_column(page, &grid->selection, "M×N×K");
    for (int64_t i = 0; i < grid->line_count; i++)
        fp4_page_column(page, FP4_RIGHT, "%s", grid->lines[i].name);
    if (grid->beside)
        fp4_page_column(page, FP4_RIGHT, "%s", grid->beside->name);
    fp4_page_column(page, FP4_RIGHT, "floor");
    for (int64_t s = 0; s < grid->selection.shape_count; s++) {
        double least = grid->least[s];
        fp4_page_cell(page, "%s", fp4_shape_label(grid->selection.shapes[s]).text);
        for (int64_t i = 0; i < grid->line_count; i++)
            fp4_table_time(page, grid, &grid->lines[i], s, least);
        if (grid->beside)
            fp4_table_time(page, grid, grid->beside, s, least);
        fp4_table_time(page, grid, &grid->floor, s, least);
    }
    fp4_page_end_table(page);
    fp4_table_caption(page, grid, "",
                      FP4_SAY_FLOOR | FP4_SAY_IDEAS | (grid->any_tuned ? FP4_SAY_TUNED : 0));
}

static void put_layer_time(fp4_page *page, const fp4_grid *grid, const fp4_series *line,
                           fp4_shape shape) {
    for (int64_t s = 0; s < grid->selection.shape_count; s++) {
        if (fp4_shape_order(grid->selection.shapes[s], shape) == 0) {
            fp4_table_time(page, grid, line, s, fp4_winning_time(grid, s));
            return;
        }
    }
    fp4_page_cell(page, "–");
}

void fp4_table_tokens(fp4_page *page, const fp4_grid *grid) {
    fp4_token_axes axes = fp4_token_axes_of(&grid->selection);
    put_shape_column(page, &grid->selection, "N×K");
    fp4_page_column(page, FP4_LEFT, "%s", "");
    for (int t = 0; t < axes.token_count; t++)
        fp4_page_column(page, FP4_RIGHT, "%s%" PRId64, t ? "" : "M = ", axes.tokens[t].m);
    for (int layer = 0; layer < axes.layer_count; layer++) {
        for (int i = 0; fp4_grid_contender(grid, i); i++) {
            const fp4_series *line = fp4_grid_contender(grid, i);
            fp4_shape shape = axes.layers[layer];
            fp4_page_cell(page, "%s", i ? "" : fp4_layer_label(shape).text);
            fp4_page_cell(page, "%s", line->name);
            for (int t = 0; t < axes.token_count; t++) {
                shape.m = axes.tokens[t].m;
                put_layer_time(page, grid, line, shape);
            }
        }
    }
    fp4_page_end_table(page);
    fp4_table_caption(page, grid,
                      axes.has_more_layers || axes.has_more_tokens ? " More shapes are left out."
                                                                   : "",
                      says_of_contenders(grid));
}

void fp4_table_result(fp4_page *page, const fp4_grid *grid) {
    fp4_standing standing = fp4_standing_of(grid);
    fp4_page_sentence(
        page, "On %s, %s (a geomean), and is the fastest on %" PRId64 " of %" PRId64 " shapes.",
        grid->selection.rows[0]->problem, fp4_standing_phrase(grid).text, standing.wins,
        standing.contests);
    put_conditions(page, grid, "Measured");
    if (*fp4_mean_remark(grid).text)
        fp4_page_sentence(page, "%s", fp4_mean_remark(grid).text);
    if (says_of_contenders(grid) & FP4_SAY_TUNED)
        fp4_page_sentence(page, FP4_TUNED_REMARK);
    put_rivals(page, grid, 0);
}
