#include "variants/buffers.h"

static fp4_extent along_k(const fp4_instance *instance, int64_t rows, int values_per_element) {
    return (fp4_extent){rows, instance->task.shape.k / values_per_element, instance->task.shape.l};
}

static int block_of(const fp4_instance *instance) {
    return fp4_block_size(fp4_problem_describe(instance->task.problem)->format);
}

fp4_extent fp4_a_values(const fp4_instance *instance) {
    return along_k(instance, instance->task.shape.m, 1);
}

fp4_extent fp4_a_codes(const fp4_instance *instance) {
    return along_k(instance, instance->task.shape.m, 2);
}

fp4_extent fp4_a_scales(const fp4_instance *instance) {
    return along_k(instance, instance->task.shape.m, block_of(instance));
}

fp4_extent fp4_b_codes(const fp4_instance *instance) {
    return along_k(instance, instance->task.shape.n, 2);
}

fp4_extent fp4_b_scales(const fp4_instance *instance) {
    return along_k(instance, instance->task.shape.n, block_of(instance));
}

fp4_extent fp4_c_values(const fp4_instance *instance) {
    fp4_shape shape = instance->task.shape;
    return (fp4_extent){shape.m, shape.n, shape.l};
}

fp4_extent fp4_one_per_product(const fp4_instance *instance) {
    return (fp4_extent){1, fp4_problem_describe(instance->task.problem)->products, 1};
}

static fp4_layout layout_of(const fp4_buffer_spec *buffer) {
    if (buffer->layout == &fp4_as_blocked)
        return FP4_BLOCKED;
    return buffer->layout == &fp4_as_aiter_weight ? FP4_AITER_WEIGHT : FP4_AITER_SCALES;
}

static int64_t shuffled_bytes(const fp4_buffer_spec *buffer, const fp4_instance *instance) {
    int64_t bytes = 0;
    (void)fp4_layout_bytes(layout_of(buffer), buffer->extent(instance), &bytes, NULL);
    return bytes;
}

static fp4_status shuffle(const fp4_buffer_spec *buffer, const fp4_instance *instance,
                          const fp4_args *plain, uint8_t padding, uint8_t *to, fp4_error *error) {
    fp4_extent all = buffer->extent(instance), one = {all.rows, all.cols, 1};
    const uint8_t *from = fp4_args_get(plain, buffer->source);
    int64_t bytes = shuffled_bytes(buffer, instance) / all.batches;
    for (int64_t batch = 0; batch < all.batches; batch++)
        FP4_TRY(fp4_layout_to(layout_of(buffer), one, from + batch * one.rows * one.cols, padding,
                              to + batch * bytes, error));
    return FP4_OK;
}

const fp4_buffer_layout fp4_as_aiter_weight = {shuffled_bytes, shuffle, .has_padding = 0};
const fp4_buffer_layout fp4_as_aiter_scales = {shuffled_bytes, shuffle, .has_padding = 1};
const fp4_buffer_layout fp4_as_blocked = {shuffled_bytes, shuffle, .has_padding = 1};
