/* The routing of each kind of data. */
#include <math.h>

#include "experiments/problems/parts/moe.h"

/* Experts go by rank until the end, when the ranks are shuffled into ids. */
typedef struct router {
    int64_t tokens, top;
    int experts, touched;
    int32_t *ids;
    float *weights;
    fp4_random random;
} router;

static double draw_fraction(fp4_random *random) {
    return (double)(fp4_random_next(random) >> 11) * 0x1p-53;
}

static int is_among(int32_t id, const int32_t *ids, int64_t count) {
    while (count > 0 && ids[count - 1] != id)
        count--;
    return count > 0;
}

/* `ends` is the running sum of the popularities. */
static int32_t draw_rank(router *job, const double *ends, double total) {
    double point = draw_fraction(&job->random) * total;
    int first = 0, last = job->touched - 1;
    while (first < last) {
        int middle = (first + last) / 2;
        if (point < ends[middle])
            last = middle;
        else
            first = middle + 1;
    }
    return first;
}

/* A token repeats an expert only if there are too few. */
static void draw_ranks(router *job, fp4_routing routing) {
    double ends[FP4_MAX_BATCHES] = {0}, total = 0;
    for (int rank = 0; rank < job->touched; rank++)
        ends[rank] = total += fp4_popularity(routing, rank);
    for (int64_t pair = 0; pair < job->tokens * job->top; pair++) {
        int64_t earlier = pair % job->top % job->touched;
        do
            job->ids[pair] = draw_rank(job, ends, total);
        while (is_among(job->ids[pair], job->ids + pair - earlier, earlier));
    }
}

/* So that every seed reads as many experts as the floor counts. */
static void touch_the_rest(router *job) {
    int64_t counts[FP4_MAX_BATCHES] = {0};
    int pairs = (int)(job->tokens * job->top);
    for (int pair = 0; pair < pairs; pair++)
        counts[job->ids[pair]]++;
    for (int32_t rank = 0; rank < job->touched; rank++) {
        while (counts[rank] == 0) {
            int32_t *id = &job->ids[fp4_random_below(&job->random, pairs)];
            if (counts[*id] < 2)
                continue;
            counts[*id]--;
            counts[ *id = rank]++;
        }
    }
}

static void shuffle_ranks(router *job) {
    int32_t ids[FP4_MAX_BATCHES] = {0};
    for (int32_t id = 0; id < job->experts; id++) {
        int place = fp4_random_below(&job->random, id + 1);
        ids[id] = ids[place];
        ids[place] = id;
    }
    for (int64_t pair = 0; pair < job->tokens * job->top; pair++)
        job->ids[pair] = ids[job->ids[pair]];
}

/* They add up to 1, but in narrow data they are powers of two, and in wide data some are negative.
 */
static void draw_weights(router *job, fp4_data kind, float *weights) {
    float total = 0;
    for (int64_t slot = 0; slot < job->top; slot++)
        total += weights[slot] = (float)(0.25 + draw_fraction(&job->random));
    for (int64_t slot = 0; slot < job->top; slot++) {
        weights[slot] /= kind == FP4_DATA_WIDE && slot % 3 == 1 ? -total : total;
        if (kind == FP4_DATA_NARROW)
            weights[slot] = fp4_random_below(&job->random, 2) ? 0.5F : 1;
    }
}

/* One expert has every token that has any, and a third have none. Among the other slots are -1, ids
 * out of range, a repeat and a weight of 0. What is skipped has a weight of NaN. */
static void make_special(router *job) {
    const int32_t skipped[] = {-1, job->experts, -1, INT32_MIN, -2, INT32_MAX, 1 << 16};
    int32_t favourite = job->experts - 1;
    for (int64_t pair = 0, skips = 0; pair < job->tokens * job->top; pair++) {
        int64_t token = pair / job->top, turn = (pair + token) % job->top;
        int64_t kind = (token + turn) % 5;
        int32_t *id = &job->ids[pair];
        if (turn == 0 || kind == 2 || *id % 3 == 1)
            *id = favourite;
        if (turn > 0 && kind == 4)
            job->weights[pair] = 0;
        if (token % 11 == 4 || (turn > 0 && kind % 2 == 1)) {
            *id = skipped[skips++ % FP4_COUNT(skipped)];
            job->weights[pair] = NAN;
        }
    }
}

void fp4_moe_draw_routing(fp4_inputs *inputs, fp4_data kind, fp4_random random) {
    const fp4_instance *instance = &inputs->instance;
    const fp4_moe_args *args = (const fp4_moe_args *)&inputs->host;
    router job = {.tokens = instance->task.shape.m,
                  .top = fp4_instance_option(instance, "top"),
                  .experts = (int)instance->task.shape.l,
                  .touched = (int)fp4_touched_experts(instance),
                  .ids = (int32_t *)args->ids,
                  .weights = (float *)args->routing_weights,
                  .random = random};
    draw_ranks(&job, (fp4_routing)fp4_instance_option(instance, "routing"));
    touch_the_rest(&job);
    shuffle_ranks(&job);
    for (int64_t token = 0; token < job.tokens; token++)
        draw_weights(&job, kind, job.weights + token * job.top);
    if (kind == FP4_DATA_SPECIAL)
        make_special(&job);
}
