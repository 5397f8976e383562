/* What a search times next. Each function fills a batch from the trials so far, and adds to them
 * the candidates that it tries for the first time. */
#ifndef FP4_EXPERIMENTS_HARNESS_TUNING_SEARCH_H
#define FP4_EXPERIMENTS_HARNESS_TUNING_SEARCH_H

#include "experiments/harness/timing/bench.h"
#include "experiments/harness/tuning/space.h"

/* After this many timings, each with a graph of its own, a trial's worst time is believed. */
#define FP4_TRUSTED_TIMINGS 5

/* Trials to time together. One that is there twice is timed twice. */
typedef struct fp4_batch {
    int room, count;
    int trials[FP4_BATCH_JOBS];
} fp4_batch;

/* Each variant's preset, and whatever a crash left without a time. */
void fp4_propose_presets(fp4_space *space, fp4_trials *trials, fp4_batch *batch);

/* The plans that expect the least time, a few dozen for each variant that is not hopeless. */
void fp4_propose_promising(fp4_space *space, fp4_trials *trials, fp4_batch *batch);

/* The neighbours of the leaders, and then ever further from them. Empty when nothing is left. */
void fp4_propose_neighbours(fp4_space *space, fp4_trials *trials, fp4_batch *batch);

/* The leaders that may beat the best trusted trial, each until it is trusted too. */
void fp4_propose_challengers(const fp4_trials *trials, fp4_batch *batch);

/* The best few trusted trials, as often as there is room. */
void fp4_propose_finalists(const fp4_trials *trials, fp4_batch *batch);

#endif
