#include "variants/weight_only.h"

#include "kernels/packed.h"

fp4_extent fp4_one_per_strip(const fp4_instance *instance) {
    return (fp4_extent){1, instance->task.shape.n / FP4_STRIP_ROWS, 1};
}

fp4_extent fp4_one_per_column(const fp4_instance *instance) {
    return (fp4_extent){1, instance->task.shape.n, 1};
}

static int64_t packed_bytes(const fp4_buffer_spec *buffer, const fp4_instance *instance) {
    (void)buffer;
    const fp4_task *task = &instance->task;
    return fp4_packed_bytes(fp4_problem_describe(task->problem)->format, task->shape.n,
                            task->shape.k);
}

static fp4_status pack(const fp4_buffer_spec *buffer, const fp4_instance *instance,
                       const fp4_args *plain, uint8_t padding, uint8_t *to, fp4_error *error) {
    (void)buffer, (void)padding;
    fp4_matrix b = fp4_linear_operands(&instance->task, (const fp4_linear_args *)plain).b;
    return fp4_pack(&b, (fp4_row_order){0}, 0, b.rows, to, error);
}

const fp4_buffer_layout fp4_as_packed = {packed_bytes, pack, .has_padding = 0};
