#include "experiments/harness/data/random.h"

#include "reference/formats.h"

/* A draw takes 32 bits: 12 choose the bin, one is the sign, and the rest meet the threshold. */
enum { LEAST_BITS = (127 - 19) << 7, THRESHOLD_BITS = 19 };

/* e^-x for x >= 0, as (e^(x / 2^16))^-(2^16). */
static double decay(double x) {
    if (x > 100)
        return 0;
    double small = x / 65536;
    double value = 1 / (1 + small * (1 + small / 2 * (1 + small / 3 * (1 + small / 4))));
    for (int i = 0; i < 16; i++)
        value *= value;
    return value;
}

/* Up to a constant factor. */
static double density(int freedom, double x) {
    if (freedom == 0)
        return decay(x * x / 2);
    double value = 1;
    for (int i = 0; i < (freedom + 1) / 2; i++)
        value /= 1 + x * x / freedom;
    return value;
}

/* How likely a draw is to round to each bf16 value, scaled so that the mean is 1. */
static void weigh(int freedom, double scale, double *weights) {
    double total = 0;
    for (int i = 0; i < FP4_BELL_VALUES; i++) {
        double below = fp4_bf16_value((uint16_t)(LEAST_BITS + i - 1));
        double value = fp4_bf16_value((uint16_t)(LEAST_BITS + i));
        double above = fp4_bf16_value((uint16_t)(LEAST_BITS + i + 1));
        weights[i] = density(freedom, value / scale) * (above - below);
        total += weights[i];
    }
    for (int i = 0; i < FP4_BELL_VALUES; i++)
        weights[i] *= FP4_BELL_VALUES / total;
}

/* Walker's alias method: each light value's bin is topped up from a heavy value. */
void fp4_bell_init(fp4_bell *bell, int freedom, double scale) {
    double weights[FP4_BELL_VALUES];
    uint16_t light[FP4_BELL_VALUES], heavy[FP4_BELL_VALUES];
    int lights = 0, heavies = 0;
    weigh(freedom, scale, weights);
    for (int i = 0; i < FP4_BELL_VALUES; i++) {
        bell->bins[i].threshold = 0;
        bell->bins[i].values[0] = bell->bins[i].values[1] = (uint16_t)(LEAST_BITS + i);
        if (weights[i] < 1)
            light[lights++] = (uint16_t)i;
        else
            heavy[heavies++] = (uint16_t)i;
    }
    while (lights > 0 && heavies > 0) {
        int bin = light[--lights], donor = heavy[heavies - 1];
        bell->bins[bin].threshold = (uint32_t)(weights[bin] * (1 << THRESHOLD_BITS));
        bell->bins[bin].values[1] = (uint16_t)(LEAST_BITS + donor);
        weights[donor] -= 1 - weights[bin];
        if (weights[donor] < 1)
            light[lights++] = heavy[--heavies];
    }
}

static uint16_t draw(const fp4_bell *bell, uint32_t bits) {
    uint32_t bin = bits % FP4_BELL_VALUES, sign = (bits & FP4_BELL_VALUES) << 3;
    int is_alias = bits >> (32 - THRESHOLD_BITS) >= bell->bins[bin].threshold;
    return (uint16_t)(bell->bins[bin].values[is_alias] | sign);
}

void fp4_bell_draw(const fp4_bell *bell, fp4_random *random, uint16_t *values, int64_t count) {
    fp4_random stream = *random;
    for (int64_t i = 0; i < count; i += 2) {
        uint64_t bits = fp4_random_next(&stream);
        values[i] = draw(bell, (uint32_t)bits);
        values[i + 1] = draw(bell, (uint32_t)(bits >> 32));
    }
    *random = stream;
}
