/* The kernels as an application calls them: with its own buffers, workspace and stream.
 * The PyTorch operators are these functions. All but those that convert weights only queue work,
 * without allocating or waiting, so a graph can capture them; any number of threads may call them.
 */
#ifndef FP4_VARIANTS_OPERATORS_H
#define FP4_VARIANTS_OPERATORS_H

#include "kernels/linear.h"
#include "kernels/moe.h"
#include "kernels/packed.h"
#include "kernels/variant.h"

FP4_BEGIN_C

typedef enum fp4_processor { FP4_HOST_CPU, FP4_NVIDIA_GPU, FP4_AMD_GPU } fp4_processor;

/* Opens the CPU, or the calling thread's current GPU, which must also be current in each later
 * call. It never settles for a model. Not while a graph is being captured. */
fp4_status fp4_device_open(fp4_processor processor, fp4_device *device, fp4_error *error);
void fp4_device_close(fp4_device *device);

/* What a device asks of the addresses of operands and outputs: FP4_ALIGNMENT on a GPU. */
int fp4_device_alignment(const fp4_device *device);

#define FP4_INPUT_ALIGNMENT 16

/* Whether its mxfp4-mm kernels read B plain, as on the CPU and Blackwell, rather than shuffled. */
int fp4_device_reads_plain(const fp4_device *device);

/* `batches` matrices of weights, each [n, k], one after another. */
typedef struct fp4_weights_shape {
    fp4_format format;
    int64_t n, k, batches;
} fp4_weights_shape;

/* The sizes of an fp4_operand's shuffled_data, which is 0 for NVFP4, and shuffled_scales. */
fp4_status fp4_weights_bytes(fp4_weights_shape shape, int64_t *data_bytes, int64_t *scale_bytes,
                             fp4_error *error);

/* Writes a checkpoint's plain weights in the kernels' layouts, after the earlier work on `stream`.
 * This is for once a model: it goes through the host's memory, and returns when it is done. */
fp4_status fp4_weights_convert(fp4_device *device, fp4_weights_shape shape, const uint8_t *data,
                               const uint8_t *scales, uint8_t *shuffled_data,
                               uint8_t *shuffled_scales, void *stream, fp4_error *error);

/* As fp4_pack and fp4_unpack, but `packed` is the device's memory; the plain side is the host's.
 * They follow the earlier work on `stream`, take one more copy of the slice on the host and nothing
 * on the device, and return when they are done. */
fp4_status fp4_weights_pack(fp4_device *device, const fp4_matrix *slice, fp4_row_order order,
                            int64_t first_row, int64_t rows, uint8_t *packed, void *stream,
                            fp4_error *error);
fp4_status fp4_weights_unpack(fp4_device *device, const fp4_matrix *slice, fp4_row_order order,
                              int64_t first_row, int64_t rows, const uint8_t *packed, uint8_t *data,
                              uint8_t *scales, void *stream, fp4_error *error);

/* What `auto` picked for a task. Plain data, good for as long as its device stays open and in
 * place. */
typedef struct fp4_operator {
    int64_t workspace_bytes; /* may be 0 */
    fp4_plan plan;           /* its `note` names the step */
    int has_plain_weights;
    int64_t state_offset, blocked_offset; /* in the workspace; the second is -1 if unused */
} fp4_operator;

/* This can take milliseconds, so keep the operator. M may be 0. `has_plain_weights` promises
 * mxfp4-mm a plain B beside a shuffled one, which the fastest step for a large M needs on Hopper.
 */
fp4_status fp4_operator_create(fp4_device *device, const fp4_task *task, int has_plain_weights,
                               fp4_operator *op, fp4_error *error);

/* The same with options, and for a caller that has the weights in the forms of these FP4_READS_*
 * bits: FP4_READS_PACKED_B for a weight-only or MoE problem. */
fp4_status fp4_operator_create_for(fp4_device *device, const fp4_instance *instance,
                                   unsigned weight_forms, fp4_operator *op, fp4_error *error);

/* Queues one call. Of `args` it takes `c`, `stream`, `workspace`, and:
 *
 *     mxfp4-mm   a_bf16; B in the form that the device reads, and plain too if promised
 *     NVFP4      data and scales of A; those and shuffled_scales of each B; optionally
 *                `factors`, and A's shuffled_scales, which some steps would otherwise make
 *     W4A16      a_bf16 and `packed`; optionally `factors` and `bias`. Give the `base` of an
 *                fp4_linear_args
 *     MoE        a_bf16, `ids`, `routing_weights`, `limit` and each stack's `packed`; optionally
 *                their `factors` and `bias`. Give the `base` of an fp4_moe_args
 *
 * Beside packed weights, the other inputs need only FP4_INPUT_ALIGNMENT. The workspace may have any
 * alignment and hold anything. Calls on one stream may share it. */
fp4_status fp4_operator_run(const fp4_operator *op, const fp4_args *args, fp4_error *error);

/* These queue the device's quantizer, and its gathering of strided scales into the blocked layout.
 * Where it has none they are FP4_UNSUPPORTED. */
fp4_status fp4_device_quantize(fp4_device *device, const fp4_quantizer_args *args,
                               fp4_error *error);
fp4_status fp4_device_block_scales(fp4_device *device, const fp4_strided_scales *from, uint8_t *to,
                                   void *stream, fp4_error *error);

FP4_END_C
#endif
