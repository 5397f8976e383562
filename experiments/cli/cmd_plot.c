#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/cli/command.h"
#include "experiments/cli/options.h"
#include "experiments/report/plot.h"

enum { X, Y, SERIES, TITLE, X_LABEL, Y_LABEL, OUTPUT, SIZE, WHERE, X_SCALE, Y_SCALE };

typedef struct request {
    fp4_rows rows;
    fp4_plot plot;
    const char **inputs; /* ends with NULL */
    int input_count;
} request;

static fp4_status take_scale(const char *value, fp4_axis_scale *scale, fp4_error *error) {
    *scale = strcmp(value, "log") == 0 ? FP4_SCALE_LOG : FP4_SCALE_LINEAR;
    if (*scale == FP4_SCALE_LINEAR && strcmp(value, "linear") != 0)
        return fp4_fail(error, FP4_INVALID, "a scale is linear or log, not '%s'", value);
    return FP4_OK;
}

static fp4_status take_size(const char *value, fp4_plot *plot, fp4_error *error) {
    char *end = NULL;
    plot->width = strtod(value, &end);
    plot->height = *end == 'x' ? strtod(end + 1, &end) : 0;
    if (*end || !(plot->width >= 2 && plot->width <= 20 && plot->height >= 2 && plot->height <= 20))
        return fp4_fail(error, FP4_INVALID, "'%s' is not WIDTHxHEIGHT, each from 2 to 20 inches",
                        value);
    return FP4_OK;
}

static fp4_status take(void *context, int option, const char *value, fp4_error *error) {
    request *asked = context;
    fp4_plot *plot = &asked->plot;
    const char **texts[] = {[X] = &plot->x,
                            [Y] = &plot->y,
                            [SERIES] = &plot->series,
                            [TITLE] = &plot->title,
                            [X_LABEL] = &plot->x_label,
                            [Y_LABEL] = &plot->y_label,
                            [OUTPUT] = &plot->file};
    switch (option) {
    case FP4_OPERAND:
        asked->inputs[asked->input_count++] = value;
        return fp4_merge_read(value, &asked->rows, error);
    case WHERE:
        if (plot->conditions == FP4_PLOT_MAX_CONDITIONS)
            return fp4_fail(error, FP4_INVALID, "more than %d conditions", FP4_PLOT_MAX_CONDITIONS);
        plot->where[plot->conditions++] = value;
        return FP4_OK;
    case SIZE:
        return take_size(value, plot, error);
    case X_SCALE:
        return take_scale(value, &plot->x_scale, error);
    case Y_SCALE:
        return take_scale(value, &plot->y_scale, error);
    default:
        *texts[option] = value;
        return FP4_OK;
    }
}

static fp4_status plot(int argc, char **argv, request *asked, fp4_error *error) {
    static const fp4_option options[] = {[X] = {"--x", FP4_OPTION_ONCE},
                                         [Y] = {"--y", FP4_OPTION_ONCE},
                                         [SERIES] = {"--series", FP4_OPTION_ONCE},
                                         [TITLE] = {"--title", FP4_OPTION_ONCE},
                                         [X_LABEL] = {"--x-label", FP4_OPTION_ONCE},
                                         [Y_LABEL] = {"--y-label", FP4_OPTION_ONCE},
                                         [SIZE] = {"--size", FP4_OPTION_ONCE},
                                         [OUTPUT] = {"-o", FP4_OPTION_ONCE},
                                         [WHERE] = {"--where", FP4_OPTION_REPEATED},
                                         [X_SCALE] = {"--x-scale", FP4_OPTION_ONCE},
                                         [Y_SCALE] = {"--y-scale", FP4_OPTION_ONCE}};
    FP4_TRY(fp4_options_parse(argc, argv, options, FP4_COUNT(options), take, asked, error));
    if (asked->input_count == 0 || !asked->plot.x || !asked->plot.file)
        return fp4_fail(error, FP4_INVALID, "plot needs a CSV file, --x COLUMN and -o FIGURE");
    if (asked->rows.count == 0)
        return fp4_fail(error, FP4_INVALID, "%s: no rows", asked->inputs[asked->input_count - 1]);
    FP4_TRY(fp4_merge_finish(&asked->rows, NULL, error));
    fp4_line left_out;
    FP4_TRY(fp4_plot_write(&asked->rows, &asked->plot, &left_out, error));
    if (*left_out.text)
        (void)fprintf(stderr, "fp4lab: warning: %s\n", left_out.text);
    printf("wrote %s, with its script (.gp) and data (.dat)\n", asked->plot.file);
    return FP4_OK;
}

static int run(int argc, char **argv, fp4_error *error) {
    request asked = {.plot.y = "median_us", .inputs = calloc((size_t)argc, sizeof(const char *))};
    asked.plot.inputs = asked.inputs;
    fp4_status status = asked.inputs ? plot(argc, argv, &asked, error)
                                     : fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    free(asked.inputs);
    fp4_rows_free(&asked.rows);
    return status == FP4_OK ? FP4_EXIT_OK : FP4_EXIT_BAD_INPUT;
}

const fp4_command fp4_cmd_plot = {
    "plot", "draw a figure for a paper from any sweep",
    "usage: fp4lab plot CSV... --x COLUMN [OPTIONS] -o FIGURE.pdf|svg|png\n\n"
    "Draws with gnuplot, and leaves the script and the data beside the figure. A COLUMN is one of\n"
    "the file's, a tunable parameter, or shape, target, step, tflops, gbps or floor_share.\n\n"
    "  --y COLUMN             default: median_us\n"
    "  --series COLUMN        a line for each of its values\n"
    "  --where COLUMN=V,...   only rows with one of these numbers or globs; may repeat\n"
    "  --x-scale, --y-scale   linear or log (default: log over a wide range)\n"
    "  --title TEXT           default: what all the rows share, such as the device\n"
    "  --x-label, --y-label   default: the column, with its unit\n"
    "  --size WIDTHxHEIGHT    in inches, such as 3.3x2.5 (default: 4.8 wide)\n\n"
    "example: fp4lab plot sweep.csv --x m --series variant --where data=contest -o sweep.pdf\n",
    run};
