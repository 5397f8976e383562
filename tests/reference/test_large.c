/* Offsets past 2^31 elements. The memory is zero pages but for the ends, so it costs little. */
#include "tests/reference/support.h"

#include <sys/mman.h>

#include "reference/simd.h"

static void *zero_pages(int64_t bytes) {
    void *pages = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    cr_assert_neq(pages, MAP_FAILED);
    return pages;
}

Test(large, blocks_past_2_to_the_32_elements_are_quantized) {
    const int64_t count = (INT64_C(1) << 33) + 32, last = count / 32 - 1;
    uint16_t *values = zero_pages(2 * count);
    values[count - 1] = fp4_bf16_round(-24);
    fp4_quantizing job = {fp4_recipe_rules(FP4_MX_EVEN), 1, FP4_BF16, values, zero_pages(count / 2),
                          zero_pages(count / 32)};
    for (fp4_isa isa = 0; isa <= FP4_ISA_COUNT; isa++) {
        const fp4_simd *simd = fp4_simd_find(isa);
        job.data[count / 2 - 1] = job.scales[last] = 0;
        (simd ? simd->quantize : fp4_quantize_plainly)(&job, last - 20, last + 1);
        cr_assert(job.data[count / 2 - 1] == 0xF0 && job.scales[last] == 129);
    }
}

Test(large, an_operand_of_over_2_to_the_31_elements_is_multiplied) {
    const int64_t n = (1 << 19) + 3, k = 4096;
    uint8_t *data = zero_pages(n * k / 2), *scales = zero_pages(n * k / 32);
    data[n * k / 2 - 1] = 0x70;
    scales[n * k / 32 - 1] = 128;
    fp4_product product = {
        row_of_ones(k / 32), {{FP4_MXFP4, n, k, data, scales, {FP4_UNSCALED, 1}}}, 0, FP4_F32};
    const float *c = exact_outputs(&product);
    cr_assert(c[n - 1] == 12 && c[n - 2] == 0 && fp4_gemm_at(&product, 0, n - 1) == 12);
    float last = 0;
    fp4_matrix_values(&product.b[0], n - 1, k - 1, 1, &last);
    cr_assert_eq(last, 12);
}
