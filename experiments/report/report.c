#include "experiments/report/report.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

#include "experiments/report/accuracy.h"
#include "experiments/report/answer.h"
#include "experiments/report/figures.h"
#include "experiments/report/runs.h"
#include "experiments/report/standing.h"
#include "experiments/report/tables.h"
#include "experiments/report/tokens.h"
#include "experiments/suites/suite.h"
#include "support/output.h"
#include "support/protect.h"

enum { MAX_SHAPE_COLUMNS = 10, MAX_PICTURES = 400 };

typedef struct report {
    const fp4_report_request *asked;
    fp4_pool pool;
    fp4_outputs outputs;
    fp4_page page;
    fp4_report_outcome outcome;
    char (*pictures)[NAME_MAX + 1]; /* the names taken */
} report;

static fp4_status open_file(report *out, const char *name, FILE **stream, fp4_error *error) {
    const char *path = fp4_pool_format(&out->pool, error, "%s/%s", out->asked->folder, name);
    FP4_TRY(path ? fp4_protect_tensors(path, error) : FP4_NO_MEMORY);
    return fp4_outputs_open(&out->outputs, path, stream, error);
}

/* Only letters, digits and hyphens, and a number if another picture has that name. */
static const char *name_picture(report *out, fp4_figure figure, const fp4_grid *grid) {
    const fp4_query *query = &grid->selection.query;
    char words[NAME_MAX - 16], stem[sizeof words];
    (void)snprintf(words, sizeof words, "%.60s %.30s %.30s %.30s %.20s %s", query->device,
                   query->problem, query->suites ? query->suites : "", query->data, query->protocol,
                   fp4_figure_name(figure));
    size_t length = 0;
    for (const unsigned char *at = (const unsigned char *)words; *at; at++)
        if (isalnum(*at) || (length > 0 && stem[length - 1] != '-'))
            stem[length++] = (char)(isalnum(*at) ? tolower(*at) : '-');
    stem[length] = '\0';
    char *name = out->pictures[out->outcome.pictures];
    (void)snprintf(name, NAME_MAX + 1, "%s.svg", stem);
    for (int i = 0; i < out->outcome.pictures; i++)
        if (strcmp(out->pictures[i], name) == 0)
            (void)snprintf(name, NAME_MAX + 1, "%s-%d.svg", stem, out->outcome.pictures);
    return name;
}

/* Frees `script`, whose making ended with `status`. */
static fp4_status put_picture(report *out, fp4_status status, fp4_buffer *script, const char *name,
                              const char *description, fp4_error *error) {
    fp4_buffer svg = {0};
    FILE *file = NULL;
    if (status == FP4_OK)
        status = fp4_gnuplot_run(script, &svg, error);
    if (status == FP4_OK)
        status = open_file(out, name, &file, error);
    if (status == FP4_OK) {
        (void)fwrite(svg.bytes, 1, svg.count, file);
        fp4_page_picture(&out->page, description, name, svg.bytes, svg.count);
        out->outcome.pictures++;
    }
    fp4_buffer_free(script);
    fp4_buffer_free(&svg);
    out->outcome.lacks_gnuplot = status == FP4_UNSUPPORTED;
    return status == FP4_UNSUPPORTED ? FP4_OK : status;
}

static fp4_status put_figure(report *out, fp4_figure figure, const fp4_grid *grid,
                             fp4_error *error) {
    if (out->outcome.lacks_gnuplot || !fp4_figure_is_possible(figure, grid))
        return FP4_OK;
    if (out->outcome.pictures >= MAX_PICTURES) {
        fp4_page_paragraph(&out->page, "A report has at most %d pictures.", MAX_PICTURES);
        return FP4_OK;
    }
    fp4_progress_show(out->asked->progress, out->outcome.pictures, 0);
    fp4_buffer script = {0};
    return put_picture(out, fp4_figure_script(figure, grid, &script, error), &script,
                       name_picture(out, figure, grid), fp4_figure_description(figure, grid).text,
                       error);
}

