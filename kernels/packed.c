#include "kernels/packed.h"

#include <inttypes.h>

#include "kernels/packed_bits.h"
#include "support/parallel.h"
#include "support/sizes.h"

/* One direction of the conversion writes the plain side, and the other the packed side. */
typedef struct conversion {
    fp4_row_order order;
    int block;
    int64_t cols;
    uint8_t *data, *scales;   /* of the slice */
    uint8_t *strips, *shifts; /* from the slice's first row on; `shifts` is NULL for NVFP4 */
} conversion;

int64_t fp4_packed_bytes(fp4_format format, int64_t rows, int64_t cols) {
    return rows / FP4_STRIP_ROWS * fp4_strip_bytes(fp4_block_size(format), cols) +
           (format == FP4_MXFP4 ? rows : 0);
}

static uint8_t *plain_codes(const conversion *job, int64_t row) {
    return job->data + fp4_plain_row(job->order, row) * (job->cols / 2);
}

static uint8_t *plain_scales(const conversion *job, int64_t row) {
    return job->scales + fp4_plain_row(job->order, row) * (job->cols / job->block);
}

/* The block of a strip that holds column `col`. */
static uint8_t *packed_block(const conversion *job, int64_t strip, int64_t col) {
    return job->strips + strip * fp4_strip_bytes(job->block, job->cols) +
           fp4_strip_bytes(job->block, col);
}

static uint8_t *packed_scale(const conversion *job, int64_t row, int64_t block) {
    return packed_block(job, row / FP4_STRIP_ROWS, (block + 1) * job->block) - FP4_STRIP_ROWS +
           row % FP4_STRIP_ROWS;
}

static uint8_t *packed_fragment(const conversion *job, int64_t strip, int64_t col) {
    return packed_block(job, strip, col) + col % job->block / 16 * FP4_FRAGMENT_BYTES;
}

static void find_rows(const conversion *job, int64_t strip, uint8_t **rows) {
    for (int i = 0; i < FP4_STRIP_ROWS; i++)
        rows[i] = plain_codes(job, strip * FP4_STRIP_ROWS + i);
}

static void pack_codes(const conversion *job, int64_t strip) {
    uint8_t *rows[FP4_STRIP_ROWS];
    find_rows(job, strip, rows);
    for (int64_t col = 0; col < job->cols; col += 16) {
        uint32_t words[32] = {0};
        for (int lane = 0; lane < 32; lane++)
#pragma GCC unroll 4
            for (int pair = 0; pair < 4; pair++)
                words[lane] |= fp4_pack_pair(
                    rows[fp4_pair_row(lane, pair)][col / 2 + fp4_pair_byte(lane, pair)], pair);
        memcpy(packed_fragment(job, strip, col), words, sizeof words);
    }
}

static void unpack_codes(const conversion *job, int64_t strip) {
    uint8_t *rows[FP4_STRIP_ROWS];
    find_rows(job, strip, rows);
    for (int64_t col = 0; col < job->cols; col += 16) {
        uint32_t words[32];
        memcpy(words, packed_fragment(job, strip, col), sizeof words);
        for (int lane = 0; lane < 32; lane++)
#pragma GCC unroll 4
            for (int pair = 0; pair < 4; pair++)
                rows[fp4_pair_row(lane, pair)][col / 2 + fp4_pair_byte(lane, pair)] =
                    fp4_unpack_pair(words[lane], pair);
    }
}

static void pack_strips(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    const conversion *job = context;
    int64_t blocks = job->cols / job->block;
    for (int64_t strip = first; strip < end; strip++)
        pack_codes(job, strip);
    for (int64_t row = first * FP4_STRIP_ROWS; row < end * FP4_STRIP_ROWS; row++) {
        const uint8_t *scales = plain_scales(job, row);
        if (job->shifts)
            job->shifts[row] = fp4_row_shift(scales, blocks);
        for (int64_t i = 0; i < blocks; i++)
            *packed_scale(job, row, i) =
                job->shifts ? fp4_pack_e8m0(scales[i], job->shifts[row]) : fp4_pack_e4m3(scales[i]);
    }
}

