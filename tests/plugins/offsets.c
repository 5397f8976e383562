/* An exact kernel that, with fault=1, finds a row of B by a 32-bit count of elements. */
#include <stddef.h>

#include "tests/plugins/honest.h"

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    FP4_TRY(honest_launch(plan, args, error));
    fp4_product product;
    FP4_TRY(fp4_cpu_operands(plan, args, NULL, NULL, &product, error));
    fp4_shape shape = plan->task.shape;
    product.b[0].rows = 1;
    for (int64_t col = 0; fault_of(plan) && col < shape.n; col++) {
        int32_t offset = (int32_t)(col * shape.k);
        product.b[0].data = args->b[0].data + offset / 2;
        product.b[0].scales = args->b[0].scales + offset / 16;
        for (int64_t row = 0; offset != col * shape.k && row < shape.m; row++)
            fp4_store(product.out_type, args->c, row * shape.n + col,
                      fp4_gemm_at(&product, row, 0));
    }
    return FP4_OK;
}

FP4_VARIANT = {BROKEN("offsets"), .parameters = {FAULT_PARAMETER}, .plan = honest_plan,
               .launch = launch};
