#include "reference/tiles.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reference/blocks.h"
#include "support/parallel.h"
#include "support/sizes.h"

/* The largest tile's sums and unpacked rows come to 750 KB, and the smallest's to 40 KB. */
enum { LARGEST_SIDE = FP4_MAX_TILE_COLS, SMALLEST_SIDE = 32, ROW_STEP = 8 };

/* The odd cache line keeps rows out of each other's sets. */
static int64_t sums_stride(int64_t cols) {
    return cols + 8;
}

/* Tiles of at most `side` rows of A and `side` rows of the Bs together. */
static fp4_cpu_tiling cut(int64_t m, int64_t n, int sides, int workers, int64_t side) {
    int64_t panels = fp4_divide_up(n, FP4_LANES);
    int64_t down = fp4_max(fp4_divide_up(m, side), workers / panels);
    fp4_cpu_tiling tiling = {.rows = fp4_min(fp4_round_up(fp4_divide_up(m, down), ROW_STEP), m)};
    tiling.down = fp4_divide_up(m, tiling.rows);
    int64_t tiles = fp4_round_up(tiling.down * fp4_divide_up(n, side / sides), workers);
    tiling.cols = fp4_divide_up(panels, tiles / tiling.down) * FP4_LANES;
    tiling.count = tiling.down * fp4_divide_up(n, tiling.cols);
    int64_t per_row = (int64_t)sizeof(fp4_unpacked_row) +
                      sides * sums_stride(tiling.cols) * (int64_t)sizeof(double);
    int64_t ranges = (tiling.rows + sides * tiling.cols) * (int64_t)sizeof(fp4_row_range);
    tiling.scratch_bytes = fp4_round_up(tiling.rows * per_row + ranges, FP4_SCRATCH_ALIGNMENT);
    return tiling;
}

/* Every tile unpacks its own rows of A and B, so tiles are as large as the workers and the memory
 * allow. */
fp4_cpu_tiling fp4_cpu_tiling_plan(int64_t m, int64_t n, int64_t k, int gated, int workers) {
    int sides = gated ? 2 : 1;
    int64_t code_bytes = (m + sides * n) * (k / 2);
    for (int64_t side = LARGEST_SIDE;; side -= SMALLEST_SIDE) {
        fp4_cpu_tiling tiling = cut(fp4_max(m, 1), fp4_max(n, 1), sides, workers, side);
        if (tiling.scratch_bytes <= code_bytes / workers || side == SMALLEST_SIDE)
            return tiling;
    }
}

typedef struct byte_range {
    uint8_t least, most;
} byte_range;

static byte_range range_of(const uint8_t *bytes, int64_t count, uint8_t mask) {
    uint8_t least = UINT8_MAX, most = 0;
    int64_t whole = count & -16; /* a count that needs no scalar tail lets the loop vectorise */
    for (int64_t i = 0; i < whole; i++) {
        uint8_t byte = bytes[i] & mask;
        least = byte < least ? byte : least;
        most = byte > most ? byte : most;
    }
    for (int64_t i = whole; i < count; i++) {
        least = (uint8_t)fp4_min(least, bytes[i] & mask);
        most = (uint8_t)fp4_max(most, bytes[i] & mask);
    }
    return (byte_range){least, most};
}

/* Quantizers give a block of zeros the least scale there is, which says nothing about the row.
 * Gives the byte of NaN for a row of zeros. */
static uint8_t least_e8m0_in_use(const fp4_matrix *matrix, int64_t row) {
    const uint8_t *scales = fp4_row_scales(matrix, row);
    uint8_t least = UINT8_MAX;
    for (int64_t i = 0; i < fp4_row_blocks(matrix); i++) {
        if (scales[i] >= least)
            continue;
        uint64_t codes[2];
        memcpy(codes, fp4_row_codes(matrix, row) + 16 * i, sizeof codes);
        if ((codes[0] | codes[1]) & UINT64_C(0x7777777777777777))
            least = scales[i];
    }
    return least;
}

fp4_row_range fp4_row_range_of(const fp4_matrix *matrix, int64_t row) {
    int is_mx = matrix->format == FP4_MXFP4;
    const double *values = fp4_scale_table(matrix->format);
    byte_range bytes =
        range_of(fp4_row_scales(matrix, row), fp4_row_blocks(matrix), is_mx ? 0xFF : 0x7F);
    if (is_mx && bytes.least == 0)
        bytes.least = least_e8m0_in_use(matrix, row);
    double largest = 6 * values[bytes.most];
    if (isnan(largest) || bytes.least > bytes.most) /* its sums are all NaN, or all 0 */
        return (fp4_row_range){0, 0};
    /* The last place of the least scale. An E4M3 binade starts at 8 of its last places. */
    double step = is_mx ? values[bytes.least] : values[fp4_max(bytes.least & 0x78, 8)] / 8;
    return (fp4_row_range){largest, largest / (step / 2)};
}

