#include "experiments/harness/timing/samples.h"

#include <math.h>
#include <time.h>

enum { FEWEST_WHEN_SLOW = 3, FEWEST = 5, FEWEST_TO_TRUST_NOISE = 10 };

/* Of the median. For normal samples its standard error is 0.93 noise / sqrt(count). */
static const double WANTED_ERROR = 0.002;
static const double SLOW_SECONDS = 0.5;

void fp4_samples_add(fp4_samples *samples, double microseconds, double seconds_spent) {
    int at = samples->count++;
    for (; at > 0 && samples->sorted[at - 1] > microseconds; at--)
        samples->sorted[at] = samples->sorted[at - 1];
    samples->sorted[at] = microseconds;
    samples->seconds += seconds_spent;
}

int fp4_samples_suffice(const fp4_samples *samples, double limit_seconds) {
    if (samples->seconds >= limit_seconds &&
        samples->count >= (samples->seconds >= SLOW_SECONDS ? FEWEST_WHEN_SLOW : FEWEST))
        return 1;
    return samples->count == FP4_MAX_SAMPLES ||
           (samples->count >= FEWEST_TO_TRUST_NOISE &&
            fp4_samples_noise(samples) <= WANTED_ERROR * sqrt(samples->count));
}

static double quantile(const fp4_samples *samples, double share) {
    double place = share * (samples->count - 1);
    int below = (int)place, above = below + (below < samples->count - 1);
    return samples->sorted[below] +
           (place - below) * (samples->sorted[above] - samples->sorted[below]);
}

double fp4_samples_median(const fp4_samples *samples) {
    return quantile(samples, 0.5);
}

double fp4_samples_noise(const fp4_samples *samples) {
    double median = fp4_samples_median(samples);
    return median > 0 ? (quantile(samples, 0.75) - quantile(samples, 0.25)) / median : 0;
}

double fp4_seconds(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
