/* The envelope of honest kernels: those that sum in f32, in any usual order, on CUDA cores or
 * tensor cores. It is calibrated (experiments/studies/envelope/), where the bound of bound.h is
 * proved. */
#ifndef FP4_REFERENCE_ENVELOPE_H
#define FP4_REFERENCE_ENVELOPE_H

#include "reference/bound.h"
#include "reference/linear.h"
#include "reference/ranges.h"

enum { FP4_SWING_STEP = 256 }; /* the running sum is looked at after every so many products */

/* What the envelope needs to know of one sum. */
typedef struct fp4_summary {
    int64_t count; /* of its products */
    double sum;
    double swing; /* the highest running sum less the lowest, with the first being 0 */
    double norm;  /* the root of the sum of the squared products */
    double mass;  /* the sum of their magnitudes, or more */
    double step;  /* a power of two that divides them all */
} fp4_summary;

/* The definition, for any products a[i] b[i]. */
fp4_summary fp4_summarize(const float *a, const float *b, int64_t count, double step);

/* What two tensor scales multiply a sum by. It is a power of two only if each of them is. */
double fp4_honest_factor(fp4_tensor_scale a, fp4_tensor_scale b);

/* sum * factor + bias, and how far from it an honest kernel's f32 may lie. */
fp4_estimate fp4_honest_output(fp4_summary summary, double factor, double bias);

/* What an f32 silu(x) y may give. */
fp4_range fp4_honest_gate(fp4_range x, fp4_range y);

static inline fp4_range fp4_range_around(fp4_estimate x) {
    return (fp4_range){x.value - x.error, x.value + x.error};
}

/* The envelope of all outputs, row-major, as a problem fills it in. */
typedef struct fp4_envelope {
    fp4_dtype type;
    const void *exact; /* the rounded outputs */
    fp4_interval *allowed;
    float *residues; /* what rounding took from each output */
} fp4_envelope;

/* `value` is the output in f64, and `range` what a kernel may hold before its last rounding. */
void fp4_envelope_set(const fp4_envelope *envelope, int64_t index, double value, fp4_range range);

fp4_status fp4_product_envelope(const fp4_product *product, const fp4_envelope *envelope,
                                int threads, fp4_error *error);
fp4_status fp4_linear_envelope(const fp4_linear *linear, const fp4_envelope *envelope, int threads,
                               fp4_error *error);

#endif
