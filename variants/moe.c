#include "variants/moe.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "kernels/packed.h"
#include "support/parallel.h"
#include "support/sizes.h"

const char *const fp4_activation_names[] = {"silu", "gpt-oss", "relu2"};
const char *const fp4_routing_names[] = {"uniform", "skewed"};

static fp4_format format_of(const fp4_instance *instance) {
    return fp4_problem_describe(instance->task.problem)->format;
}

static int64_t sides_of(const fp4_instance *instance) {
    return fp4_instance_option(instance, "activation") == FP4_RELU2 ? 1 : 2;
}

fp4_status fp4_moe_validate_instance(const fp4_instance *instance, fp4_error *error) {
    int block = fp4_block_size(format_of(instance));
    if (instance->task.shape.n % block != 0)
        return fp4_fail(error, FP4_INVALID, "N (I) is %" PRId64 ", but must be a multiple of %d",
                        instance->task.shape.n, block);
    return FP4_OK;
}

/* Without libm, whose last bit differs between machines. */
static double power(double base, int64_t exponent) {
    double result = 1;
    for (; exponent > 0; exponent /= 2, base *= base)
        result *= exponent % 2 ? base : 1;
    return result;
}

int64_t fp4_touched_experts(const fp4_instance *instance) {
    fp4_shape shape = instance->task.shape;
    fp4_routing routing = (fp4_routing)fp4_instance_option(instance, "routing");
    int64_t top = fp4_min(fp4_instance_option(instance, "top"), shape.l);
    double total = 0, touched = 0;
    for (int64_t rank = 0; rank < shape.l; rank++)
        total += fp4_popularity(routing, rank);
    for (int64_t rank = 0; rank < shape.l; rank++) {
        double share = fp4_popularity(routing, rank) / total;
        double missed_by_a_token =
            routing == FP4_UNIFORM_ROUTING ? 1 - (double)top * share : power(1 - share, top);
        touched += 1 - power(missed_by_a_token, shape.m);
    }
    return fp4_max((int64_t)(touched + 0.5), top);
}

int64_t fp4_moe_operations(const fp4_instance *instance) {
    fp4_shape shape = instance->task.shape;
    int64_t each = 2 * (sides_of(instance) + 1) * shape.n * shape.k, total = 0;
    int64_t pairs = shape.m * fp4_instance_option(instance, "top");
    return __builtin_mul_overflow(each, pairs, &total) ? INT64_MAX : total;
}

int64_t fp4_moe_read_bytes(const fp4_buffer_spec *buffer, const fp4_instance *instance) {
    int64_t bytes = fp4_plain_bytes(buffer, instance);
    if (buffer->role != FP4_WEIGHT)
        return bytes;
    return bytes / instance->task.shape.l * fp4_touched_experts(instance);
}

fp4_extent fp4_moe_tokens(const fp4_instance *instance) {
    return (fp4_extent){instance->task.shape.m, instance->task.shape.k, 1};
}

fp4_extent fp4_moe_pairs(const fp4_instance *instance) {
    return (fp4_extent){instance->task.shape.m, fp4_instance_option(instance, "top"), 1};
}

static fp4_extent first_stack(const fp4_instance *instance, int values_per_element) {
    fp4_shape shape = instance->task.shape;
    return (fp4_extent){sides_of(instance) * shape.n, shape.k / values_per_element, shape.l};
}

static fp4_extent second_stack(const fp4_instance *instance, int values_per_element) {
    fp4_shape shape = instance->task.shape;
    return (fp4_extent){shape.k, shape.n / values_per_element, shape.l};
}

fp4_extent fp4_moe_first_codes(const fp4_instance *instance) {
    return first_stack(instance, 2);
}

fp4_extent fp4_moe_first_scales(const fp4_instance *instance) {
    return first_stack(instance, fp4_block_size(format_of(instance)));
}

fp4_extent fp4_moe_first_factors(const fp4_instance *instance) {
    return (fp4_extent){instance->task.shape.l, sides_of(instance), 1};
}

fp4_extent fp4_moe_first_bias(const fp4_instance *instance) {
    return (fp4_extent){instance->task.shape.l, sides_of(instance) * instance->task.shape.n, 1};
}

fp4_extent fp4_moe_second_codes(const fp4_instance *instance) {
    return second_stack(instance, 2);
}

fp4_extent fp4_moe_second_scales(const fp4_instance *instance) {
    return second_stack(instance, fp4_block_size(format_of(instance)));
}

fp4_extent fp4_moe_second_factors(const fp4_instance *instance) {
    return (fp4_extent){1, instance->task.shape.l, 1};
}

fp4_extent fp4_moe_second_bias(const fp4_instance *instance) {
    return (fp4_extent){instance->task.shape.l, instance->task.shape.k, 1};
}

static int64_t packed_bytes(const fp4_buffer_spec *buffer, const fp4_instance *instance) {
    fp4_extent codes = buffer->extent(instance);
    return fp4_packed_bytes(format_of(instance), codes.batches * codes.rows, 2 * codes.cols);
}

typedef struct packing {
    fp4_matrix stack;
    int64_t rows; /* of one expert */
    fp4_row_order order;
    uint8_t *to;
    _Atomic int64_t refused; /* an expert that cannot be packed, or -1 */
} packing;

static fp4_status pack_expert(const packing *job, int64_t expert, fp4_error *error) {
    fp4_matrix slice = job->stack;
    int64_t first = expert * job->rows;
    slice.rows = job->rows;
    slice.data += first * slice.cols / 2;
    slice.scales += first * slice.cols / fp4_block_size(slice.format);
    return fp4_pack(&slice, job->order, first, job->stack.rows, job->to, error);
}

static void pack_experts(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    packing *job = context;
    for (int64_t expert = first; expert < end; expert++)
        if (pack_expert(job, expert, NULL) != FP4_OK)
            job->refused = expert;
}

static fp4_status pack(const fp4_buffer_spec *buffer, const fp4_instance *instance,
                       const fp4_args *plain, uint8_t padding, uint8_t *to, fp4_error *error) {
    (void)padding;
    fp4_moe moe = fp4_moe_operands(instance, (const fp4_moe_args *)plain);
    int is_first = buffer->source == offsetof(fp4_args, b[0].data);
    packing job = {.stack = is_first ? moe.gate_up.matrix : moe.down.matrix, .refused = -1};
    job.to = to;
    job.rows = job.stack.rows / moe.experts;
    if (is_first && sides_of(instance) == 2 && !moe.interleaved)
        job.order.interleaved_run = job.rows;
    fp4_parallel_for(moe.experts, 1 + (1 << 20) / (job.rows * job.stack.cols), 0, pack_experts,
                     &job);
    return job.refused < 0 ? FP4_OK : pack_expert(&job, job.refused, error);
}

const fp4_buffer_layout fp4_as_packed_experts = {packed_bytes, pack, .has_padding = 0};
