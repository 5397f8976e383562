#include "experiments/report/regions.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/report/accuracy.h"
#include "experiments/report/marker.h"
#include "experiments/report/plain_table.h"
#include "experiments/report/quantizers.h"
#include "experiments/report/study.h"
#include "support/output.h"
#include "support/protect.h"
#include "support/text.h"

#define OPENING "<!-- fp4lab:"
#define CLOSING "-->"

typedef struct refresh {
    const char *path;
    int only_check;
    fp4_selection all;
    fp4_pool pool;
    fp4_outputs outputs;
    fp4_buffer page; /* its new text */
    int is_changed, has_defined_floor;
    const char *next; /* line of the old text */
    int64_t line;     /* the number of the last line taken */
    fp4_refresh_outcome outcome;
} refresh;

/* gnuplot's releases draw differently, so a picture is current if it was drawn from the same
 * input. It ends with that input's FNV-1a hash. */
static fp4_label sign(const fp4_buffer *script) {
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (size_t i = 0; i < script->count; i++)
        hash = (hash ^ (unsigned char)script->bytes[i]) * UINT64_C(0x100000001B3);
    fp4_label signature;
    (void)snprintf(signature.text, sizeof signature.text, "<!-- input %016" PRIx64 " -->\n", hash);
    return signature;
}

static int is_signed(const char *file, const char *signature) {
    char *svg = NULL;
    int found = fp4_text_read(file, FP4_MAX_PAGE_BYTES, &svg, NULL) == FP4_OK &&
                strstr(svg, signature) != NULL;
    free(svg);
    return found;
}

static fp4_status draw(refresh *job, fp4_buffer *script, const char *file, fp4_error *error) {
    fp4_buffer svg = {0};
    FILE *to = NULL;
    FP4_TRY(fp4_protect_inputs(file, (const char *[]){job->path, NULL}, error));
    FP4_TRY(fp4_output_check(file, job->outputs.inputs, error));
    fp4_status status = fp4_gnuplot_run(script, &svg, error);
    if (status == FP4_OK)
        status = fp4_outputs_open(&job->outputs, file, &to, error);
    if (status == FP4_OK)
        (void)fprintf(to, "%s%s", svg.bytes, sign(script).text);
    fp4_buffer_free(&svg);
    job->outcome.lacks_gnuplot |= status == FP4_UNSUPPORTED;
    return status == FP4_UNSUPPORTED ? FP4_OK : status;
}

static fp4_status read_study(refresh *job, const fp4_marker *marker, fp4_study *study,
                             fp4_error *error) {
    const char *csv = fp4_beside_page(job->path, marker->csv, &job->pool, error);
    return csv ? fp4_study_read(csv, study, error) : FP4_NO_MEMORY;
}

/* Links to the picture, and gives the script that draws it. */
static fp4_status link_figure(refresh *job, const fp4_marker *marker, fp4_page *page,
                              fp4_buffer *script, fp4_error *error) {
    if (marker->is_study) {
        fp4_study study;
        FP4_TRY(read_study(job, marker, &study, error));
        fp4_page_picture(page, study.heading, marker->file, NULL, 0);
        return fp4_study_script(&study, script, error);
    }
    if (marker->csv) {
        fp4_accuracy accuracy;
        const char *csv = fp4_beside_page(job->path, marker->csv, &job->pool, error);
        FP4_TRY(csv ? fp4_accuracy_read(csv, &accuracy, error) : FP4_NO_MEMORY);
        fp4_page_picture(page, FP4_ACCURACY_DESCRIPTION, marker->file, NULL, 0);
        return fp4_accuracy_script(&accuracy, script, error);
    }
    fp4_grid grid;
    FP4_TRY(fp4_marker_grid(marker, FP4_BY_VARIANT, &job->pool, &grid, error));
    fp4_page_picture(page, fp4_figure_description(marker->figure, &grid).text, marker->file, NULL,
                     0);
    return fp4_figure_script(marker->figure, &grid, script, error);
}

static fp4_status put_figure(refresh *job, const fp4_marker *marker, fp4_page *page, int *is_stale,
                             fp4_error *error) {
    const char *file = fp4_beside_page(job->path, marker->file, &job->pool, error);
    if (!file)
        return FP4_NO_MEMORY;
    fp4_buffer script = {0};
    fp4_status status = link_figure(job, marker, page, &script, error);
    *is_stale = status == FP4_OK && !is_signed(file, sign(&script).text);
    if (*is_stale && !job->only_check)
        status = draw(job, &script, file, error);
    fp4_buffer_free(&script);
    return status;
}

static fp4_status put_table(refresh *job, const fp4_marker *marker, fp4_page *page,
                            fp4_error *error) {
    if (marker->is_study) {
        fp4_study study;
        FP4_TRY(read_study(job, marker, &study, error));
        fp4_study_table(&study, page);
        return FP4_OK;
    }
    if (!marker->csv)
        return fp4_marker_table(marker, page, &job->pool, error);
    const char *path = fp4_beside_page(job->path, marker->csv, &job->pool, error);
    if (!path)
        return FP4_NO_MEMORY;
    return strcmp(marker->table, "file") == 0 ? fp4_plain_table(path, page, error)
                                              : fp4_quantizers_tables(path, page, error);
}

