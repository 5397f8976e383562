#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "experiments/cli/command.h"
#include "experiments/cli/options.h"
#include "experiments/report/regions.h"

enum { CHECK, RESULTS };

typedef struct request {
    fp4_rows rows;
    const char **pages, **inputs; /* the latter ends with NULL */
    int page_count, input_count;
    int only_check, found_stale;
} request;

static fp4_status take(void *context, int option, const char *value, fp4_error *error) {
    request *asked = context;
    asked->only_check |= option == CHECK;
    if (option == FP4_OPERAND)
        asked->pages[asked->page_count++] = value;
    if (option != RESULTS)
        return FP4_OK;
    asked->inputs[asked->input_count++] = value;
    return fp4_merge_read(value, &asked->rows, error);
}

static fp4_status refresh(int argc, char **argv, request *asked, fp4_error *error) {
    static const fp4_option options[] = {
        [CHECK] = {"--check", FP4_OPTION_FLAG}, [RESULTS] = {"--results", FP4_OPTION_REPEATED}};
    FP4_TRY(fp4_options_parse(argc, argv, options, FP4_COUNT(options), take, asked, error));
    if (asked->page_count == 0)
        return fp4_fail(error, FP4_INVALID, "docs needs at least one Markdown file");
    if (asked->input_count == 0 && access("results", F_OK) == 0)
        FP4_TRY(take(asked, RESULTS, "results", error));
    FP4_TRY(fp4_merge_finish(&asked->rows, NULL, error));
    fp4_merge_invariance(&asked->rows);
    int regions = 0, stale = 0;
    for (int i = 0; i < asked->page_count; i++) {
        const char *page = asked->pages[i];
        fp4_refresh_outcome outcome;
        FP4_TRY(fp4_regions_refresh(page, &asked->rows, asked->inputs, asked->only_check, &outcome,
                                    error));
        if (outcome.stale && asked->only_check)
            printf("%s: line %" PRId64 ": not what the results give; 'make docs' refreshes it\n",
                   page, outcome.stale_line);
        if (outcome.lacks_gnuplot)
            printf("%s: gnuplot is not installed, so its pictures are not redrawn\n", page);
        regions += outcome.regions;
        stale += outcome.stale;
    }
    printf("%d generated regions, %d %s\n", regions, stale,
           asked->only_check ? "stale" : "changed");
    asked->found_stale = asked->only_check && stale;
    return FP4_OK;
}

static int run(int argc, char **argv, fp4_error *error) {
    request asked = {.pages = calloc((size_t)argc, sizeof(const char *)),
                     .inputs = calloc((size_t)argc + 1, sizeof(const char *))};
    fp4_status status = asked.pages && asked.inputs
                            ? refresh(argc, argv, &asked, error)
                            : fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    fp4_rows_free(&asked.rows);
    free(asked.pages);
    free(asked.inputs);
    if (status != FP4_OK)
        return FP4_EXIT_BAD_INPUT;
    return asked.found_stale ? FP4_EXIT_MISMATCH : FP4_EXIT_OK;
}

const fp4_command fp4_cmd_docs = {
    "docs", "refresh the generated tables and pictures in Markdown pages",
    "usage: fp4lab docs [--results CSV] [--check] PAGE.md...\n\n"
    "Rewrites what stands between two lines such as these:\n\n"
    "  <!-- fp4lab: table=headline problem=mxfp4-mm target=hopper -->\n"
    "  <!-- fp4lab: end -->\n\n"
    "  --results CSV   a file or folder to read, instead of results/; may repeat\n"
    "  --check         change nothing, and exit with 1 if something is stale\n\n"
    "example: fp4lab docs README.md docs/*.md\n",
    run};
