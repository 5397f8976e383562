#include "experiments/harness/tuning/search.h"

#include <math.h>

enum { PROMISING = 24, LEADERS = 3, FINALISTS = 4, MOST_FAILURES = 4 };

/* A challenger must be this close to the best, and a finalist that close. Single timings flatter,
 * so a challenger must also lead a trusted trial by more than the noise. */
static const double CHALLENGE_RANGE = 1.5, FINAL_RANGE = 1.1, CLEAR_LEAD = 0.98;

typedef struct standing {
    int tried, failed;
    int best; /* a trial, or -1 */
} standing;

static double score_of(const fp4_trials *trials, int trial) {
    return trial < 0 ? INFINITY : fp4_search_score(&trials->items[trial]);
}

static double best_score(const fp4_trials *trials, int timings) {
    int best = -1;
    (void)fp4_trials_rank(trials, timings, &best, 1);
    return score_of(trials, best);
}

static standing standing_of(const fp4_space *space, const fp4_trials *trials, int family) {
    standing own = {.best = -1};
    for (int i = 0; i < trials->count; i++) {
        if (space->candidates[trials->items[i].candidate].family != family)
            continue;
        own.tried++;
        own.failed += trials->items[i].has_failed;
        own.best = score_of(trials, i) < score_of(trials, own.best) ? i : own.best;
    }
    return own;
}

/* The more a variant has been tried, the less it can still gain. One that keeps failing costs too
 * much, since each failure may be a new worker or a timeout. */
static int is_hopeless(const fp4_trials *trials, standing own) {
    double gain = own.tried < 8 ? 2.5 : own.tried < 2 * PROMISING ? 1.5 : 1.2;
    return own.failed >= MOST_FAILURES ||
           (own.best >= 0 && score_of(trials, own.best) > gain * best_score(trials, 1));
}

static void repeat(fp4_batch *batch, int trial, int times) {
    for (; times > 0 && batch->count < batch->room; times--)
        batch->trials[batch->count++] = trial;
}

/* Returns whether it was added. */
static int try_out(fp4_space *space, fp4_trials *trials, fp4_batch *batch, int candidate) {
    if (space->candidates[candidate].is_tried || batch->count == batch->room ||
        trials->count == FP4_MAX_TRIALS)
        return 0;
    fp4_space_mark_tried(space, candidate);
    trials->items[trials->count] = (fp4_search_trial){.candidate = candidate};
    repeat(batch, trials->count++, 1);
    return 1;
}

void fp4_propose_presets(fp4_space *space, fp4_trials *trials, fp4_batch *batch) {
    for (int i = 0; i < trials->count; i++) {
        const fp4_search_trial *trial = &trials->items[i];
        int family = space->candidates[trial->candidate].family;
        if (!trial->has_failed && fp4_search_timings(trial) == 0 &&
            !is_hopeless(trials, standing_of(space, trials, family)))
            repeat(batch, i, 1);
    }
    for (int i = 0; i < space->family_count; i++)
        try_out(space, trials, batch, space->families[i].preset);
}

/* Plans that expect the same time differ only in what the estimate ignores, so the first, which is
 * nearest to the preset, stands for them all. */
static int try_promising(fp4_space *space, fp4_trials *trials, fp4_batch *batch,
                         const fp4_family *family) {
    const fp4_candidate *all = space->candidates;
    for (int i = family->first; i < family->end; i++) {
        int is_new = i == family->first || all[i].expected_clocks == 0 ||
                     all[i].expected_clocks != all[i - 1].expected_clocks;
        if (is_new && try_out(space, trials, batch, i))
            return 1;
    }
    return 0;
}

/* The variants take turns, each until it has `most` trials. */
static void add_promising(fp4_space *space, fp4_trials *trials, fp4_batch *batch, int most) {
    for (int added = 1; added;) {
        added = 0;
        for (int i = 0; i < space->family_count; i++) {
            standing own = standing_of(space, trials, i);
            if (own.tried < most && !is_hopeless(trials, own))
                added |= try_promising(space, trials, batch, &space->families[i]);
        }
    }
}

void fp4_propose_promising(fp4_space *space, fp4_trials *trials, fp4_batch *batch) {
    add_promising(space, trials, batch, PROMISING);
}

/* Up to `most` candidates that differ from a trial in at most `distance` parameters. */
static void add_near(fp4_space *space, fp4_trials *trials, fp4_batch *batch, int trial,
                     int distance, int most) {
    const fp4_candidate *centre = &space->candidates[trials->items[trial].candidate];
    const fp4_family *family = &space->families[centre->family];
    if (is_hopeless(trials, standing_of(space, trials, centre->family)))
        return;
    for (int i = family->first; i < family->end && most > 0; i++)
        if (fp4_config_distance(&space->candidates[i].config, &centre->config) <= distance)
            most -= try_out(space, trials, batch, i);
}

void fp4_propose_neighbours(fp4_space *space, fp4_trials *trials, fp4_batch *batch) {
    int leaders[LEADERS];
    int count = fp4_trials_rank(trials, 1, leaders, LEADERS), room = batch->room;
    if (count > 0) {
        /* A lucky timing should not steer the search for long. */
        repeat(batch, leaders[0], fp4_search_timings(&trials->items[leaders[0]]) == 1 ? 2 : 0);
        add_near(space, trials, batch, leaders[0], 1, room);
    }
    for (int i = 0; i < space->family_count; i++) {
        int best = standing_of(space, trials, i).best;
        if (best >= 0)
            add_near(space, trials, batch, best, 1, room / 4);
    }
    for (int i = 1; i < count; i++)
        add_near(space, trials, batch, leaders[i], 1, room / 4);
    /* Some parameters only pay together. */
    if (count > 0)
        add_near(space, trials, batch, leaders[0], 2, (room - batch->count + 1) / 2);
    add_promising(space, trials, batch, FP4_MAX_TRIALS);
    for (int distance = 1; distance <= FP4_MAX_PARAMETERS; distance++) {
        for (int i = 0; i < space->family_count && batch->count < room; i++) {
            int best = standing_of(space, trials, i).best;
            if (best >= 0)
                add_near(space, trials, batch, best, distance, room);
        }
    }
}

void fp4_propose_challengers(const fp4_trials *trials, fp4_batch *batch) {
    int leaders[FP4_BATCH_JOBS];
    int count = fp4_trials_rank(trials, 1, leaders, FP4_BATCH_JOBS);
    double bar = fmin(CLEAR_LEAD * best_score(trials, FP4_TRUSTED_TIMINGS),
                      CHALLENGE_RANGE * best_score(trials, 1));
    for (int i = 0; i < count; i++) {
        const fp4_search_trial *trial = &trials->items[leaders[i]];
        int missing = FP4_TRUSTED_TIMINGS - fp4_search_timings(trial);
        if (fp4_search_score(trial) <= bar && batch->count + missing <= batch->room)
            repeat(batch, leaders[i], missing);
    }
}

void fp4_propose_finalists(const fp4_trials *trials, fp4_batch *batch) {
    int best[FINALISTS];
    int count = fp4_trials_rank(trials, FP4_TRUSTED_TIMINGS, best, FINALISTS);
    while (count > 1 && score_of(trials, best[count - 1]) > FINAL_RANGE * score_of(trials, best[0]))
        count--;
    int each = count > 0 ? batch->room / (count > 1 ? count : FINALISTS) : 0;
    for (int turn = 0; turn < each; turn++)
        for (int i = 0; i < count; i++)
            repeat(batch, best[i], 1);
}
