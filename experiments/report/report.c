#include "experiments/report/report.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

#include "experiments/files/output.h"
#include "experiments/report/accuracy.h"
#include "experiments/report/figures.h"
#include "experiments/report/tables.h"
#include "experiments/suites/suite.h"

enum { MAX_SHAPE_COLUMNS = 10, MAX_PICTURES = 400 };

typedef struct report {
    const char *folder;
    const fp4_accuracy *accuracy;
    fp4_pool pool;
    fp4_outputs outputs;
    fp4_page page;
    fp4_report_outcome outcome;
    char (*pictures)[NAME_MAX + 1]; /* the names taken */
    int is_open;                    /* only a problem's first run is unfolded */
} report;

static fp4_status open_file(report *out, const char *name, FILE **stream, fp4_error *error) {
    const char *path = fp4_pool_format(&out->pool, error, "%s/%s", out->folder, name);
    return path ? fp4_outputs_open(&out->outputs, path, stream, error) : FP4_NO_MEMORY;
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
    out->outcome.pictures++;
    return name;
}

static fp4_status keep_picture(report *out, fp4_figure figure, const fp4_grid *grid,
                               const fp4_buffer *svg, fp4_error *error) {
    const char *name = name_picture(out, figure, grid);
    FILE *file = NULL;
    FP4_TRY(open_file(out, name, &file, error));
    (void)fwrite(svg->bytes, 1, svg->count, file);
    fp4_page_picture(&out->page, fp4_figure_description(figure, grid).text, name, svg->bytes,
                     svg->count);
    return FP4_OK;
}

static fp4_status put_figure(report *out, fp4_figure figure, const fp4_grid *grid,
                             fp4_error *error) {
    if (out->outcome.lacks_gnuplot || !fp4_figure_is_possible(figure, grid))
        return FP4_OK;
    if (out->outcome.pictures == MAX_PICTURES) {
        fp4_page_paragraph(&out->page, "A report has at most %d pictures.", MAX_PICTURES);
        return FP4_OK;
    }
    fp4_buffer script = {0}, svg = {0};
    fp4_status status = fp4_figure_script(figure, grid, &script, error);
    if (status == FP4_OK)
        status = fp4_gnuplot_run(&script, &svg, error);
    if (status == FP4_OK)
        status = keep_picture(out, figure, grid, &svg, error);
    fp4_buffer_free(&script);
    fp4_buffer_free(&svg);
    out->outcome.lacks_gnuplot = status == FP4_UNSUPPORTED;
    return status == FP4_UNSUPPORTED ? FP4_OK : status;
}

