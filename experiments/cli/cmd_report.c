#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "experiments/cli/command.h"
#include "experiments/cli/options.h"
#include "experiments/report/report.h"

enum { OUTPUT, LOCAL };

typedef struct request {
    fp4_rows rows;
    fp4_accuracy accuracy;
    fp4_study studies[FP4_STUDY_COUNT];
    const char *folder;
    const char **inputs; /* ends with NULL */
    int sources;
} request;

static fp4_status take(void *context, int option, const char *value, fp4_error *error) {
    request *asked = context;
    if (option == OUTPUT) {
        asked->folder = value;
        return FP4_OK;
    }
    asked->inputs[asked->sources++] = value;
    int64_t first = asked->rows.count;
    FP4_TRY(fp4_merge_read(value, &asked->rows, error));
    for (int64_t i = first; option == LOCAL && i < asked->rows.count; i++)
        fp4_row_mark_local(&asked->rows.items[i]);
    FP4_TRY(fp4_studies_read_in(value, asked->studies, error));
    return fp4_accuracy_read_in(value, &asked->accuracy, error);
}

static fp4_status report(int argc, char **argv, request *asked, fp4_error *error) {
    static const fp4_option options[] = {
        [OUTPUT] = {"-o", FP4_OPTION_ONCE}, [LOCAL] = {"--local", FP4_OPTION_REPEATED}};
    FP4_TRY(fp4_options_parse(argc, argv, options, FP4_COUNT(options), take, asked, error));
    if (!asked->folder || !*asked->folder)
        return fp4_fail(error, FP4_INVALID, "report needs -o DIR");
    if (asked->sources == 0 && take(asked, FP4_OPERAND, "results", error) != FP4_OK)
        return fp4_fail(error, FP4_INVALID, "%s (no CSV file was named)", error->text);
    if (asked->rows.count == 0)
        return fp4_fail(error, FP4_INVALID, "%s: no rows%s", asked->inputs[asked->sources - 1],
                        asked->sources > 1 ? ", nor in the other files" : "");
    int64_t replaced = 0;
    fp4_report_outcome outcome;
    FP4_TRY(fp4_merge_finish(&asked->rows, &replaced, error));
    fp4_merge_invariance(&asked->rows);
    fp4_progress progress = fp4_progress_start(stderr, "pictures");
    fp4_report_request wanted = {asked->folder, &asked->accuracy, asked->inputs, &progress,
                                 asked->studies};
    fp4_status status = fp4_report_write(&asked->rows, &wanted, &outcome, error);
    fp4_progress_clear(&progress);
    FP4_TRY(status);
    if (replaced)
        printf("%" PRId64 " rows were replaced by later ones for the same measurement\n", replaced);
    if (outcome.lacks_gnuplot)
        puts("gnuplot is not installed, so the report has no pictures");
    printf("wrote %s/report.html and report.md: %" PRId64 " rows, %d pictures\n", asked->folder,
           asked->rows.count, outcome.pictures);
    return FP4_OK;
}

static int run(int argc, char **argv, fp4_error *error) {
    request asked = {.inputs = calloc((size_t)argc + 1, sizeof(const char *))};
    fp4_status status = asked.inputs ? report(argc, argv, &asked, error)
                                     : fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    free(asked.inputs);
    fp4_rows_free(&asked.rows);
    return status == FP4_OK ? FP4_EXIT_OK : FP4_EXIT_BAD_INPUT;
}

const fp4_command fp4_cmd_report = {
    "report", "turn results into tables and pictures, as Markdown and one HTML page",
    "usage: fp4lab report [CSV...] [--local CSV] -o DIR\n\n"
    "Merges the files (default: results/; a folder stands for its *.csv) and writes report.md\n"
    "with its pictures, and report.html, which needs no other file. The pictures need gnuplot.\n\n"
    "  --local CSV   adds '(this machine)' to its devices, so that its rows replace no others\n\n"
    "example: fp4lab report results --local times.csv -o report\n",
    run};
