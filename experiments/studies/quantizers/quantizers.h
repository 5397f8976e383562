/* Checking and timing a device's `quantize` and `block_scales`. */
#ifndef FP4_EXPERIMENTS_STUDIES_QUANTIZERS_QUANTIZERS_H
#define FP4_EXPERIMENTS_STUDIES_QUANTIZERS_QUANTIZERS_H

#include "kernels/runtime.h"

/* The shape of the rows that sum up the small checks. */
#define FP4_EDGE_SHAPES "edges"

enum { FP4_MAX_QUANTIZER_SHAPES = 8, FP4_MAX_QUANTIZER_ROWS = 512 };

typedef struct fp4_quantizer_request {
    int omits_guards;
    int shape_count; /* to be timed; columns are a multiple of 32 */
    struct {
        int64_t rows, cols;
    } shapes[FP4_MAX_QUANTIZER_SHAPES];
} fp4_quantizer_request;

/* "ROWSxCOLS" */
fp4_status fp4_quantizer_request_add_shape(fp4_quantizer_request *request, const char *text,
                                           fp4_error *error);

typedef struct fp4_quantizer_row {
    char operation[32];    /* a recipe, or "block_scales" */
    char tensor_scale[16]; /* "calibrated", "derived" or empty */
    char layout[32];       /* of the scales that a recipe writes, or that block_scales reads */
    char shape[48];
    uint64_t cases, failures;
    uint64_t bytes;          /* read and written by a call */
    double median_us, noise; /* 0 if it was not timed */
    double copy_gb_per_s;    /* read and written by a copy of the values, timed in turn with it */
    char note[512];          /* the first failure */
} fp4_quantizer_row;

typedef struct fp4_quantizer_machine {
    char device[96], driver[48], compiler[48], commit[48];
} fp4_quantizer_machine;

typedef struct fp4_quantizer_results {
    fp4_quantizer_machine machine;
    int count;
    fp4_quantizer_row rows[FP4_MAX_QUANTIZER_ROWS];
} fp4_quantizer_results;

/* A wrong output is a row's failure, not this function's. What the device lacks has no row. After
 * an error, `results` holds what was done until then. */
fp4_status fp4_quantizers_run(fp4_device *device, const fp4_quantizer_request *request,
                              fp4_quantizer_results *results, fp4_error *error);

fp4_status fp4_quantizers_write(const char *path, const fp4_quantizer_results *results,
                                fp4_error *error);
fp4_status fp4_quantizers_read(const char *path, fp4_quantizer_results *results, fp4_error *error);

#endif