static int has_time(const fp4_selection *selection) {
    for (int64_t i = 0; i < selection->count; i++)
        if (fp4_row_is_timed(selection->rows[i]))
            return 1;
    return 0;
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

static fp4_status put_suite(report *out, const fp4_selection *run, const char *suite,
                            fp4_error *error) {
    fp4_query query = run->query;
    query.suites = suite;
    fp4_selection selection;
    FP4_TRY(fp4_select(run, &query, &out->pool, &selection, error));
    if (!has_time(&selection))
        return FP4_OK;
    fp4_grid grid;
    FP4_TRY(fp4_grid_create(&selection, FP4_BY_VARIANT, &out->pool, &grid, error));
    fp4_page_fold(&out->page, out->is_open, "%s", fp4_grid_conditions(&grid).text);
    FP4_TRY(put_figure(out, FP4_FIGURE_LADDER, &grid, error));
    fp4_table_lines(&out->page, &grid, FP4_TABLE_SUMMARY);
    FP4_TRY(put_figure(out, FP4_FIGURE_SHAPES, &grid, error));
    if (selection.shape_count <= MAX_SHAPE_COLUMNS)
        fp4_table_lines(&out->page, &grid, FP4_TABLE_TIMES);
    else
        fp4_table_by_shape(&out->page, &grid);
    FP4_TRY(put_configs(out, &selection, error));
    fp4_page_end_fold(&out->page);
    return FP4_OK;
}

/* The rows of one kind of data, protocol and output type. */
static fp4_status put_run(report *out, const fp4_selection *run, fp4_error *error) {
    for (const fp4_builtin_suite *suite = fp4_builtin_suites; suite->name; suite++)
        FP4_TRY(put_suite(out, run, suite->name, error));
    FP4_TRY(put_suite(out, run, FP4_OTHER_SHAPES, error));
    fp4_grid grid;
    FP4_TRY(fp4_grid_create(run, FP4_BY_VARIANT, &out->pool, &grid, error));
    if (out->outcome.lacks_gnuplot || !fp4_figure_is_possible(FP4_FIGURE_ROOFLINE, &grid))
        return FP4_OK;
    fp4_page_fold(&out->page, out->is_open, "Roofline: %s", fp4_grid_conditions(&grid).text);
    FP4_TRY(put_figure(out, FP4_FIGURE_ROOFLINE, &grid, error));
    fp4_page_end_fold(&out->page);
    return FP4_OK;
}

static int run_order(const fp4_row *a, const fp4_row *b) {
    int order = fp4_usual_order(a->protocol, b->protocol);
    order = order ? order : fp4_usual_order(a->data, b->data);
    return order ? order : strcmp(a->out_type, b->out_type);
}

/* The first timed row of the run that follows `after`'s, or of the first run, or NULL. */
static const fp4_row *next_run(const fp4_selection *problem, const fp4_row *after) {
    const fp4_row *next = NULL;
    for (int64_t i = 0; i < problem->count; i++) {
        const fp4_row *row = problem->rows[i];
        if (fp4_row_is_timed(row) && (!after || run_order(row, after) > 0) &&
            (!next || run_order(row, next) < 0))
            next = row;
    }
    return next;
}

static fp4_status select_run(report *out, const fp4_selection *problem, const fp4_row *row,
                             const char *suite, fp4_selection *run, fp4_error *error) {
    fp4_query query = problem->query;
    query.data = row->data;
    query.protocol = row->protocol;
    query.out_type = row->out_type;
    query.suites = suite;
    return fp4_select(problem, &query, &out->pool, run, error);
}

static fp4_status put_problem(report *out, const fp4_selection *problem, fp4_error *error) {
    fp4_page_heading(&out->page, 3, "%s", problem->query.problem);
    fp4_table_verdicts(&out->page, problem);
    fp4_table_failures(&out->page, problem);
    out->is_open = 1;
    for (const fp4_row *row = next_run(problem, NULL); row; row = next_run(problem, row)) {
        fp4_selection run;
        FP4_TRY(select_run(out, problem, row, NULL, &run, error));
        FP4_TRY(put_run(out, &run, error));
        out->is_open = 0;
    }
    return FP4_OK;
}

/* The contest's shapes if they were timed, and otherwise whatever few shapes were. */
static fp4_status put_headline(report *out, const fp4_selection *problem, fp4_error *error) {
    const fp4_row *row = next_run(problem, NULL);
    if (!row)
        return FP4_OK;
    fp4_selection run;
    FP4_TRY(select_run(out, problem, row, "contest", &run, error));
    if (!has_time(&run))
        FP4_TRY(select_run(out, problem, row, NULL, &run, error));
    if (run.shape_count > MAX_SHAPE_COLUMNS)
        return FP4_OK;
    fp4_grid grid;
    FP4_TRY(fp4_grid_create(&run, FP4_BY_VARIANT, &out->pool, &grid, error));
    fp4_page_heading(&out->page, 3, "%s on %s", row->problem, row->device);
    return fp4_table_headline(&out->page, &grid, &out->pool, error);
}

/* Merged rows keep those of a device and target together, and within them those of a problem. */
static fp4_selection part_at(const fp4_selection *all, int64_t start, int by_problem) {
    const fp4_row *first = all->rows[start];
    fp4_selection part = {.query = {.device = first->device}, .rows = all->rows + start};
    part.query.problem = by_problem ? first->problem : NULL;
    for (; start + part.count < all->count; part.count++) {
        const fp4_row *row = part.rows[part.count];
        if (strcasecmp(row->device, first->device) != 0 ||
            strcmp(fp4_row_target(row).text, fp4_row_target(first).text) != 0 ||
            (by_problem && strcmp(row->problem, first->problem) != 0))
            break;
    }
    return part;
}

typedef fp4_status (*problem_writer)(report *out, const fp4_selection *problem, fp4_error *error);

static fp4_status for_each_problem(report *out, const fp4_selection *rows, problem_writer write,
                                   fp4_error *error) {
    for (int64_t start = 0; start < rows->count;) {
        fp4_selection part = part_at(rows, start, 1), problem;
        FP4_TRY(fp4_select(&part, &part.query, &out->pool, &problem, error));
        FP4_TRY(write(out, &problem, error));
        start += part.count;
    }
    return FP4_OK;
}

static const char *name_device(const fp4_row *row) {
    return *row->device ? row->device : "no device";
}

static void put_overview(fp4_page *page, const fp4_selection *all) {
    fp4_page_column(page, FP4_LEFT, "device");
    fp4_page_column(page, FP4_LEFT, "target");
    for (int verdict = FP4_EXACT; verdict <= FP4_SKIPPED; verdict++)
        fp4_page_column(page, FP4_RIGHT, "%s", fp4_verdict_name((fp4_verdict)verdict));
    fp4_page_column(page, FP4_LEFT, "timed");
    for (int64_t start = 0; start < all->count;) {
        fp4_selection part = part_at(all, start, 0);
        int64_t tally[FP4_SKIPPED + 1] = {0};
        for (int64_t i = 0; i < part.count; i++)
            tally[part.rows[i]->verdict]++;
        fp4_page_cell(page, "%s", name_device(part.rows[0]));
        fp4_page_cell(page, "%s", fp4_row_target(part.rows[0]).text);
        for (int verdict = FP4_EXACT; verdict <= FP4_SKIPPED; verdict++)
            fp4_page_cell(page, "%" PRId64, tally[verdict]);
        if (strcasestr(part.rows[0]->device, "-model") && !has_time(&part))
            fp4_page_cell(page, "no: it ran only on a model of the card");
        else
            fp4_page_cell(page, "%s", has_time(&part) ? "yes" : "no");
        start += part.count;
    }
    fp4_page_end_table(page);
}

static fp4_status put_accuracy(report *out, fp4_error *error) {
    static const char name[] = "accuracy.svg";
    fp4_page_heading(&out->page, 2, "Accuracy");
    fp4_buffer script = {0}, svg = {0};
    FILE *file = NULL;
    fp4_status status = fp4_accuracy_script(out->accuracy, &script, error);
    if (status == FP4_OK)
        status = fp4_gnuplot_run(&script, &svg, error);
    if (status == FP4_OK)
        status = open_file(out, name, &file, error);
    if (status == FP4_OK) {
        (void)fwrite(svg.bytes, 1, svg.count, file);
        fp4_page_picture(&out->page, FP4_ACCURACY_DESCRIPTION, name, svg.bytes, svg.count);
        out->outcome.pictures++;
    }
    fp4_buffer_free(&script);
    fp4_buffer_free(&svg);
    fp4_accuracy_table(out->accuracy, &out->page);
    out->outcome.lacks_gnuplot = status == FP4_UNSUPPORTED;
    return status == FP4_UNSUPPORTED ? FP4_OK : status;
}

static void put_method(fp4_page *page) {
    fp4_page_heading(page, 2, "Method");
    fp4_page_paragraph(page,
                       "Each output is compared with the exact sum, rounded once. The verdict "
                       "is exact if all have its bits; model if they have the bits of the "
                       "kernel's own order of summation, replayed on the CPU; bounded if they "
                       "are within the proven bound for f32 sums; and otherwise FAIL.");
    fp4_page_paragraph(page, "A time is the median of its samples. The stream protocol times calls "
                             "back to back on rotating inputs that do not fit in the cache. The "
                             "single protocol flushes the cache and times one call.");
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
    FP4_TRY(fp4_make_directories(out->folder, error));
    FP4_TRY(open_file(out, "report.md", &out->page.markdown, error));
    FP4_TRY(open_file(out, "report.html", &out->page.html, error));
    fp4_page_open(&out->page, "fp4lab report");
    fp4_page_heading(&out->page, 2, "Summary");
    put_overview(&out->page, &all);
    FP4_TRY(for_each_problem(out, &all, put_headline, error));
    for (int64_t start = 0; start < all.count;) {
        fp4_selection device = part_at(&all, start, 0);
        fp4_page_heading(&out->page, 2, "%s", name_device(device.rows[0]));
        fp4_table_machine(&out->page, &device);
        FP4_TRY(for_each_problem(out, &device, put_problem, error));
        start += device.count;
    }
    if (out->accuracy && out->accuracy->count > 0)
        FP4_TRY(put_accuracy(out, error));
    put_method(&out->page);
    fp4_page_close(&out->page);
    return FP4_OK;
}

fp4_status fp4_report_write(const fp4_rows *rows, const fp4_accuracy *accuracy, const char *folder,
                            fp4_report_outcome *outcome, fp4_error *error) {
    report out = {.folder = folder, .accuracy = accuracy};
    fp4_status status = put_report(&out, rows, error);
    status = fp4_outputs_finish(&out.outputs, status, error);
    fp4_pool_free(&out.pool);
    *outcome = out.outcome;
    return status;
}
