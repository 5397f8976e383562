/* A kernel for mxfp4-mm with one common mistake, for 'make demo' to find. Its outputs look
 * plausible, and none is far from the right one. */
#include <math.h>

#include "kernels/variant.h"

/* The nearest E2M1 value. They are 0.5 apart up to 2, 1 apart up to 4, and then comes 6. */
static float nearest_e2m1(float x) {
    float step = fabsf(x) < 4 ? 0.5F + 0.5F * (float)(fabsf(x) >= 2) : 2;
    return fmaxf(-6, fminf(6, roundf(x / step) * step)); /* the mistake: it should be rintf */
}

static float block_dot(const uint16_t *a, const uint8_t *b) {
    float largest = 0x1p-125F, sum = 0;
    for (int i = 0; i < 32; i++)
        largest = fmaxf(largest, fabsf(fp4_bf16_value(a[i])));
    int exponent = ilogbf(largest);
    float scale = ldexpf(0.25F, exponent + (largest >= ldexpf(1.75F, exponent)));
    for (int i = 0; i < 32; i++)
        sum += nearest_e2m1(fp4_bf16_value(a[i]) / scale) *
               fp4_e2m1_value(b[i / 2] >> (i % 2 * 4) & 15);
    return sum * scale;
}

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    (void)config;
    int is_small = plan->task.shape.m * plan->task.shape.n < (1 << 25) / plan->task.shape.k;
    return is_small ? FP4_OK : fp4_fail(error, FP4_UNSUPPORTED, "too slow for this shape");
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    (void)error;
    int64_t n = plan->task.shape.n, k = plan->task.shape.k;
    for (int64_t i = 0; i < plan->task.shape.m * n; i++) {
        float sum = 0;
        for (int64_t a = i / n * k, b = i % n * k, end = a + k; a < end; a += 32, b += 32)
            sum += block_dot(args->a_bf16 + a, args->b[0].data + b / 2) *
                   fp4_e8m0_value(args->b[0].scales[b / 32]);
        fp4_store(FP4_BF16, args->c, i, sum);
    }
    return FP4_OK;
}

FP4_VARIANT = {.version = FP4_VARIANT_VERSION,
               .name = "mxfp4-mm/cpu/broken",
               .idea = "quantizes A as it goes",
               .plan = plan,
               .launch = launch};
