#include "experiments/studies/sums/sums.h"

#include <stddef.h>

#include "experiments/harness/data/random.h"
#include "kernels/summation.h"
#include "reference/gemm.h"
#include "support/sizes.h"

static void draw_row(fp4_random *random, fp4_format format, int negation, uint8_t *data,
                     uint8_t *scales) {
    int bytes = FP4_PROBE_K / 4, blocks = FP4_PROBE_K / 2 / fp4_block_size(format);
    for (int i = 0; i < bytes; i++) {
        data[i] = (uint8_t)fp4_random_below(random, 256);
        data[bytes + i] = (uint8_t)(data[i] ^ negation);
    }
    for (int i = 0; i < blocks; i++)
        scales[i] = scales[blocks + i] =
            (uint8_t)(format == FP4_MXFP4 ? 112 + fp4_random_below(random, 31)
                                          : 1 + fp4_random_below(random, 126));
}

void fp4_sums_probe_init(fp4_sums_probe *probe, fp4_format format) {
    fp4_random random = {1};
    int64_t blocks = FP4_PROBE_K / fp4_block_size(format);
    probe->product = (fp4_product){.out_type = FP4_BF16};
    for (int is_b = 0; is_b < 2; is_b++) {
        for (int row = 0; row < FP4_PROBE_ROWS; row++)
            draw_row(&random, format, is_b ? 0x88 : 0, probe->data[is_b][row],
                     probe->scales[is_b] + row * blocks);
        *(is_b ? probe->product.b : &probe->product.a) =
            (fp4_matrix){format, FP4_PROBE_ROWS, FP4_PROBE_K, (const uint8_t *)probe->data[is_b],
                         .scales = probe->scales[is_b]};
    }
}

static float through_mma_sync(const fp4_tensor_core *core, const fp4_product *product, int64_t row,
                              int64_t col) {
    float sums[2] = {0, 0};
    fp4_summation_add_part(core, product, row, col, 0, fp4_divide_up(product->a.cols, FP4_STEP),
                           sums);
    return sums[0];
}

static float hopper(const fp4_product *product, int64_t row, int64_t col) {
    return through_mma_sync(&fp4_hopper_core, product, row, col);
}

static float ampere(const fp4_product *product, int64_t row, int64_t col) {
    return through_mma_sync(&fp4_ampere_core, product, row, col);
}

static float blackwell(const fp4_product *product, int64_t row, int64_t col) {
    return fp4_blackwell_dot(&product->a, row, product->b, col);
}

/* As the wavefront model has the 16x16x128 instruction: it adds its blocks to the accumulator in
 * f64, and rounds once. */
static float cdna4(const fp4_product *product, int64_t row, int64_t col) {
    int block = fp4_block_size(product->a.format);
    double sum = 0;
    for (int64_t first = 0; first < product->a.cols; first += block) {
        float a[32], b[32];
        double dot = 0;
        fp4_matrix_values(&product->a, row, first, block, a);
        fp4_matrix_values(product->b, col, first, block, b);
        for (int i = 0; i < block; i++)
            dot += (double)a[i] * b[i];
        sum = (first + block) % 128 ? sum + dot : (float)(sum + dot);
    }
    return (float)sum;
}

const fp4_sums_model fp4_sums_models[] = {{"exact", fp4_gemm_at}, {"ampere", ampere},
                                          {"hopper", hopper},     {"blackwell", blackwell},
                                          {"cdna4", cdna4},       {NULL, NULL}};

int64_t fp4_sums_predicted(const fp4_sums_model *model, const fp4_product *product,
                           const void *got) {
    int64_t count = 0, n = product->b[0].rows;
    for (int64_t i = 0; i < product->a.rows * n; i++) {
        uint32_t predicted = 0;
        fp4_store(product->out_type, &predicted, 0, model->at(product, i / n, i % n));
        count += fp4_load(product->out_type, &predicted, 0) == fp4_load(product->out_type, got, i);
    }
    return count;
}
