#include "experiments/report/standing.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

double fp4_winning_time(const fp4_grid *grid, int64_t shape) {
    double least = fp4_series_time(grid, grid->leader, shape);
    for (int i = 0; i < grid->rival_count; i++)
        least = fmin(least, fp4_series_time(grid, grid->rivals[i], shape));
    return least;
}

static int beats(const fp4_grid *grid, const fp4_series *line, const fp4_series *held) {
    return fp4_series_time(grid, line, FP4_MEAN) <
           (held ? fp4_series_time(grid, held, FP4_MEAN) : INFINITY);
}

/* Of the leader and the rivals. */
static int count_timed(const fp4_grid *grid, int64_t shape) {
    int count = !isnan(grid->leader->times[shape]);
    for (int i = 0; i < grid->rival_count; i++)
        count += !isnan(grid->rivals[i]->times[shape]);
    return count;
}

fp4_standing fp4_standing_of(const fp4_grid *grid) {
    fp4_standing standing = {0};
    for (int i = -1; i < grid->rival_count; i++) {
        const fp4_series *line = i < 0 ? grid->leader : grid->rivals[i];
        if (beats(grid, line, standing.winner)) {
            standing.second = standing.winner;
            standing.winner = line;
        } else if (beats(grid, line, standing.second)) {
            standing.second = line;
        }
    }
    for (int64_t s = 0; s < grid->selection.shape_count && standing.winner; s++) {
        if (grid->in_mean[s] || (!isnan(standing.winner->times[s]) && count_timed(grid, s) > 1)) {
            standing.contests++;
            standing.wins += standing.winner->times[s] == fp4_winning_time(grid, s);
        }
    }
    return standing;
}

fp4_line fp4_standing_phrase(const fp4_grid *grid) {
    fp4_standing standing = fp4_standing_of(grid);
    if (!standing.winner)
        return fp4_linef("nothing has a time");
    if (!standing.second)
        return fp4_linef("%s takes %s µs", fp4_series_title(standing.winner).text,
                         fp4_series_label(grid, standing.winner, FP4_MEAN).text);
    return fp4_linef(
        "%s is %s as fast as %s%s", fp4_series_title(standing.winner).text,
        fp4_ratio_label(fp4_series_speedup(grid, standing.winner, standing.second)).text,
        grid->rival_count > 1 ? "the next best, " : "", fp4_series_title(standing.second).text);
}

const char *fp4_regime_label(fp4_regime regime) {
    static const char *const labels[] = {[FP4_ANY_SHAPE] = "",
                                         [FP4_FEW_TOKENS] = "M ≤ 32",
                                         [FP4_MANY_TOKENS] = "M > 32",
                                         [FP4_SHORT_K] = "K ≤ 1024",
                                         [FP4_LONG_K] = "K > 1024"};
    return labels[regime];
}

static int is_in_regime(fp4_regime regime, fp4_shape shape) {
    return regime == FP4_ANY_SHAPE ||
           regime == (shape.m <= 32 ? FP4_FEW_TOKENS : FP4_MANY_TOKENS) ||
           regime == (shape.k <= 1024 ? FP4_SHORT_K : FP4_LONG_K);
}

/* Only earlier lines are searched, so the steps form a tree whatever a file says. */
const fp4_series *fp4_parent_of(const fp4_grid *grid, const fp4_series *step) {
    int is_described = 0;
    for (int64_t i = 0; i < grid->line_count; i++)
        is_described |= *grid->lines[i].builds_on != '\0';
    const fp4_series *parent = NULL;
    for (const fp4_series *line = grid->lines; step->role == FP4_ROLE_STEP && line != step; line++)
        if (is_described ? strcasecmp(line->name, step->builds_on) == 0
                         : line->timed >= step->timed)
            parent = line;
    return parent;
}

fp4_gain fp4_gain_of(const fp4_grid *grid, const fp4_series *step) {
    fp4_gain gain = {.parent = fp4_parent_of(grid, step)};
    double sum = 0;
    for (int64_t s = 0; s < grid->selection.shape_count && gain.parent; s++) {
        double ratio = gain.parent->times[s] / step->times[s];
        if (!isnan(ratio) && is_in_regime(step->regime, grid->selection.shapes[s])) {
            sum += log(ratio);
            gain.shapes++;
        }
    }
    gain.speedup = gain.shapes ? exp(sum / (double)gain.shapes) : NAN;
    return gain;
}

/* A file without the column `repeatable` says it in the row's note. */
int fp4_row_varies(const fp4_row *row) {
    return row->repeatable == FP4_NOT_REPEATABLE ||
           strstr(row->note, "changes between identical runs");
}

fp4_line fp4_error_phrase(double error) {
    return isnan(error) ? fp4_linef("error not recorded")
                        : fp4_linef("up to %.2f× the error of correct rounding", error);
}

fp4_line fp4_accuracy_remark(const fp4_grid *grid, const fp4_series *line) {
    double error = NAN;
    int any_varies = 0, all_repeat = 1;
    for (int64_t s = 0; s < grid->selection.shape_count; s++) {
        const fp4_row *row = line->rows[s];
        if (row && !isnan(line->times[s])) {
            error = fmax(error, row->error);
            any_varies |= fp4_row_varies(row);
            all_repeat &= row->repeatable == FP4_REPEATABLE;
        }
    }
    fp4_line remark = {""};
    if (!line->any_rough && !any_varies && !(error >= 1.05))
        return remark;
    if (line->any_rough || !isnan(error))
        remark =
            fp4_linef("%s%s", isnan(error) ? "less accurate, " : "", fp4_error_phrase(error).text);
    if (any_varies || all_repeat)
        fp4_list_add(&remark, ", ", any_varies ? "not repeatable" : "repeatable");
    return remark;
}

fp4_line fp4_mean_remark(const fp4_grid *grid) {
    enum { MOST_NAMED = 3 };
    int64_t left_out = grid->selection.shape_count - grid->mean_shapes, named = 0;
    fp4_line names = {""};
    for (int64_t s = 0; s < grid->selection.shape_count && named < MOST_NAMED; s++) {
        if (!grid->in_mean[s]) {
            fp4_list_add(&names, ", ", fp4_shape_label(grid->selection.shapes[s]).text);
            named++;
        }
    }
    if (left_out > named)
        names = fp4_linef("%s and %" PRId64 " more", names.text, left_out - named);
    return left_out ? fp4_linef("Every mean leaves out %s, where a time is missing.", names.text)
                    : names;
}
