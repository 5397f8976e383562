#include "experiments/report/error_map.h"

#include <inttypes.h>
#include <math.h>

#include "experiments/report/gnuplot.h"
#include "reference/blocks.h"
#include "support/mapping.h"
#include "support/sizes.h"

extern const char fp4_script_error_map[]; /* plots/error_map.gp */

enum { MOST_ROWS = 64, MOST_COLS = 128 };

/* A cell shows the worst of its elements. The script knows these numbers. */
typedef enum severity { EQUAL, WITHIN_BOUND, WRONG, NOT_FINITE } severity;

typedef struct cell {
    severity worst;
    double error; /* the largest of a wrong element */
} cell;

struct fp4_error_map {
    int is_product;
    int64_t rows, cols;
    int64_t height, width; /* of a cell: powers of two, as tiles are */
    int64_t wrong;
    int64_t finite; /* expected values, and the sum of their squares */
    double squares;
    cell cells[MOST_ROWS][MOST_COLS];
};

static fp4_error_map *blank_map(fp4_pool *pool, int64_t rows, int64_t cols, fp4_error *error) {
    fp4_error_map *map = fp4_pool_alloc(pool, 1, sizeof *map, error);
    if (!map)
        return NULL;
    *map = (fp4_error_map){.rows = rows, .cols = cols, .height = 1, .width = 1};
    while (map->height * MOST_ROWS < rows)
        map->height *= 2;
    while (map->width * MOST_COLS < cols)
        map->width *= 2;
    return map;
}

static void mark(fp4_error_map *map, int64_t index, double expected, double got, int is_allowed) {
    if (isfinite(expected)) {
        map->finite++;
        map->squares += expected * expected;
    }
    if (got == expected || (isnan(got) && isnan(expected)))
        return;
    cell *at = &map->cells[index / map->cols / map->height][index % map->cols / map->width];
    severity found = isfinite(got - expected) ? WRONG : NOT_FINITE;
    found = is_allowed ? WITHIN_BOUND : found;
    at->worst = found > at->worst ? found : at->worst;
    at->error = found == WRONG ? fmax(at->error, fabs(got - expected)) : at->error;
    map->wrong += !is_allowed;
}

static fp4_status mark_outputs(fp4_error_map *map, fp4_expected *expected, fp4_dense_shape shape,
                               const void *got, fp4_error *error) {
    const fp4_interval *allowed = NULL;
    FP4_TRY(fp4_expected_envelope(expected, &allowed, error));
    for (int64_t i = 0; i < shape.m * shape.n; i++) {
        float value = fp4_load(shape.out_type, got, i);
        mark(map, i, fp4_load(shape.out_type, fp4_expected_values(expected), i), value,
             fp4_interval_holds(allowed[i], value));
    }
    return FP4_OK;
}

fp4_status fp4_map_product(fp4_pool *pool, fp4_dense product, const void *got, fp4_error_map **map,
                           fp4_error *error) {
    fp4_dense_shape shape = fp4_dense_shape_of(product);
    fp4_expected *expected = NULL;
    *map = blank_map(pool, shape.m, shape.n, error);
    if (!*map)
        return FP4_NO_MEMORY;
    (*map)->is_product = 1;
    FP4_TRY(fp4_dense_expected_create(product, 0, &expected, error));
    fp4_status status = mark_outputs(*map, expected, shape, got, error);
    fp4_expected_destroy(expected);
    return status;
}

static fp4_status dequantize_row(const fp4_matrix *matrix, int64_t row, float *values,
                                 fp4_error *error) {
    fp4_matrix line = *matrix;
    line.rows = 1;
    line.data = fp4_row_codes(matrix, row);
    line.scales = fp4_row_scales(matrix, row);
    return fp4_dequantize(&line, FP4_F32, values, 1, error);
}

fp4_status fp4_map_tensor(fp4_pool *pool, const fp4_matrix *expected, const fp4_matrix *got,
                          fp4_error_map **map, fp4_error *error) {
    int64_t cols = expected->cols;
    float *values = fp4_pool_alloc(pool, 2 * cols, sizeof *values, error);
    *map = blank_map(pool, expected->rows, cols, error);
    if (!values || !*map)
        return FP4_NO_MEMORY;
    for (int64_t row = 0; row < expected->rows; row++) {
        FP4_TRY(dequantize_row(expected, row, values, error));
        FP4_TRY(dequantize_row(got, row, values + cols, error));
        for (int64_t col = 0; col < cols; col++)
            mark(*map, row * cols + col, values[col], values[cols + col], 0);
    }
    return FP4_OK;
}

/* The first line is there so that a map without errors has a table too. */
static void put_cells(const fp4_error_map *map, FILE *to) {
    double rms = map->squares > 0 ? sqrt(map->squares / (double)map->finite) : 1;
    (void)fputs("$data << END\n0\t0\t0\t0\n", to);
    for (int row = 0; row < MOST_ROWS; row++) {
        for (int col = 0; col < MOST_COLS; col++) {
            const cell *at = &map->cells[row][col];
            if (at->worst != EQUAL)
                (void)fprintf(to, "%d\t%d\t%d\t%.2f\n", row, col, (int)at->worst,
                              at->worst == WRONG ? log10(at->error / rms) : 0);
        }
    }
    (void)fputs("END\n", to);
}

static void put_script(const fp4_error_map *map, const fp4_diagnosis *diagnosis, const char *kind,
                       FILE *to) {
    char text[FP4_SENTENCE_BYTES];
    put_cells(map, to);
    fp4_gnuplot_text(to, "kind", kind);
    (void)snprintf(text, sizeof text, "cause: %s", fp4_cause_name(diagnosis->cause));
    fp4_gnuplot_text(to, "heading", text);
    (void)snprintf(text, sizeof text,
                   "%" PRId64 " of %" PRId64 " %s. A cell shows the worst of %" PRId64 "×%" PRId64
                   ".",
                   map->wrong, map->rows * map->cols,
                   map->is_product ? "outputs are outside the bound for f32 sums"
                                   : "dequantized values differ from the recipe's",
                   map->height, map->width);
    fp4_gnuplot_text(to, "conditions", text);
    (void)fprintf(to,
                  "is_product = %d; rows = %" PRId64 "; cols = %" PRId64 "; cell_rows = %" PRId64
                  "; cell_cols = %" PRId64 "\n%s%s",
                  map->is_product, map->rows, map->cols, map->height, map->width, fp4_script_common,
                  fp4_script_error_map);
}

fp4_status fp4_error_map_draw(const fp4_error_map *map, const fp4_diagnosis *diagnosis,
                              const char *file, fp4_outputs *outputs, fp4_error *error) {
    const char *kind = NULL;
    FILE *to = NULL;
    fp4_buffer script, picture = {0};
    FP4_TRY(fp4_figure_kind(file, &kind, error));
    FP4_TRY(fp4_outputs_open(outputs, file, &to, error));
    FP4_TRY(fp4_buffer_open(&script, error));
    put_script(map, diagnosis, kind, script.stream);
    fp4_status status = fp4_gnuplot_run(&script, &picture, error);
    if (status == FP4_OK)
        (void)fwrite(picture.bytes, 1, picture.count, to);
    fp4_buffer_free(&script);
    fp4_buffer_free(&picture);
    return fp4_about(file, status, error);
}
