#include "experiments/harness/sweep/trials.h"

#include <math.h>

int fp4_search_timings(const fp4_search_trial *trial) {
    int most = 0;
    for (int i = 0; i < FP4_PROTOCOL_COUNT; i++)
        most = trial->timings[i] > most ? trial->timings[i] : most;
    return most;
}

double fp4_search_score(const fp4_search_trial *trial) {
    double product = 1;
    int protocols = 0;
    for (int i = 0; i < FP4_PROTOCOL_COUNT; i++) {
        product *= trial->timings[i] ? trial->worst_us[i] : 1;
        protocols += trial->timings[i] > 0;
    }
    return trial->has_failed || protocols == 0 ? INFINITY : pow(product, 1.0 / protocols);
}

int fp4_trials_rank(const fp4_trials *trials, int timings, int *best, int most) {
    int count = 0;
    for (int i = 0; i < trials->count; i++) {
        double score = fp4_search_score(&trials->items[i]);
        if (isinf(score) || fp4_search_timings(&trials->items[i]) < timings)
            continue;
        int at = count;
        count += count < most;
        for (; at > 0 && fp4_search_score(&trials->items[best[at - 1]]) > score; at--)
            if (at < most)
                best[at] = best[at - 1];
        if (at < most)
            best[at] = i;
    }
    return count;
}
