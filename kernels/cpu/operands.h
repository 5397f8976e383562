/* The buffers of a call as the reference's matrices. */
#ifndef FP4_KERNELS_CPU_OPERANDS_H
#define FP4_KERNELS_CPU_OPERANDS_H

#include "kernels/variant.h"
#include "reference/recipes.h"

/* fp4_quantize_plainly, or the same of an instruction set. */
typedef void (*fp4_cpu_quantizer)(const fp4_quantizing *job, int64_t first, int64_t end);

/* For A's codes and scales: a multiple of FP4_ALIGNMENT, and 0 where A comes quantized. */
int64_t fp4_cpu_quantized_a_bytes(const fp4_task *task);

/* Gives the first batch's product. In mxfp4-mm it quantizes A into `room`, of the size above. */
fp4_status fp4_cpu_operands(const fp4_plan *plan, const fp4_args *args, fp4_cpu_quantizer quantize,
                            void *room, fp4_product *product, fp4_error *error);

fp4_product fp4_cpu_batch(const fp4_product *first, int64_t batch);
void *fp4_cpu_batch_output(const fp4_product *first, void *c, int64_t batch);

#endif
