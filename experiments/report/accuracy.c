#include "experiments/report/accuracy.h"

#include <math.h>

#include "support/line.h"

extern const char fp4_script_accuracy[]; /* plots/accuracy.gp */

static double least_percent(const fp4_accuracy_set *set, fp4_format format) {
    double least = NAN;
    for (int recipe = 0; recipe < FP4_RECIPE_COUNT; recipe++)
        if (fp4_recipe_format((fp4_recipe)recipe) == format)
            least = fmin(least, 100 * set->relative_rms[recipe]);
    return least;
}

fp4_status fp4_accuracy_script(const fp4_accuracy *accuracy, fp4_buffer *script, fp4_error *error) {
    enum { MOST_CHARACTERS = 32 };
    FP4_TRY(fp4_buffer_open(script, error));
    FILE *to = script->stream;
    double high = 0;
    (void)fputs("$data << END\n", to);
    for (int panel = 0; panel < accuracy->count; panel++) {
        const fp4_accuracy_set *set = &accuracy->sets[panel];
        for (int line = 0; line < FP4_RECIPE_COUNT; line++) {
            fp4_recipe recipe = fp4_accuracy_recipe(line);
            high = fmax(high, 100 * set->relative_rms[recipe]);
            (void)fprintf(to, "%d\t%d\t%s\t%d\t%.4f", panel, line, fp4_recipe_name(recipe),
                          fp4_recipe_format(recipe) == FP4_NVFP4, 100 * set->relative_rms[recipe]);
            fp4_gnuplot_cell(to, set->data, MOST_CHARACTERS);
            fp4_gnuplot_cell(to, set->source, MOST_CHARACTERS);
            (void)fputc('\n', to);
        }
    }
    (void)fputs("END\n", to);
    const fp4_accuracy_set *last = &accuracy->sets[accuracy->count > 0 ? accuracy->count - 1 : 0];
    fp4_line heading =
        fp4_linef("Quantizing %.32s costs at least %.1f%% error in MXFP4, and %.1f%% in NVFP4",
                  last->data, least_percent(last, FP4_MXFP4), least_percent(last, FP4_NVFP4));
    fp4_gnuplot_text(to, "heading", heading.text);
    fp4_gnuplot_text(to, "conditions", "No figure depends on the machine.");
    fp4_gnuplot_number(to, "panels", accuracy->count);
    fp4_gnuplot_number(to, "lines", FP4_RECIPE_COUNT);
    fp4_gnuplot_number(to, "high", fmax(high, 1));
    (void)fprintf(to, "%s%s", fp4_script_common, fp4_script_accuracy);
    return fp4_buffer_flush(script, error);
}

void fp4_accuracy_table(const fp4_accuracy *accuracy, fp4_page *page) {
    fp4_page_column(page, FP4_LEFT, "recipe");
    for (int i = 0; i < accuracy->count; i++)
        fp4_page_column(page, FP4_RIGHT, "%s", accuracy->sets[i].data);
    for (int line = 0; line < FP4_RECIPE_COUNT; line++) {
        fp4_recipe recipe = fp4_accuracy_recipe(line);
        fp4_page_cell(page, "%s", fp4_recipe_name(recipe));
        for (int i = 0; i < accuracy->count; i++) {
            const fp4_accuracy_set *set = &accuracy->sets[i];
            if (isnan(set->relative_rms[recipe]))
                fp4_page_cell(page, "not measured");
            else
                fp4_page_cell(page, "%.2f%% (%.1f%%)", 100 * set->relative_rms[recipe],
                              100 * set->flushed[recipe]);
        }
    }
    fp4_page_end_table(page);
    fp4_page_paragraph(page, "RMS error over RMS value; in brackets, the values that became 0.");
}
