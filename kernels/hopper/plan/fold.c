#include "kernels/hopper/plan/fold.h"

#include "reference/gemm.h"

static int is_zero_block(const fp4_matrix *matrix, int64_t block) {
    for (int i = 0; i < 16; i++)
        if (matrix->data[16 * block + i] & 0x77)
            return 0;
    return 1;
}

static int row_folds(const fp4_matrix *matrix, int64_t row) {
    int64_t blocks = matrix->cols / 32;
    int least = 255;
    int most = 0;
    for (int64_t block = row * blocks; block < (row + 1) * blocks; block++) {
        int scale = matrix->scales[block];
        if (scale == 255)
            return 0;
        if (is_zero_block(matrix, block))
            continue;
        least = scale < least ? scale : least;
        most = scale > most ? scale : most;
    }
    return most - least <= FP4_FOLD_SPAN && least >= FP4_FOLD_LEAST_SCALE &&
           most <= FP4_FOLD_MOST_SCALE;
}

static int matrix_folds(const fp4_matrix *matrix) {
    for (int64_t row = 0; row < matrix->rows; row++)
        if (!row_folds(matrix, row))
            return 0;
    return 1;
}

int fp4_product_folds(const fp4_product *product) {
    return matrix_folds(&product->a) && matrix_folds(&product->b[0]);
}

float fp4_folded_replay(const fp4_plan *plan, const fp4_product *product, int64_t row,
                        int64_t col) {
    /* Deciding means reading both operands, so it is left for where the two ways differ. */
    float wide = fp4_tiling_replay(plan, product, row, col);
    float exact = fp4_gemm_at(product, row, col);
    return fp4_bf16_round(wide) != fp4_bf16_round(exact) && fp4_product_folds(product) ? exact
                                                                                       : wide;
}
