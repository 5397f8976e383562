/* A kernel for nvfp4-gemm as a plugin. From the repository's root, after make:
 *
 *     cc -O2 -shared -fPIC -I. examples/plugin.c build/libfp4lab.a -lm -o mine.so
 *     build/fp4lab check --plugin mine.so
 */
#include "kernels/variant.h"

/* Element i of an operand. The even element of a byte is its low nibble. */
static float value(const fp4_operand *operand, int64_t i) {
    uint8_t code = operand->data[i / 2] >> (i % 2 * 4) & 15;
    return fp4_e2m1_value(code) * fp4_e4m3_value(operand->scales[i / 16]);
}

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    (void)config;
    fp4_shape shape = plan->task.shape;
    if ((double)(shape.l * shape.m * shape.n) * (double)shape.k > 1e8)
        return fp4_fail(error, FP4_UNSUPPORTED, "too slow for this shape"); /* a skipped row */
    return FP4_OK;
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    (void)error;
    fp4_shape shape = plan->task.shape;
    float factor = args->factors ? args->factors[0] : 1;
    for (int64_t row = 0; row < shape.l * shape.m; row++) { /* the batches follow one another */
        for (int64_t col = 0; col < shape.n; col++) {
            int64_t a = row * shape.k, b = (row / shape.m * shape.n + col) * shape.k;
            float sum = 0;
            for (int64_t i = 0; i < shape.k; i++)
                sum += value(&args->a, a + i) * value(&args->b[0], b + i);
            fp4_store(plan->task.out_type, args->c, row * shape.n + col, sum * factor);
        }
    }
    return FP4_OK;
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-gemm/cpu/mine",
    .idea = "three loops and an f32 sum",
    .plan = plan,
    .launch = launch,
};
