/* The two figures of the steps: the best time so far, and the tree of what builds on what. */
#include <inttypes.h>

#include "experiments/report/figure_data.h"

enum { MAX_DEPTH = 16, IDEA_CHARACTERS = 118 };

static int64_t count_steps(const fp4_grid *grid) {
    int64_t steps = 0;
    while (steps < grid->line_count && grid->lines[steps].role == FP4_ROLE_STEP)
        steps++;
    return steps;
}

typedef struct best_so_far {
    double geomean; /* of each shape's fastest step up to this one; NaN while a shape has none */
    int64_t wins;   /* the shapes on which that is this step */
} best_so_far;

static best_so_far best_up_to(const fp4_grid *grid, int64_t step) {
    best_so_far best = {0};
    double sum = 0;
    for (int64_t s = 0; s < grid->selection.shape_count; s++) {
        double before = NAN, time = grid->lines[step].times[s];
        for (int64_t i = 0; i < step; i++)
            before = fmin(before, grid->lines[i].times[s]);
        best.wins += grid->in_mean[s] && !isnan(time) && !(before <= time);
        sum += grid->in_mean[s] ? log(fmin(before, time)) : 0;
    }
    best.geomean = exp(sum / (double)grid->mean_shapes);
    return best;
}

static const char *why_no_time(const fp4_series *line) {
    if (line->is_wrong || line->verdict == FP4_SKIPPED)
        return fp4_verdict_name(line->verdict);
    return "lacks some shapes";
}

static fp4_line step_remark(const fp4_grid *grid, int64_t step, best_so_far best) {
    const fp4_series *line = &grid->lines[step];
    if (line->is_wrong || line->timed == 0 || isnan(best.geomean))
        return fp4_linef("%s", why_no_time(line));
    if (step == 0 || best.wins == 0)
        return fp4_linef("%s", step ? "no new best here" : "");
    return fp4_linef("new best on %" PRId64 " of %" PRId64 " shapes", best.wins, grid->mean_shapes);
}

static void put_bar(int64_t place, const fp4_series *line, double time, int is_gain,
                    const char *label, const char *remark, FILE *to) {
    (void)fprintf(to, "%" PRId64, place);
    fp4_gnuplot_cell(to, fp4_series_title(line).text, FP4_NAME_CHARACTERS);
    (void)fprintf(to, "\t%d\t%.6g\t%d\t%s%s%s\n", (int)line->role, fp4_or_zero(time), is_gain,
                  isnan(time) ? "" : label, isnan(time) || !*remark ? "" : " – ", remark);
}

/* The longest bar drawn whole. A naive first step or a slow peer would squeeze all the others. */
static double longest_bar(const fp4_grid *grid, int64_t steps) {
    double scale = fp4_winning_time(grid, FP4_MEAN), longest = NAN;
    for (int64_t i = 1; i < steps; i++)
        scale = fmax(scale, best_up_to(grid, i).geomean);
    for (int64_t i = 0; i < grid->line_count; i++) {
        double time = i < steps ? best_up_to(grid, i).geomean
                                : fp4_series_time(grid, &grid->lines[i], FP4_MEAN);
        longest = time > 2 * scale ? longest : fmax(longest, time);
    }
    return fmax(fmax(longest, scale), fp4_series_time(grid, &grid->floor, FP4_MEAN));
}

void fp4_ladder_data(const fp4_grid *grid, fp4_figure_text *text, FILE *to) {
    int64_t steps = count_steps(grid), bars = grid->line_count + (grid->beside != NULL);
    double longest = longest_bar(grid, steps);
    int any_cut = 0;
    (void)fputs("$data << END\n", to);
    for (int64_t i = 0; i < bars; i++) {
        const fp4_series *line =
            grid->beside && i == grid->line_count ? grid->beside : &grid->lines[i];
        double time = fp4_series_time(grid, line, FP4_MEAN);
        if (i < steps) {
            best_so_far best = best_up_to(grid, i);
            time = best.geomean;
            put_bar(i, line, time, best.wins > 0, fp4_number_label(time).text,
                    step_remark(grid, i, best).text, to);
        } else {
            put_bar(i, line, time, i < grid->line_count,
                    fp4_series_label(grid, line, FP4_MEAN).text,
                    isnan(time) ? why_no_time(line) : "", to);
        }
        any_cut |= time > longest;
    }
    (void)fputs("END\n", to);
    double floor_us = fp4_series_time(grid, &grid->floor, FP4_MEAN);
    fp4_gnuplot_number(to, "lines", (double)bars);
    fp4_gnuplot_number(to, "steps", (double)steps);
    fp4_gnuplot_number(to, "longest", isnan(longest) ? 1 : longest);
    fp4_gnuplot_number(to, "floor_us", floor_us);
    fp4_gnuplot_text(to, "floor_text", fp4_number_label(floor_us).text);
    text->point = fp4_standing_phrase(grid);
    fp4_figure_note(text, fp4_linef("A step's bar takes the fastest step so far for each shape.%s",
                                    any_cut ? " A broken bar is cut short." : "")
                              .text);
    fp4_figure_note(text, fp4_mean_remark(grid).text);
    fp4_figure_note(text, isnan(floor_us) ? "" : FP4_FLOOR_REMARK);
}

static fp4_line gain_remark(const fp4_series *step, fp4_gain gain) {
    const char *regime = fp4_regime_label(step->regime);
    if (step->is_wrong || step->timed == 0)
        return fp4_linef("%s", why_no_time(step));
    if (!gain.parent)
        return fp4_linef("a starting point");
    if (gain.shapes == 0)
        return fp4_linef("not measured%s%s", *regime ? " with " : "", regime);
    return fp4_linef("on %" PRId64 " shape%s%s%s", gain.shapes, gain.shapes == 1 ? "" : "s",
                     *regime ? " with " : "", regime);
}

/* Writes the steps that build on `parent`, which is on line `above`, each followed by its own. */
static void put_branches(const fp4_grid *grid, const fp4_series *parent, int above, int depth,
                         int *place, FILE *to) {
    for (int64_t i = 0, steps = count_steps(grid); i < steps; i++) {
        const fp4_series *step = &grid->lines[i];
        if (fp4_parent_of(grid, step) != parent)
            continue;
        fp4_gain gain = fp4_gain_of(grid, step);
        int own = (*place)++;
        (void)fprintf(to, "%d\t%d\t%d", own, parent ? above : own, depth);
        fp4_gnuplot_cell(to, step->name, FP4_NAME_CHARACTERS);
        fp4_gnuplot_cell(to, *step->idea ? step->idea : "–", IDEA_CHARACTERS - 3 * depth);
        (void)fprintf(to, "\t%.6g\t%s\t%s\n", fp4_or_zero(gain.speedup),
                      fp4_ratio_label(gain.speedup).text, gain_remark(step, gain).text);
        put_branches(grid, step, own, depth + (depth < MAX_DEPTH), place, to);
    }
}

void fp4_tree_data(const fp4_grid *grid, fp4_figure_text *text, FILE *to) {
    int lines = 0;
    (void)fputs("$data << END\n", to);
    put_branches(grid, NULL, 0, 0, &lines, to);
    (void)fputs("END\n", to);
    fp4_gnuplot_number(to, "lines", lines);
    text->point = fp4_linef("each step's speed over the step that it builds on");
    fp4_figure_note(text, "A gain is a geomean over the shapes that the step is for. Below 1×, the "
                          "step is slower there.");
}
