#include "experiments/report/plot.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "experiments/report/fields.h"
#include "experiments/report/gnuplot.h"
#include "experiments/report/points.h"
#include "experiments/report/standing.h"
#include "support/output.h"

enum { MAX_OWN_TICS = 12, LABEL_CHARACTERS = 40 };
#define USUAL_INCHES 4.8
#define WIDE_RANGE 12 /* from this ratio of its ends, an axis is logarithmic */

typedef struct drawing {
    const fp4_plot *plot;
    const char *kind; /* pdf, svg or png */
    const char *data_file, *script_file;
    fp4_pool pool;
    fp4_points points;
    fp4_outputs outputs;
    fp4_buffer input, picture;
    int lacks_gnuplot;
} drawing;

static int all_share(const fp4_points *points, const char *column) {
    fp4_field first, field;
    fp4_field_get(points->items[0].row, column, &first);
    for (int64_t i = 1; i < points->count; i++)
        if (!fp4_field_get(points->items[i].row, column, &field) ||
            strcasecmp(field.text, first.text) != 0)
            return 0;
    return 1;
}

/* The heading names the problem, so a variant goes by the last part of its name. */
static const char *shown_column(const fp4_points *points, const char *column) {
    return strcasecmp(column, "variant") == 0 && all_share(points, "problem") &&
                   all_share(points, "target")
               ? "step"
               : column;
}

static void put_data(const drawing *job, FILE *to) {
    const fp4_points *points = &job->points;
    const char *x_column = shown_column(points, job->plot->x);
    for (int64_t i = 0; i < points->count; i++) {
        const fp4_point *point = &points->items[i];
        fp4_field field;
        if (i == 0 || point->series != point[-1].series) {
            fp4_field_get(point->row, job->plot->series ? job->plot->series : "variant", &field);
            (void)fputs(i ? "\n\n#" : "# x, y, least y, greatest y, the text of x\n#", to);
            fp4_gnuplot_cell(to, field.text, FP4_CELL_BYTES);
            (void)fputc('\n', to);
        }
        fp4_field_get(point->row, x_column, &field);
        (void)fprintf(to, "%.15g\t%.6g\t%.6g\t%.6g", point->x, point->y, point->least,
                      point->greatest);
        fp4_gnuplot_cell(to, field.text, LABEL_CHARACTERS);
        (void)fputc('\n', to);
    }
}

static int is_rough(const fp4_points *points, int series) {
    for (int64_t i = 0; i < points->count; i++)
        if (points->items[i].series == series && fp4_row_is_rough(points->items[i].row))
            return 1;
    return 0;
}

/* Under the figure, broken at spaces into lines that fit it. */
static void put_note(const drawing *job, double inches, FILE *to) {
    fp4_line note = job->points.left_out;
    double error = NAN;
    int any_rough = 0, any_varies = 0, lines = 0;
    for (int64_t i = 0; i < job->points.count; i++) {
        const fp4_row *row = job->points.items[i].row;
        if (fp4_row_is_rough(row)) {
            any_rough = 1;
            any_varies |= fp4_row_varies(row);
            error = fmax(error, row->error);
        }
    }
    if (any_rough)
        fp4_list_add(&note, ". ",
                     fp4_linef(FP4_ROUGH_MARK " Less accurate: %s%s", fp4_error_phrase(error).text,
                               any_varies ? ", not repeatable" : "")
                         .text);
    char *line = note.text;
    for (size_t room = (size_t)(17 * inches); *line; lines++) {
        char *space = strlen(line) > room ? memrchr(line, ' ', room) : NULL;
        if (space)
            *space = '\n';
        line = space ? space + 1 : line + strlen(line);
    }
    fp4_gnuplot_text(to, "note", note.text);
    fp4_gnuplot_number(to, "note_lines", lines);
}

static void put_series_names(const drawing *job, FILE *to) {
    const fp4_points *points = &job->points;
    const char *column = job->plot->series ? shown_column(points, job->plot->series) : NULL;
    (void)fprintf(to, "series = %d\narray names[series]\n", points->series);
    for (int64_t i = 0; i < points->count; i++) {
        const fp4_point *point = &points->items[i];
        if (i > 0 && point->series == point[-1].series)
            continue;
        char variable[32], name[2 * FP4_CELL_BYTES] = "";
        fp4_field field;
        if (column && fp4_field_get(point->row, column, &field)) {
            int is_number = !isnan(field.number);
            (void)snprintf(name, sizeof name, "%.100s%s%s%s",
                           is_number ? fp4_field_label(column) : "", is_number ? " = " : "",
                           *field.text ? field.text : "(none)",
                           is_rough(points, point->series) ? FP4_ROUGH_MARK : "");
        }
        (void)snprintf(variable, sizeof variable, "names[%d]", point->series + 1);
        fp4_gnuplot_text(to, variable, name);
    }
}