static void *take(char **scratch, int64_t count, size_t size) {
    void *taken = *scratch;
    *scratch += (size_t)count * size;
    return taken;
}

fp4_summed_tile fp4_tile_sum(const fp4_simd *simd, const fp4_cpu_tiling *tiling,
                             const fp4_product *product, int64_t index, int of_magnitudes,
                             void *scratch) {
    fp4_summed_tile summed = {.tile = {.product = product,
                                       .row = index % tiling->down * tiling->rows,
                                       .col = index / tiling->down * tiling->cols,
                                       .of_magnitudes = of_magnitudes,
                                       .stride = sums_stride(tiling->cols)}};
    fp4_tile *tile = &summed.tile;
    tile->rows = fp4_min(tiling->rows, product->a.rows - tile->row);
    tile->cols = fp4_min(tiling->cols, product->b[0].rows - tile->col);
    int sides = product->gated ? 2 : 1;
    char *free_space = scratch;
    tile->unpacked = take(&free_space, tile->rows, sizeof *tile->unpacked);
    for (int side = 0; side < sides; side++)
        tile->sums[side] = take(&free_space, tile->rows * tile->stride, sizeof(double));
    simd->sum_tile(tile);

    summed.rows = take(&free_space, tile->rows, sizeof(fp4_row_range));
    for (int64_t r = 0; r < tile->rows; r++)
        summed.rows[r] = fp4_row_range_of(&product->a, tile->row + r);
    for (int side = 0; side < sides; side++) {
        fp4_row_range *cols = take(&free_space, tile->cols, sizeof *cols);
        for (int64_t c = 0; c < tile->cols; c++) {
            cols[c] = fp4_row_range_of(&product->b[side], tile->col + c);
            summed.widest_col[side] = fmax(summed.widest_col[side], cols[c].span);
        }
        summed.cols[side] = cols;
    }
    return summed;
}

/* No partial sum is above K times the two largest elements. If that is under 2^53 of the terms'
 * common step, nothing rounds. Otherwise each block's addition loses at most 2^-53 of it. */
void fp4_tile_errors(const fp4_summed_tile *summed, int side, int64_t r, double *errors) {
    const fp4_matrix *a = &summed->tile.product->a;
    const fp4_row_range *cols = summed->cols[side];
    double span = (double)a->cols * summed->rows[r].span;
    double loss = (double)a->cols * summed->rows[r].largest * (double)fp4_row_blocks(a) * 0x1p-52;
    memset(errors, 0, (size_t)fp4_round_up(summed->tile.cols, FP4_LANES) * sizeof *errors);
    if (span * summed->widest_col[side] < 0x1p53)
        return;
    for (int64_t c = 0; c < summed->tile.cols; c++)
        errors[c] = (span * cols[c].span >= 0x1p53) * loss * cols[c].largest;
}

typedef struct tile_loop {
    fp4_cpu_tiling tiling;
    char *scratch;
    int64_t bytes_per_worker;
    fp4_tile_visitor visit;
    void *context;
} tile_loop;

static void visit_tiles(void *context, int64_t first, int64_t end, int worker) {
    const tile_loop *loop = context;
    for (int64_t index = first; index < end; index++)
        loop->visit(loop->context, &loop->tiling, index,
                    loop->scratch + worker * loop->bytes_per_worker);
}

fp4_status fp4_for_each_tile(const fp4_product *product, int tiles_held, int threads,
                             fp4_tile_visitor visit, void *context, fp4_error *error) {
    int64_t m = product->a.rows, n = product->b[0].rows;
    if (m == 0 || n == 0)
        return FP4_OK;
    /* A thread is worth starting for a few million multiplies. */
    double shares = 1 + (double)m * (double)n * ((double)product->a.cols + 256) / 4e6;
    int workers = (int)fmin(fp4_thread_count(threads), shares);
    tile_loop loop = {fp4_cpu_tiling_plan(m, n, product->a.cols, product->gated, workers), NULL, 0,
                      visit, context};
    workers = (int)fp4_min(workers, loop.tiling.count);
    loop.bytes_per_worker = tiles_held * loop.tiling.scratch_bytes;
    loop.scratch = aligned_alloc(FP4_SCRATCH_ALIGNMENT, (size_t)(workers * loop.bytes_per_worker));
    if (!loop.scratch)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the tiles of %d threads", workers);
    fp4_parallel_for(loop.tiling.count, 1, workers, visit_tiles, &loop);
    free(loop.scratch);
    return FP4_OK;
}
