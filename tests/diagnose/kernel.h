/* A plain f32 kernel that the tests break on purpose. It shares no code with the replays. */
#ifndef FP4_TESTS_DIAGNOSE_KERNEL_H
#define FP4_TESTS_DIAGNOSE_KERNEL_H

#include "experiments/harness/data/generate.h"
#include "reference/diagnose.h"
#include "tests/files/support.h"

typedef struct kernel {
    fp4_product_case given;
    draft seen[3]; /* the operands as the kernel reads them */
    float (*decode)(fp4_format format, uint8_t scale);
    int reads_floats; /* for A */
    int64_t part;     /* of K, for each f32 sum */
    fp4_dtype part_type, total_type;
    int64_t k_first, k_end; /* products that count `k_times` */
    float k_times;
    int swaps_gate, transposes;
} kernel;

kernel correct_kernel(fp4_problem problem, fp4_shape shape, fp4_data data, uint64_t seed);
void *run_kernel(const kernel *k);
fp4_diagnosis diagnose_output(const kernel *k, const void *got);

#endif