/* What all the points have in common. */
static void put_heading(const drawing *job, FILE *to) {
    /* A column, and the text before and after its value. N and K stand in for a shape that varies.
     */
    static const char *const parts[][3] = {
        {"problem", ", ", ""},   {"step", ", ", ""},
        {"shape", ", ", ""},     {"n", ", N = ", ""},
        {"k", ", K = ", ""},     {"device", "\n", ""},
        {"data", ", ", " data"}, {"protocol", ", ", " protocol"}};
    int has_shape = all_share(&job->points, "shape");
    char heading[FP4_COUNT(parts) * 128] = "";
    for (int i = 0; i < FP4_COUNT(parts); i++) {
        fp4_field field;
        fp4_field_get(job->points.items[0].row, parts[i][0], &field);
        size_t used = strlen(heading);
        const char *before = parts[i][1] + (used ? 0 : strspn(parts[i][1], ", \n"));
        int is_said = has_shape && strchr(before, '=');
        if (*field.text && !is_said && all_share(&job->points, parts[i][0]))
            (void)snprintf(heading + used, sizeof heading - used, "%s%.100s%s", before, field.text,
                           parts[i][2]);
    }
    fp4_gnuplot_text(to, "heading", job->plot->title ? job->plot->title : heading);
}

static fp4_status put_axis(char axis, fp4_axis_scale scale, double low, double high, FILE *to,
                           fp4_error *error) {
    if (scale == FP4_SCALE_LOG && low <= 0)
        return fp4_fail(error, FP4_INVALID,
                        "the %c axis cannot be logarithmic: it has a value "
                        "that is not above 0",
                        axis);
    int is_log =
        scale == FP4_SCALE_AUTO ? low > 0 && high / low >= WIDE_RANGE : scale == FP4_SCALE_LOG;
    if (is_log) {
        double margin = fmax(pow(high / low, 0.05), 1.05);
        low /= margin;
        high *= margin;
    } else {
        low = axis == 'y' ? fmin(low, 0) : low; /* so that heights compare */
        double margin = high > low ? 0.06 * (high - low) : fmax(1, fabs(high) / 10);
        low -= axis == 'y' && low == 0 ? 0 : margin;
        high += margin;
    }
    (void)fprintf(to, "%c_log = %d\n%c_low = %.9g\n%c_high = %.9g\n", axis, is_log, axis, low, axis,
                  high);
    return FP4_OK;
}

/* A few x values, evenly spread on either scale, make better tics than round numbers do. */
static int has_own_tics(const fp4_points *points) {
    double values[MAX_OWN_TICS + 1];
    int count = 0;
    for (int64_t i = 0; i < points->count && count <= MAX_OWN_TICS; i++) {
        int known = 0;
        for (int j = 0; j < count; j++) {
            double x = points->items[i].x;
            if (values[j] != x && fabs(values[j] - x) < 0.2 * fmax(fabs(x), fabs(values[j])))
                return 0;
            known |= values[j] == x;
        }
        if (!known)
            values[count++] = points->items[i].x;
    }
    return count <= MAX_OWN_TICS;
}