/* Moves past a line. If it is a marker, `*words` is a copy of what it says, and otherwise NULL. */
static fp4_status take_line(refresh *job, char **words, fp4_error *error) {
    const char *line = job->next;
    size_t length = strcspn(line, "\n");
    job->next += length + (line[length] != '\0');
    job->line++;
    *words = NULL;
    if (strncmp(line, OPENING, strlen(OPENING)) != 0)
        return FP4_OK;
    const char *start = line + strlen(OPENING), *end = strstr(start, CLOSING);
    if (!end || end > line + length)
        return fp4_fail(error, FP4_INVALID, "a marker must end with " CLOSING " on its line");
    char *copy = fp4_pool_format(&job->pool, error, "%.*s", (int)(end - start), start);
    if (!copy)
        return FP4_NO_MEMORY;
    *words = fp4_text_trim(copy);
    return FP4_OK;
}

/* Gives where the line of the end marker starts, and moves past it. */
static fp4_status find_end(refresh *job, const char **end, fp4_error *error) {
    int64_t opened = job->line;
    char *words = NULL;
    while (*job->next && !words) {
        *end = job->next;
        FP4_TRY(take_line(job, &words, error));
    }
    if (words && strcmp(words, "end") == 0)
        return FP4_OK;
    job->line = opened;
    return fp4_fail(error, FP4_INVALID, "the region has no " OPENING " end " CLOSING);
}

static fp4_status put_region(refresh *job, char *words, fp4_error *error) {
    if (strcmp(words, "end") == 0)
        return fp4_fail(error, FP4_INVALID, "the end of a region that was never opened");
    fp4_marker marker;
    FP4_TRY(fp4_marker_parse(words, job->path, &job->all, &job->pool, &marker, error));
    FP4_TRY(fp4_buffer_flush(&job->page, error));
    size_t start = job->page.count;
    fp4_page page = {.markdown = job->page.stream, .has_defined_floor = job->has_defined_floor};
    int is_picture_stale = 0;
    (void)fputc('\n', page.markdown);
    FP4_TRY(marker.table ? put_table(job, &marker, &page, error)
                         : put_figure(job, &marker, &page, &is_picture_stale, error));
    FP4_TRY(fp4_buffer_flush(&job->page, error));
    job->has_defined_floor = page.has_defined_floor;

    int64_t opened = job->line;
    const char *old = job->next, *end = old;
    FP4_TRY(find_end(job, &end, error));
    size_t length = (size_t)(end - old);
    int is_changed =
        length != job->page.count - start || memcmp(old, job->page.bytes + start, length) != 0;
    job->is_changed |= is_changed;
    job->outcome.regions++;
    if ((is_changed || is_picture_stale) && job->outcome.stale++ == 0)
        job->outcome.stale_line = opened;
    (void)fwrite(end, 1, (size_t)(job->next - end), job->page.stream);
    return FP4_OK;
}

static fp4_status put_lines(refresh *job, fp4_error *error) {
    int in_code = 0; /* where a marker is only an example */
    while (*job->next) {
        const char *line = job->next;
        in_code ^= strncmp(line, "```", 3) == 0 || strncmp(line, "~~~", 3) == 0;
        char *words = NULL;
        fp4_status status = take_line(job, &words, error);
        (void)fwrite(line, 1, (size_t)(job->next - line), job->page.stream);
        if (in_code)
            continue;
        FP4_TRY(status);
        if (words)
            FP4_TRY(put_region(job, words, error));
    }
    return fp4_buffer_flush(&job->page, error);
}

static fp4_status refresh_page(refresh *job, const fp4_rows *rows, fp4_error *error) {
    FP4_TRY(fp4_select_all(rows, &job->pool, &job->all, error));
    FP4_TRY(fp4_buffer_open(&job->page, error));
    fp4_error cause;
    fp4_status status = put_lines(job, &cause);
    if (status != FP4_OK)
        return fp4_fail(error, status, "%s: line %" PRId64 ": %s", job->path, job->line,
                        cause.text);
    if (job->only_check || !job->is_changed)
        return FP4_OK;
    FILE *to = NULL;
    FP4_TRY(fp4_outputs_open(&job->outputs, job->path, &to, error));
    (void)fwrite(job->page.bytes, 1, job->page.count, to);
    return FP4_OK;
}

fp4_status fp4_regions_refresh(const char *path, const fp4_rows *rows, const char *const *inputs,
                               int only_check, fp4_refresh_outcome *outcome, fp4_error *error) {
    char *text = NULL;
    FP4_TRY(fp4_text_read(path, FP4_MAX_PAGE_BYTES, &text, error));
    refresh job = {.path = path, .only_check = only_check, .outputs.inputs = inputs, .next = text};
    fp4_status status = refresh_page(&job, rows, error);
    status = fp4_outputs_finish(&job.outputs, status, error);
    *outcome = job.outcome;
    fp4_buffer_free(&job.page);
    fp4_pool_free(&job.pool);
    free(text);
    return status;
}