static void unpack_strips(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    const conversion *job = context;
    for (int64_t strip = first; strip < end; strip++)
        unpack_codes(job, strip);
    for (int64_t row = first * FP4_STRIP_ROWS; row < end * FP4_STRIP_ROWS; row++) {
        uint8_t *scales = plain_scales(job, row);
        for (int64_t i = 0; i < job->cols / job->block; i++) {
            uint8_t stored = *packed_scale(job, row, i);
            scales[i] =
                job->shifts ? fp4_unpack_e8m0(stored, job->shifts[row]) : fp4_unpack_e4m3(stored);
        }
    }
}

static fp4_status validate(const fp4_matrix *slice, fp4_row_order order, int64_t first_row,
                           int64_t rows, fp4_error *error) {
    FP4_TRY(fp4_matrix_validate(slice, error));
    int64_t run = order.interleaved_run ? order.interleaved_run : FP4_STRIP_ROWS;
    if (run < 0 || run % FP4_STRIP_ROWS || rows % run || first_row % run || slice->rows % run)
        return fp4_fail(error, FP4_INVALID,
                        "packing takes rows in multiples of %" PRId64 ", and that of %d", run,
                        FP4_STRIP_ROWS);
    if (first_row < 0 || !fp4_size_fits(rows, slice->cols) || slice->rows > rows - first_row)
        return fp4_fail(error, FP4_INVALID, "the slice is not within the matrix's rows");
    return FP4_OK;
}

static void convert(const fp4_matrix *slice, fp4_row_order order, int64_t first_row, int64_t rows,
                    uint8_t *packed, fp4_loop_body direction) {
    int block = fp4_block_size(slice->format);
    int64_t strip_bytes = fp4_strip_bytes(block, slice->cols);
    conversion job = {.order = order,
                      .block = block,
                      .cols = slice->cols,
                      .data = (uint8_t *)slice->data,
                      .scales = (uint8_t *)slice->scales,
                      .strips = packed + first_row / FP4_STRIP_ROWS * strip_bytes};
    if (slice->format == FP4_MXFP4)
        job.shifts = packed + rows / FP4_STRIP_ROWS * strip_bytes + first_row;
    fp4_parallel_for(slice->rows / FP4_STRIP_ROWS, 1 + (1 << 18) / (strip_bytes + 1), 0, direction,
                     &job);
}

fp4_status fp4_pack(const fp4_matrix *slice, fp4_row_order order, int64_t first_row, int64_t rows,
                    uint8_t *packed, fp4_error *error) {
    FP4_TRY(validate(slice, order, first_row, rows, error));
    int64_t blocks = slice->cols / fp4_block_size(slice->format);
    for (int64_t i = 0; slice->format == FP4_NVFP4 && i < slice->rows * blocks; i++)
        if (!fp4_can_pack_e4m3(slice->scales[i]))
            return fp4_fail(error, FP4_UNSUPPORTED,
                            "row %" PRId64 " has the negative scale %g, and NVFP4's are unsigned",
                            first_row + i / blocks, fp4_e4m3_value(slice->scales[i]));
    convert(slice, order, first_row, rows, packed, pack_strips);
    return FP4_OK;
}

fp4_status fp4_unpack(const fp4_matrix *slice, fp4_row_order order, int64_t first_row, int64_t rows,
                      const uint8_t *packed, uint8_t *data, uint8_t *scales, fp4_error *error) {
    fp4_matrix plain = {slice->format, slice->rows, slice->cols, data, scales, {FP4_UNSCALED, 0}};
    FP4_TRY(validate(&plain, order, first_row, rows, error));
    convert(&plain, order, first_row, rows, (uint8_t *)packed, unpack_strips);
    return FP4_OK;
}