static fp4_status put_script(const drawing *job, FILE *to, fp4_error *error) {
    const fp4_points *points = &job->points;
    double x_low = NAN, x_high = NAN, y_low = NAN, y_high = NAN;
    for (int64_t i = 0; i < points->count; i++) {
        x_low = fmin(x_low, points->items[i].x);
        x_high = fmax(x_high, points->items[i].x);
        y_low = fmin(y_low, points->items[i].least);
        y_high = fmax(y_high, points->items[i].greatest);
    }
    fp4_gnuplot_text(to, "kind", job->kind);
    put_heading(job, to);
    fp4_gnuplot_text(to, "x_label",
                     job->plot->x_label ? job->plot->x_label : fp4_field_label(job->plot->x));
    fp4_gnuplot_text(to, "y_label",
                     job->plot->y_label ? job->plot->y_label : fp4_field_label(job->plot->y));
    double width = job->plot->width > 0 ? job->plot->width : USUAL_INCHES;
    fp4_gnuplot_number(to, "width", width);
    fp4_gnuplot_number(to, "height", job->plot->height);
    put_note(job, width, to);
    FP4_TRY(points->is_named ? put_axis('x', FP4_SCALE_LINEAR, -0.3, x_high + 0.3, to, error)
                             : put_axis('x', job->plot->x_scale, x_low, x_high, to, error));
    FP4_TRY(put_axis('y', job->plot->y_scale, y_low, y_high, to, error));
    fp4_gnuplot_number(to, "points", (double)points->count);
    fp4_gnuplot_number(to, "is_named", points->is_named);
    fp4_gnuplot_number(to, "has_own_tics", points->is_named || has_own_tics(points));
    put_series_names(job, to);
    (void)fprintf(to, "\n%s", fp4_script_sweep);
    return FP4_OK;
}

/* A name that starts with ./ is a file to gnuplot, whatever follows. */
static fp4_status put_companions(drawing *job, fp4_error *error) {
    const char *data = fp4_pool_format(&job->pool, error, "./%s", basename(job->data_file));
    const char *figure = fp4_pool_format(&job->pool, error, "./%s", basename(job->plot->file));
    if (!data || !figure)
        return FP4_NO_MEMORY;
    FILE *to = NULL;
    FP4_TRY(fp4_outputs_open(&job->outputs, job->data_file, &to, error));
    put_data(job, to);
    FP4_TRY(fp4_outputs_open(&job->outputs, job->script_file, &to, error));
    (void)fputs("# gnuplot draws the figure again from this script, run in this folder.\n", to);
    fp4_gnuplot_text(to, "data", data);
    fp4_gnuplot_text(to, "figure", figure);
    return put_script(job, to, error);
}

static fp4_status put_picture(drawing *job, fp4_error *error) {
    FP4_TRY(fp4_buffer_open(&job->input, error));
    (void)fputs("$data << END\n", job->input.stream);
    put_data(job, job->input.stream);
    (void)fputs("END\ndata = '$data'\n", job->input.stream);
    FP4_TRY(put_script(job, job->input.stream, error));
    fp4_status status = fp4_gnuplot_run(&job->input, &job->picture, error);
    job->lacks_gnuplot = status == FP4_UNSUPPORTED;
    if (status != FP4_OK)
        return job->lacks_gnuplot ? FP4_OK : status;
    FILE *to = NULL;
    FP4_TRY(fp4_outputs_open(&job->outputs, job->plot->file, &to, error));
    (void)fwrite(job->picture.bytes, 1, job->picture.count, to);
    return FP4_OK;
}

static fp4_status draw(drawing *job, const fp4_rows *rows, fp4_error *error) {
    FP4_TRY(fp4_figure_kind(job->plot->file, &job->kind, error));
    const char *file = job->plot->file;
    int stem = (int)(strrchr(file, '.') - file);
    job->data_file = fp4_pool_format(&job->pool, error, "%.*s.dat", stem, file);
    job->script_file = fp4_pool_format(&job->pool, error, "%.*s.gp", stem, file);
    const char *outputs[] = {file, job->data_file, job->script_file};
    for (int i = 0; i < FP4_COUNT(outputs); i++)
        FP4_TRY(outputs[i] ? fp4_output_check(outputs[i], job->plot->inputs, error)
                           : FP4_NO_MEMORY);
    FP4_TRY(fp4_points_find(rows, job->plot, &job->pool, &job->points, error));
    FP4_TRY(put_picture(job, error));
    return put_companions(job, error);
}

fp4_status fp4_plot_write(const fp4_rows *rows, const fp4_plot *plot, fp4_line *left_out,
                          fp4_error *error) {
    drawing job = {.plot = plot};
    fp4_status status = draw(&job, rows, error);
    status = fp4_outputs_finish(&job.outputs, status, error);
    *left_out = job.points.left_out;
    fp4_buffer_free(&job.input);
    fp4_buffer_free(&job.picture);
    fp4_pool_free(&job.pool);
    if (status == FP4_OK && job.lacks_gnuplot)
        return fp4_fail(error, FP4_UNSUPPORTED,
                        "%s: gnuplot is not installed, so only its script and data were written",
                        plot->file);
    return status;
}
