#include "experiments/report/figures.h"

#include <string.h>

#include "experiments/report/figure_data.h"

/* The scripts in plots/, which the build puts in the library. */
extern const char fp4_script_ladder[], fp4_script_tree[], fp4_script_shapes[], fp4_script_tokens[],
    fp4_script_roofline[];

static const struct {
    const char *name, *title, *script;
    void (*put_data)(const fp4_grid *grid, fp4_figure_text *text, FILE *to);
} figures[FP4_FIGURE_COUNT] = {
    [FP4_FIGURE_LADDER] = {"ladder", "the ladder", fp4_script_ladder, fp4_ladder_data},
    [FP4_FIGURE_TREE] = {"tree", "what builds on what", fp4_script_tree, fp4_tree_data},
    [FP4_FIGURE_SHAPES] = {"shapes", "time by shape", fp4_script_shapes, fp4_shapes_data},
    [FP4_FIGURE_TOKENS] = {"tokens", "time against tokens", fp4_script_tokens, fp4_tokens_data},
    [FP4_FIGURE_ROOFLINE] = {"roofline", "roofline", fp4_script_roofline, fp4_roofline_data}};

const char *fp4_figure_name(fp4_figure figure) {
    return figures[figure].name;
}

fp4_line fp4_figure_description(fp4_figure figure, const fp4_grid *grid) {
    const fp4_row *row = grid->selection.rows[0];
    return fp4_linef("%s on %s: %s", row->problem, row->device, figures[figure].title);
}

int fp4_figure_is_possible(fp4_figure figure, const fp4_grid *grid) {
    if (grid->line_count > FP4_MAX_FIGURE_LINES ||
        (figure == FP4_FIGURE_TREE && grid->lines->role != FP4_ROLE_STEP))
        return 0;
    for (int64_t i = 0; i < grid->line_count; i++) {
        for (int64_t s = 0; s < grid->selection.shape_count; s++) {
            const fp4_row *row = grid->lines[i].rows[s];
            if (row && fp4_row_counts(row) &&
                (figure != FP4_FIGURE_ROOFLINE || (row->bytes && row->operations)))
                return 1;
        }
    }
    return 0;
}

void fp4_figure_note(fp4_figure_text *text, const char *note) {
    if (*note && text->note_count < FP4_COUNT(text->notes))
        text->notes[text->note_count++] = fp4_linef("%s", note);
}

static void put_text(fp4_figure figure, const fp4_grid *grid, fp4_figure_text *text, FILE *to) {
    const fp4_row *row = grid->selection.rows[0];
    fp4_figure_note(text, grid->any_tuned && figure != FP4_FIGURE_TREE ? FP4_TUNED_REMARK : "");
    fp4_figure_note(text, *row->options ? fp4_linef("Options: %s.", row->options).text : "");
    for (int i = 0; i < grid->rival_count && figure != FP4_FIGURE_TREE; i++) {
        fp4_line remark = fp4_accuracy_remark(grid, grid->rivals[i]);
        if (*remark.text)
            fp4_figure_note(
                text,
                fp4_linef("%s: %s.", fp4_series_title(grid->rivals[i]).text, remark.text).text);
    }
    fp4_gnuplot_text(to, "heading", fp4_linef("%s: %s", row->problem, text->point.text).text);
    fp4_gnuplot_text(to, "conditions",
                     fp4_linef("%s: %s", row->device, fp4_grid_setting(grid).text).text);
    (void)fprintf(to, "note_count = %d\narray notes[note_count + 1]\n", text->note_count);
    for (int i = 0; i < text->note_count; i++)
        fp4_gnuplot_text(to, fp4_linef("notes[%d]", i + 1).text, text->notes[i].text);

    double longest = (double)strlen(grid->beside ? grid->beside->name : grid->floor.name);
    for (int64_t i = 0; i < grid->line_count; i++)
        longest = fmax(longest, (double)strlen(grid->lines[i].name));
    fp4_gnuplot_number(to, "name_length", fmin(longest, FP4_NAME_CHARACTERS));
}

fp4_status fp4_figure_script(fp4_figure figure, const fp4_grid *grid, fp4_buffer *script,
                             fp4_error *error) {
    if (!fp4_figure_is_possible(figure, grid))
        return fp4_fail(error, FP4_INVALID,
                        "a %s figure needs timed rows with its numbers, of at most %d variants",
                        figures[figure].name, FP4_MAX_FIGURE_LINES);
    FP4_TRY(fp4_buffer_open(script, error));
    fp4_figure_text text = {0};
    figures[figure].put_data(grid, &text, script->stream);
    put_text(figure, grid, &text, script->stream);
    (void)fprintf(script->stream, "%s%s", fp4_script_common, figures[figure].script);
    return fp4_buffer_flush(script, error);
}
