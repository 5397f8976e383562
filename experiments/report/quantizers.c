#include "experiments/report/quantizers.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/tensors/names.h"
#include "support/pool.h"

static void put_times(const fp4_quantizer_results *results, fp4_page *page) {
    static const char *const names[] = {"operation", "tensor scale", "layout",    "shape",  "µs",
                                        "noise",     "GB/s",         "copy GB/s", "of copy"};
    enum { TEXT_COLUMNS = 4 };
    for (int i = 0; i < FP4_COUNT(names); i++)
        fp4_page_column(page, i < TEXT_COLUMNS ? FP4_LEFT : FP4_RIGHT, "%s", names[i]);
    for (const fp4_quantizer_row *row = results->rows; row < results->rows + results->count;
         row++) {
        if (row->median_us <= 0)
            continue;
        double gb_per_s = 1e-3 * (double)row->bytes / row->median_us;
        const char *texts[TEXT_COLUMNS] = {row->operation, row->tensor_scale, row->layout,
                                           row->shape};
        for (int i = 0; i < TEXT_COLUMNS; i++)
            fp4_page_cell(page, "%s", texts[i]);
        fp4_page_cell(page, "%.1f", row->median_us);
        fp4_page_cell(page, "%.1f%%", 100 * row->noise);
        fp4_page_cell(page, "%.0f", gb_per_s);
        fp4_page_cell(page, "%.0f", row->copy_gb_per_s);
        fp4_page_cell(page, "%.0f%%", 100 * gb_per_s / row->copy_gb_per_s);
    }
    fp4_page_end_table(page);
}

void fp4_quantizers_table(const fp4_quantizer_results *results, fp4_page *page) {
    const fp4_quantizer_row *end = results->rows + results->count;
    uint64_t cases = 0, failures = 0;
    int is_timed = 0;
    for (const fp4_quantizer_row *row = results->rows; row < end; row++) {
        cases += row->cases;
        failures += row->failures;
        is_timed |= row->median_us > 0;
    }
    if (is_timed)
        put_times(results, page);
    for (const fp4_quantizer_row *row = results->rows; row < end; row++)
        if (row->failures)
            fp4_page_paragraph(page, "FAIL %s%s%s, %s: %" PRIu64 " of %" PRIu64 " cases, first %s",
                               row->operation, *row->tensor_scale ? ", " : "", row->tensor_scale,
                               row->layout, row->failures, row->cases, row->note);
    fp4_page_paragraph(
        page, "%s (%s%s%s, commit %s): %" PRIu64 " of %" PRIu64 " cases have the reference's bits.",
        results->machine.device, results->machine.driver, *results->machine.driver ? ", " : "",
        results->machine.compiler, results->machine.commit, cases - failures, cases);
}

static int is_results_file(const struct dirent *entry) {
    return entry->d_name[0] != '.' && fp4_ends_with(entry->d_name, ".csv");
}

static fp4_status put_file(const char *folder, const char *name, fp4_page *page, fp4_error *error) {
    fp4_pool pool = {0};
    const char *path = fp4_pool_format(&pool, error, "%s/%s", folder, name);
    fp4_quantizer_results *results = fp4_pool_alloc(&pool, 1, sizeof *results, error);
    fp4_status status = path && results ? fp4_quantizers_read(path, results, error) : FP4_NO_MEMORY;
    if (status == FP4_OK)
        fp4_quantizers_table(results, page);
    fp4_pool_free(&pool);
    return status;
}

fp4_status fp4_quantizers_tables(const char *folder, fp4_page *page, fp4_error *error) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_results_file, alphasort);
    if (count < 0 && errno != ENOENT)
        return fp4_fail(error, FP4_IO_ERROR, "%s: %s", folder, strerror(errno));
    if (count <= 0)
        fp4_page_paragraph(page, "No device has been measured.");
    fp4_status status = FP4_OK;
    for (int i = 0; i < count; i++) {
        status = status == FP4_OK ? put_file(folder, entries[i]->d_name, page, error) : status;
        free(entries[i]);
    }
    free(entries);
    return status;
}
