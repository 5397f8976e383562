#include "kernels/linear.h"

#include "kernels/packed.h"

fp4_linear fp4_linear_operands(const fp4_task *task, const fp4_linear_args *args) {
    fp4_shape shape = task->shape;
    const fp4_args *base = &args->base;
    fp4_linear linear = {.a = {FP4_BF16, shape.m, shape.k, base->a_bf16},
                         .b = {.format = fp4_problem_describe(task->problem)->format,
                               .rows = shape.n,
                               .cols = shape.k,
                               .data = base->b[0].data,
                               .scales = base->b[0].scales},
                         .bias = {FP4_BF16, 1, shape.n, args->bias},
                         .out_type = task->out_type};
    if (base->factors) {
        linear.b.tensor_scale =
            (fp4_tensor_scale){args->factors_divide ? FP4_DIVIDES : FP4_MULTIPLIES, 1};
        linear.bands = (fp4_bands){.count = shape.n / FP4_STRIP_ROWS, .values = base->factors};
    }
    return linear;
}
