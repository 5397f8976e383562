#include "experiments/harness/sweep/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int compare_groups(const fp4_row *left, const fp4_row *right) {
    int order = strcmp(left->data, right->data);
    order = order ? order : strcmp(left->protocol, right->protocol);
    order = order ? order : strcmp(left->options, right->options);
    return order ? order : strcmp(left->variant, right->variant);
}

static int compare_shapes(const fp4_row *left, const fp4_row *right) {
    return memcmp(&left->shape, &right->shape, sizeof left->shape);
}

/* Puts each group together, and in it the fastest row of each shape before the others. */
static int compare_rows(const void *first, const void *second) {
    const fp4_row *left = ((const fp4_geomean *)first)->first;
    const fp4_row *right = ((const fp4_geomean *)second)->first;
    int order = compare_groups(left, right);
    order = order ? order : compare_shapes(left, right);
    return order ? order
                 : (left->median_us > right->median_us) - (left->median_us < right->median_us);
}

fp4_status fp4_summarise(const fp4_rows *rows, fp4_geomean **means, int64_t *count,
                         fp4_error *error) {
    fp4_geomean *items = calloc((size_t)rows->count + 1, sizeof *items);
    if (!items)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    int64_t timed = 0;
    for (int64_t i = 0; i < rows->count; i++)
        if (rows->items[i].median_us > 0)
            items[timed++].first = &rows->items[i];
    qsort(items, (size_t)timed, sizeof *items, compare_rows);

    *count = 0;
    for (int64_t next = 0; next < timed;) {
        fp4_geomean logs = {.first = items[next].first};
        for (; next < timed && compare_groups(items[next].first, logs.first) == 0; next++) {
            const fp4_row *row = items[next].first;
            if (logs.rows++ > 0 && compare_shapes(row, items[next - 1].first) == 0)
                continue;
            logs.shapes++;
            logs.median_us += log(row->median_us);
            logs.floor_us += log(row->floor_us);
        }
        items[(*count)++] = (fp4_geomean){logs.first, logs.shapes, logs.rows,
                                          exp(logs.median_us / (double)logs.shapes),
                                          exp(logs.floor_us / (double)logs.shapes)};
    }
    *means = items;
    return FP4_OK;
}
