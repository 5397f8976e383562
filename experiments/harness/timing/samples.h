/* The times of one row, and the rule for when there are enough. */
#ifndef FP4_EXPERIMENTS_HARNESS_TIMING_SAMPLES_H
#define FP4_EXPERIMENTS_HARNESS_TIMING_SAMPLES_H

#define FP4_MAX_SAMPLES 1000

/* Zeroed, there are none. */
typedef struct fp4_samples {
    int count;
    double seconds; /* spent on taking them */
    double sorted[FP4_MAX_SAMPLES];
} fp4_samples;

/* Only while fp4_samples_suffice is false. */
void fp4_samples_add(fp4_samples *samples, double microseconds, double seconds_spent);
int fp4_samples_suffice(const fp4_samples *samples, double limit_seconds);

double fp4_samples_median(const fp4_samples *samples);
double fp4_samples_noise(const fp4_samples *samples); /* the interquartile range over the median */

double fp4_seconds(void); /* on a monotonic clock */

#endif