/* A table for each variant that was timed in more than its default configuration. */
static fp4_status put_configs(report *out, const fp4_selection *selection, fp4_error *error) {
    for (int64_t start = 0, end = 0; start < selection->count; start = end) {
        const char *variant = selection->rows[start]->variant;
        while (end < selection->count && strcasecmp(selection->rows[end]->variant, variant) == 0)
            end++;
        fp4_selection part = *selection;
        part.rows += start;
        part.count = end - start;
        fp4_grid grid;
        FP4_TRY(fp4_grid_create(&part, FP4_BY_CONFIG, &out->pool, &grid, error));
        int hidden = selection->shape_count > MAX_SHAPE_COLUMNS ? FP4_SHOW_SHAPES : 0;
        if (grid.line_count > 1)
            fp4_table_lines(&out->page, &grid, FP4_TABLE_CONFIGS & ~hidden);
    }
    return FP4_OK;
}

static int has_steps(const fp4_grid *grid) {
    return grid->line_count > 1 && grid->lines[1].role == FP4_ROLE_STEP;
}

/* The leader beside its rivals. */
static void put_comparison(report *out, const fp4_grid *grid) {
    if (fp4_is_token_sweep(&grid->selection) &&
        !fp4_token_axes_of(&grid->selection).has_more_tokens)
        fp4_table_tokens(&out->page, grid);
    else
        fp4_table_headline(&out->page, grid);
}

static fp4_figure figure_by_shape(const fp4_grid *grid) {
    return fp4_is_token_sweep(&grid->selection) ? FP4_FIGURE_TOKENS : FP4_FIGURE_SHAPES;
}

static fp4_status put_suite(report *out, const fp4_selection *problem, const fp4_row *run,
                            const char *suite, fp4_error *error) {
    fp4_grid grid;
    FP4_TRY(fp4_run_grid(problem, run, suite, &out->pool, &grid, error));
    if (!fp4_has_time(&grid.selection))
        return FP4_OK;
    fp4_page_fold(&out->page, 4, "%s", fp4_grid_conditions(&grid).text);
    if (has_steps(&grid))
        FP4_TRY(put_figure(out, FP4_FIGURE_LADDER, &grid, error));
    fp4_table_lines(&out->page, &grid, FP4_TABLE_SUMMARY);
    FP4_TRY(put_figure(out, figure_by_shape(&grid), &grid, error));
    if (grid.selection.shape_count <= MAX_SHAPE_COLUMNS)
        fp4_table_lines(&out->page, &grid, FP4_TABLE_TIMES);
    else
        fp4_table_by_shape(&out->page, &grid);
    FP4_TRY(put_configs(out, &grid.selection, error));
    fp4_page_end_fold(&out->page);
    return FP4_OK;
}

static fp4_status put_run(report *out, const fp4_selection *problem, const fp4_row *run,
                          fp4_error *error) {
    for (const fp4_builtin_suite *suite = fp4_builtin_suites; suite->name; suite++)
        FP4_TRY(put_suite(out, problem, run, suite->name, error));
    FP4_TRY(put_suite(out, problem, run, FP4_OTHER_SHAPES, error));
    fp4_grid grid;
    FP4_TRY(fp4_run_grid(problem, run, NULL, &out->pool, &grid, error));
    if (out->outcome.lacks_gnuplot ||
        (!has_steps(&grid) && !fp4_figure_is_possible(FP4_FIGURE_ROOFLINE, &grid)))
        return FP4_OK;
    fp4_page_fold(&out->page, 4, "%s: %s", has_steps(&grid) ? "Gains and roofline" : "Roofline",
                  fp4_grid_conditions(&grid).text);
    if (has_steps(&grid))
        FP4_TRY(put_figure(out, FP4_FIGURE_TREE, &grid, error));
    FP4_TRY(put_figure(out, FP4_FIGURE_ROOFLINE, &grid, error));
    fp4_page_end_fold(&out->page);
    return FP4_OK;
}

