/* The trials of a quantizer that the calling process holds. python/fp4lab/_function/_structs.py
 * mirrors these structs. */
#ifndef FP4_EXPERIMENTS_STUDIES_QUANTIZERS_FUNCTION_H
#define FP4_EXPERIMENTS_STUDIES_QUANTIZERS_FUNCTION_H

#include "experiments/harness/function/function.h"

/* Plain buffers on the device. A timed call need not fill the outputs. */
typedef struct fp4_quantizer_call {
    int64_t rows, cols;
    const void *values, *data, *scales, *tensor_scale; /* the last is NULL if there is none */
    int is_timed;
} fp4_quantizer_call;

typedef struct fp4_quantizer_case {
    int64_t rows, cols;
    const char *kind, *target, *device, *verdict, *note;
    double median_us, floor_us; /* 0 if untimed. The floor moves as many bytes as a copy does */
} fp4_quantizer_case;

typedef struct fp4_quantizer_host {
    /* Queues it on the options' stream. FP4_UNSUPPORTED skips the case. */
    fp4_status (*call)(const fp4_quantizer_call *call, fp4_error *error);
    fp4_status (*report)(const fp4_quantizer_case *done, fp4_error *error);
} fp4_quantizer_host;

/* The options' problem is a recipe, a shape is ROWSxCOLS, and the data are kinds of values. The
 * file is that of `fp4lab quantizers`. */
fp4_status fp4_quantizer_function_run(const fp4_function_options *options,
                                      const fp4_quantizer_host *host, fp4_error *error);

#endif
