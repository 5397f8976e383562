/* The envelope of one output. */
#include "reference/envelope.h"

fp4_summary fp4_summarize(const float *a, const float *b, int64_t count, double step) {
    enum { LANES = 4 };
    double sums[LANES] = {0}, squares[LANES] = {0}, masses[LANES] = {0};
    double sum = 0, low = 0, high = 0;
    for (int64_t first = 0; first < count; first += FP4_SWING_STEP) {
        for (int64_t k = first, end = fp4_min(first + FP4_SWING_STEP, count); k < end; k += LANES) {
            for (int lane = 0; lane < LANES; lane++) {
                double product = (double)a[k + lane] * b[k + lane];
                sums[lane] += product;
                squares[lane] += product * product;
                masses[lane] += fabs(product);
            }
        }
        sum = sums[0] + sums[1] + sums[2] + sums[3];
        low = sum < low ? sum : low;
        high = sum > high ? sum : high;
    }
    return (fp4_summary){.count = count,
                         .sum = sum,
                         .swing = high - low,
                         .norm = sqrt(squares[0] + squares[1] + squares[2] + squares[3]),
                         .mass = masses[0] + masses[1] + masses[2] + masses[3],
                         .step = step};
}

static int is_power_of_two(double value) {
    return value != 0 && fp4_lowest_bit(fabs(value)) == fabs(value);
}

/* Scales that multiply and divide by 3 cancel, but a kernel may round with each. */
double fp4_honest_factor(fp4_tensor_scale a, fp4_tensor_scale b) {
    fp4_matrix x = {.tensor_scale = a}, y = {.tensor_scale = b};
    double above = fp4_scales_that(FP4_MULTIPLIES, &x, &y),
           below = fp4_scales_that(FP4_DIVIDES, &x, &y);
    double factor = above / below;
    return is_power_of_two(factor) && !is_power_of_two(above) ? factor * (1 - 0x1p-53) : factor;
}

/* The factor may go on an operand, on each partial sum or on the total, and the bias may come first
 * or last, so all of those must be exact. */
static int cannot_round(const fp4_summary *summary, double factor, double bias) {
    double size = fabs(factor);
    if (summary->mass == 0 || size == 0)
        return 1;
    double step = fmin(summary->step * size, bias != 0 ? fp4_lowest_bit(fabs(bias)) : INFINITY);
    return is_power_of_two(size) && fp4_f32_is_exact(summary->mass, summary->step) &&
           fp4_f32_is_exact(summary->mass * size + fabs(bias), step);
}

/* A tensor core truncates its sum once in 16 products, by up to an ulp of the running sum, which
 * stays within the swing and a few norms. Errors that are made product by product mostly cancel,
 * unless the products keep their sign or their value; the swing then outgrows the norm. A bias may
 * start the sum, and every addition then rounds at its size. */
fp4_estimate fp4_honest_output(fp4_summary summary, double factor, double bias) {
    double value = summary.sum * factor + bias, size = fabs(factor);
    if (!isfinite(value) || cannot_round(&summary, factor, bias))
        return (fp4_estimate){value, 0};
    double count = (double)summary.count;
    double drift = summary.swing > 4 * summary.norm ? summary.swing - 4 * summary.norm : 0;
    double reach =
        (summary.swing + 4 * summary.norm + 4 * drift) * size + (drift > 0 ? 9 : 4) * fabs(bias);
    double underflow = count * 0x1p-149 * (1 + size);
    return (fp4_estimate){value, (count / 16 + 8) * 0x1p-23 * reach + underflow};
}

/* A fast exp(-x) is off by 2 + 1.2 |x| ulps, and overflows under -88, which leaves a gate of 0. */
fp4_range fp4_honest_gate(fp4_range x, fp4_range y) {
    fp4_range gate = fp4_gate_range(x, y);
    if (!isfinite(gate.low) || !isfinite(gate.high))
        return gate;
    double slack = 0x1p-23 * (8 + 2 * fmin(fmax(-x.low, 0), 128));
    double underflow = gate.low != 0 || gate.high != 0 ? 0x1p-148 : 0;
    gate.low -= fabs(gate.low) * slack + underflow;
    gate.high += fabs(gate.high) * slack + underflow;
    return x.low < -87 ? (fp4_range){fmin(gate.low, 0), fmax(gate.high, 0)} : gate;
}

void fp4_envelope_set(const fp4_envelope *envelope, int64_t index, double value, fp4_range range) {
    float exact = fp4_load(envelope->type, envelope->exact, index);
    float low = fp4_round_and_move(envelope->type, range.low, 0);
    float high = fp4_round_and_move(envelope->type, range.high, 0);
    int is_number = !isnan(exact);
    envelope->allowed[index] = (fp4_interval){is_number && low < exact ? low : exact,
                                              is_number && high > exact ? high : exact};
    /* Where nearly everything cancels, f64 knows less than the rounded output does. */
    double half_ulp = ldexp(fabsf(exact), -fp4_dtype_encoding(envelope->type).fraction_bits - 1);
    double least = fp4_decode_magnitude(fp4_dtype_encoding(envelope->type), 1) / 2;
    int is_known = isfinite(exact) && fabs(value - exact) <= half_ulp + least;
    envelope->residues[index] = is_known ? (float)(value - exact) : 0;
}