static fp4_status put_problem(report *out, const fp4_selection *problem, fp4_error *error) {
    fp4_page_fold(&out->page, 3, "%s", problem->query.problem);
    for (const fp4_row *run = fp4_next_run(problem, NULL); run;) {
        fp4_grid grid;
        FP4_TRY(fp4_main_grid(problem, &run, &out->pool, &grid, error));
        put_comparison(out, &grid);
    }
    fp4_page_fold(&out->page, 4, "Verdicts and failures");
    fp4_table_verdicts(&out->page, problem);
    fp4_table_failures(&out->page, problem);
    fp4_page_end_fold(&out->page);
    for (const fp4_row *run = fp4_next_run(problem, NULL); run; run = fp4_next_run(problem, run))
        FP4_TRY(put_run(out, problem, run, error));
    fp4_page_end_fold(&out->page);
    return FP4_OK;
}

static fp4_status put_device(report *out, const fp4_selection *device, fp4_error *error) {
    fp4_page_heading(&out->page, 2, "%s", fp4_device_title(device->rows[0]));
    fp4_table_machine(&out->page, device);
    for (int64_t start = 0; start < device->count;) {
        fp4_selection part = fp4_part_at(device, start, FP4_SAME_PROBLEM), problem;
        FP4_TRY(fp4_select(&part, &part.query, &out->pool, &problem, error));
        FP4_TRY(put_problem(out, &problem, error));
        start += part.count;
    }
    return FP4_OK;
}

static int has_accuracy(const report *out) {
    return out->asked->accuracy && out->asked->accuracy->count > 0;
}

static int has_studies(const report *out) {
    int measures = 0;
    for (int i = 0; out->asked->studies && i < FP4_STUDY_COUNT; i++)
        measures += out->asked->studies[i].measures.count;
    return measures > 0;
}

static void put_link(report *out, const char *heading) {
    fp4_page_sentence(&out->page, "·");
    fp4_page_link(&out->page, heading);
}

static void put_contents(report *out, const fp4_selection *all) {
    fp4_page_sentence(&out->page, "Contents:");
    fp4_page_link(&out->page, "Summary");
    for (int64_t start = 0; start < all->count;
         start += fp4_part_at(all, start, FP4_SAME_DEVICE).count)
        put_link(out, fp4_device_title(all->rows[start]));
    if (has_studies(out))
        put_link(out, "Whole models");
    if (has_accuracy(out))
        put_link(out, "Accuracy");
    put_link(out, "Method");
    fp4_page_end_paragraph(&out->page);
}

static fp4_status put_answer(report *out, const fp4_selection *device, fp4_error *error) {
    fp4_grid fullest = {0};
    FP4_TRY(fp4_answer(&out->page, device, &out->pool, &fullest, error));
    if (!fullest.lines || out->outcome.pictures > 0)
        return FP4_OK;
    int is_ladder = has_steps(&fullest) && !fp4_is_token_sweep(&fullest.selection);
    return put_figure(out, is_ladder ? FP4_FIGURE_LADDER : figure_by_shape(&fullest), &fullest,
                      error);
}

/* The answer for each device, those with times first. The first has a picture of its fullest
 * comparison. */
static fp4_status put_summary(report *out, const fp4_selection *all, fp4_error *error) {
    fp4_page_heading(&out->page, 2, "Summary");
    if (fp4_has_time(all))
        fp4_page_paragraph(
            &out->page,
            "auto is this project's choice among its kernels, and peers are other "
            "libraries. Times are geomeans over the shapes in the last column. A win is "
            "any shape on which a peer ran and nothing is faster. " FP4_ROUGH_MARK
            " marks a peer that is less accurate, and " FP4_TUNED_MARK
            " a time that is not the default configuration's. " FP4_FLOOR_REMARK);
    out->page.has_defined_floor = 1;
    for (int is_timed = 1; is_timed >= 0; is_timed--) {
        for (int64_t start = 0; start < all->count;) {
            fp4_selection device = fp4_part_at(all, start, FP4_SAME_DEVICE);
            if (fp4_has_time(&device) == is_timed)
                FP4_TRY(put_answer(out, &device, error));
            start += device.count;
        }
    }
    return FP4_OK;
}

