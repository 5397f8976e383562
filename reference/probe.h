/* Reading back the weights as a kernel sees them, with one-hot activations. Weights that are the
 * same everywhere show its tables whatever its addresses are, and with those known, random weights
 * show its addresses. So faults that hide each other in a product come apart here. */
#ifndef FP4_REFERENCE_PROBE_H
#define FP4_REFERENCE_PROBE_H

#include "reference/diagnose.h"

FP4_BEGIN_C

#define FP4_MOST_PROBED_FAULTS 5

typedef struct fp4_probe {
    int count; /* 0 if the weights are read right, or if the answers make no sense */
    fp4_diagnosis faults[FP4_MOST_PROBED_FAULTS];
    int calls; /* of the kernel */
} fp4_probe;

/* `like` gives the sizes and types, and the scale bytes that matter. Tensor scales are set to 1 and
 * a bias to 0. With 32 rows of A or more, there are about 30 calls and one for each such byte. A
 * product with a gate is FP4_UNSUPPORTED. */
fp4_status fp4_probe_weights(fp4_dense like, fp4_dense_kernel kernel, fp4_probe *probe,
                             fp4_error *error);

FP4_END_C
#endif
