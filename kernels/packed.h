/* The packed layout of the weight-only kernels, which is made once from a checkpoint's.
 *
 * A strip is 16 rows. It holds its blocks of K in turn, each as its fragments and then the 16 rows'
 * scales. A fragment is the 16 x 16 operand of one matrix instruction, a 32-bit word to a lane, so
 * K needs no padding and activations are read in their own order. After all strips, MXFP4 has one
 * more byte for each row, its shift. kernels/packed_bits.h places the bits, and says why. */
#ifndef FP4_KERNELS_PACKED_H
#define FP4_KERNELS_PACKED_H

#include "reference/matrix.h"

FP4_BEGIN_C

#define FP4_STRIP_ROWS 16
#define FP4_FRAGMENT_BYTES 128

/* `rows` is a multiple of 16, and `cols` of the format's block. */
int64_t fp4_packed_bytes(fp4_format format, int64_t rows, int64_t cols);

/* In which order a matrix's rows are packed. */
typedef struct fp4_row_order {
    /* If not 0, each run of this many rows is two halves, such as an expert's gate and up rows,
     * and their rows are packed alternately. A multiple of 16. */
    int64_t interleaved_run;
} fp4_row_order;

/* Packs `slice` as the rows from `first_row` on of a matrix of `rows` rows, in host memory. A slice
 * is whole strips, and whole runs of the order. The tensor scale is no part of the layout.
 * FP4_UNSUPPORTED if an NVFP4 scale is negative, which the format does not provide for. */
fp4_status fp4_pack(const fp4_matrix *slice, fp4_row_order order, int64_t first_row, int64_t rows,
                    uint8_t *packed, fp4_error *error);

/* The inverse, to the bit. `slice` gives the format and the sizes, and its pointers are not used.
 */
fp4_status fp4_unpack(const fp4_matrix *slice, fp4_row_order order, int64_t first_row, int64_t rows,
                      const uint8_t *packed, uint8_t *data, uint8_t *scales, fp4_error *error);

FP4_END_C
#endif