static fp4_status put_studies(report *out, fp4_error *error) {
    fp4_page_heading(&out->page, 2, "Whole models");
    for (int i = 0; i < FP4_STUDY_COUNT; i++) {
        const fp4_study *study = &out->asked->studies[i];
        if (!study->measures.count)
            continue;
        fp4_buffer script = {0};
        FP4_TRY(put_picture(out, fp4_study_script(study, &script, error), &script,
                            fp4_linef("model-%s.svg", fp4_study_files[i]).text, study->heading,
                            error));
        fp4_page_fold(&out->page, 3, "The table of %s", fp4_study_files[i]);
        fp4_study_table(study, &out->page);
        fp4_page_end_fold(&out->page);
    }
    return FP4_OK;
}

static fp4_status put_accuracy(report *out, fp4_error *error) {
    fp4_page_heading(&out->page, 2, "Accuracy");
    fp4_page_fold(&out->page, 3, "The error of quantizing, by recipe");
    fp4_buffer script = {0};
    FP4_TRY(put_picture(out, fp4_accuracy_script(out->asked->accuracy, &script, error), &script,
                        "accuracy.svg", FP4_ACCURACY_DESCRIPTION, error));
    fp4_accuracy_table(out->asked->accuracy, &out->page);
    fp4_page_end_fold(&out->page);
    return FP4_OK;
}

static void put_method(fp4_page *page) {
    fp4_page_heading(page, 2, "Method");
    fp4_page_paragraph(
        page,
        "Each output is compared with the exact sum, rounded once. The verdict "
        "is exact if all have its bits; model if they have the bits of the "
        "kernel's own order of summation, replayed on the CPU; bounded if they "
        "are within what honest f32 sums give; and otherwise FAIL. A peer that fails with at most "
        "%d times the error of correct rounding keeps its times, marked " FP4_ROUGH_MARK ".",
        FP4_ROUGH_ERROR);
    fp4_page_paragraph(page,
                       "A time is the median of its samples. The stream protocol times calls "
                       "back to back on rotating inputs that do not fit in the cache. The "
                       "single protocol flushes the cache and times one call. The chained protocol "
                       "is stream with an ordinary kernel before each call, as in a model.");
    fp4_page_paragraph(page, "Peers are other libraries, timed in the same run. A shape's floor is "
                             "the larger of the time of a kernel that only reads the operands, and "
                             "that of the multiplies at the measured rate of the fastest exact "
                             "instruction.");
}

static fp4_status put_report(report *out, const fp4_rows *rows, fp4_error *error) {
    fp4_selection all;
    FP4_TRY(fp4_select_all(rows, &out->pool, &all, error));
    out->pictures = fp4_pool_alloc(&out->pool, MAX_PICTURES, sizeof *out->pictures, error);
    if (!out->pictures)
        return FP4_NO_MEMORY;
    FP4_TRY(fp4_make_directories(out->asked->folder, error));
    FP4_TRY(open_file(out, "report.md", &out->page.markdown, error));
    FP4_TRY(open_file(out, "report.html", &out->page.html, error));
    fp4_page_open(&out->page, "fp4lab report");
    put_contents(out, &all);
    FP4_TRY(put_summary(out, &all, error));
    for (int64_t start = 0; start < all.count;) {
        fp4_selection device = fp4_part_at(&all, start, FP4_SAME_DEVICE);
        FP4_TRY(put_device(out, &device, error));
        start += device.count;
    }
    if (has_studies(out))
        FP4_TRY(put_studies(out, error));
    if (has_accuracy(out))
        FP4_TRY(put_accuracy(out, error));
    put_method(&out->page);
    fp4_page_close(&out->page);
    return FP4_OK;
}

fp4_status fp4_report_write(const fp4_rows *rows, const fp4_report_request *asked,
                            fp4_report_outcome *outcome, fp4_error *error) {
    report out = {.asked = asked, .outputs.inputs = asked->inputs};
    fp4_status status = put_report(&out, rows, error);
    status = fp4_outputs_finish(&out.outputs, status, error);
    fp4_pool_free(&out.pool);
    *outcome = out.outcome;
    return status;
}
