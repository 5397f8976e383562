#include "kernels/descriptor.h"

#include <string.h>

const fp4_descriptor *fp4_descriptor_of(fp4_problem problem) {
    const fp4_descriptor *const *found = fp4_descriptors;
    while (*found && (*found)->id != problem)
        found++;
    return *found;
}

const fp4_buffer_spec *fp4_buffers_of(const fp4_instance *instance) {
    return fp4_descriptor_of(instance->task.problem)->buffers;
}

const fp4_buffer_spec *fp4_output_of(const fp4_instance *instance) {
    const fp4_buffer_spec *buffer = fp4_buffers_of(instance);
    while (buffer->role != FP4_OUTPUT)
        buffer++;
    return buffer;
}

static int64_t element_count(const fp4_buffer_spec *buffer, const fp4_instance *instance) {
    fp4_extent extent = buffer->extent(instance);
    return extent.batches * extent.rows * extent.cols;
}

int64_t fp4_plain_bytes(const fp4_buffer_spec *buffer, const fp4_instance *instance) {
    const int sizes[] = {[FP4_HOLDS_BYTES] = 1,
                         [FP4_HOLDS_BF16] = 2,
                         [FP4_HOLDS_F32] = 4,
                         [FP4_HOLDS_I32] = 4,
                         [FP4_HOLDS_OUT_TYPE] = fp4_dtype_size(instance->task.out_type)};
    return sizes[buffer->type] * element_count(buffer, instance);
}

int64_t fp4_buffer_bytes(const fp4_buffer_spec *buffer, const fp4_instance *instance) {
    return (buffer->layout ? buffer->layout->bytes : fp4_plain_bytes)(buffer, instance);
}

int64_t fp4_instance_outputs(const fp4_instance *instance) {
    return element_count(fp4_output_of(instance), instance);
}

int64_t fp4_floor_bytes(const fp4_buffer_spec *buffer, const fp4_instance *instance) {
    const fp4_descriptor *problem = fp4_descriptor_of(instance->task.problem);
    if (buffer->role == FP4_OUTPUT || buffer->layout || buffer->is_optional)
        return 0;
    return (problem->read_bytes ? problem->read_bytes : fp4_plain_bytes)(buffer, instance);
}

int64_t fp4_instance_bytes(const fp4_instance *instance) {
    int64_t total = 0;
    for (const fp4_buffer_spec *buffer = fp4_buffers_of(instance); buffer->name; buffer++)
        total += fp4_floor_bytes(buffer, instance);
    return total;
}

int64_t fp4_instance_operations(const fp4_instance *instance) {
    const fp4_descriptor *problem = fp4_descriptor_of(instance->task.problem);
    if (problem->operations)
        return problem->operations(instance);
    int64_t each = 2 * instance->task.shape.k * problem->info.products, total = 0;
    return __builtin_mul_overflow(each, fp4_instance_outputs(instance), &total) ? INT64_MAX : total;
}

size_t fp4_args_bytes(fp4_problem problem) {
    size_t bytes = fp4_descriptor_of(problem)->args_bytes;
    return bytes ? bytes : sizeof(fp4_args);
}

void *fp4_args_get(const fp4_args *args, size_t place) {
    void *pointer = NULL;
    memcpy((void *)&pointer, (const char *)args + place, sizeof pointer);
    return pointer;
}

void fp4_args_set(fp4_args *args, size_t place, const void *pointer) {
    memcpy((char *)args + place, (const void *)&pointer, sizeof pointer);
}
