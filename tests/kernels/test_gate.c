#include "tests/reference/support.h"

#include <float.h>

#include "kernels/gate.h"

static double true_gate(double x, double y) {
    return x / (1 + exp(-x)) * y;
}

Test(kernel_gate, is_within_a_few_f32_roundings_of_the_true_value) {
    fp4_random random = {1};
    for (int i = 0; i < 400000; i++) {
        float x = (float)(int32_t)fp4_random_next(&random) * ldexpf(80, -31 - i % 24);
        float y = 1 + (float)(i % 1000) / 7;
        double error = fabs(fp4_gate(x, y) / true_gate(x, y) - 1);
        FP4_REQUIRE(x == 0 || error < 8 * FLT_EPSILON, "off by %g at x = %a", error, (double)x);
    }
}

Test(kernel_gate, keeps_a_result_that_bf16_holds_where_the_exponential_alone_underflows) {
    for (int x = -90; x >= -150; x -= 5)
        cr_expect_float_eq(fp4_gate((float)x, 1e30f) / true_gate(x, 1e30f), 1, 1e-6, "x = %d", x);
}

Test(kernel_gate, is_the_plain_product_for_large_x_and_zero_far_below) {
    cr_expect_eq(fp4_gate(293, 7), 2051);
    cr_expect_eq(fp4_gate(1e30f, 2), 2e30f);
    cr_expect_eq(fp4_gate(-1e10f, 1e10f), 0);
    cr_expect_eq(fp4_gate(0, 5), 0);
}

Test(kernel_gate, passes_on_a_nan_from_either_side) {
    cr_expect(isnan(fp4_gate(NAN, 0)));
    cr_expect(isnan(fp4_gate(0, NAN)));
    cr_expect(isnan(fp4_gate(-200, NAN)));
}
