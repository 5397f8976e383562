/* The kinds of input data. A kind, a seed and a task give the same bytes on every machine. */
#ifndef FP4_EXPERIMENTS_HARNESS_DATA_GENERATE_H
#define FP4_EXPERIMENTS_HARNESS_DATA_GENERATE_H

#include "experiments/harness/data/inputs.h"
#include "experiments/harness/data/random.h"

typedef enum fp4_data {
    FP4_DATA_CONTEST,
    FP4_DATA_OUTLIERS,
    FP4_DATA_WIDE,
    FP4_DATA_SPECIAL,
    FP4_DATA_NARROW,
    FP4_DATA_COUNT
} fp4_data;

const char *fp4_data_name(fp4_data kind);
const char *fp4_data_summary(fp4_data kind); /* one line */
fp4_status fp4_data_find(const char *name, fp4_data *kind, fp4_error *error);

/* Fills operands that fp4_inputs_create made. Each `draw` of one seed gives other values. */
fp4_status fp4_generate(fp4_inputs *inputs, fp4_data kind, uint64_t seed, int draw,
                        fp4_error *error);

/* The draws of one seed take turns behind the pointers of one timed graph. So they must agree in
 * which buffers they leave out, and in the arguments that are no buffers. */
typedef struct fp4_draw {
    uint64_t seed;
    int number;
} fp4_draw;

/* An independent stream for each index, such as an operand's. */
fp4_random fp4_draw_stream(fp4_draw draw, int index);

#endif
