#include "experiments/report/diff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *fp4_change_name(fp4_change change) {
    static const char *const names[FP4_CHANGE_COUNT] = {
        "same", "faster", "slower", "unclear", "fixed", "broken", "changed", "added", "removed"};
    return names[change];
}

static fp4_change compare_times(double ratio, double noise, double threshold) {
    if (isnan(noise))
        return FP4_CHANGE_UNCLEAR;
    if (fmax(ratio, 1 / ratio) - 1 > fmax(threshold, noise))
        return ratio < 1 ? FP4_CHANGE_FASTER : FP4_CHANGE_SLOWER;
    return noise <= fmax(threshold, FP4_DIFF_QUIET) ? FP4_CHANGE_SAME : FP4_CHANGE_UNCLEAR;
}

static fp4_pair judge(const fp4_row *before, const fp4_row *after, double threshold) {
    fp4_pair pair = {before, after, after, FP4_CHANGE_SAME, NAN};
    if (!before) {
        pair.change = after->verdict == FP4_FAIL ? FP4_CHANGE_BROKEN : FP4_CHANGE_ADDED;
    } else if (fp4_row_is_timed(before) && fp4_row_is_timed(after)) {
        pair.noise = hypot(before->noise, after->noise);
        pair.change = compare_times(after->median_us / before->median_us, pair.noise, threshold);
    } else if (before->verdict == after->verdict) {
        if (fp4_row_is_timed(before) != fp4_row_is_timed(after))
            pair.change = FP4_CHANGE_UNCLEAR;
    } else if (after->verdict == FP4_FAIL) {
        pair.change = FP4_CHANGE_BROKEN;
    } else {
        int is_fixed = before->verdict == FP4_FAIL && after->verdict < FP4_FAIL;
        pair.change = is_fixed ? FP4_CHANGE_FIXED : FP4_CHANGE_VERDICT;
    }
    return pair;
}

static int has_one_device(const fp4_rows *rows) {
    for (int64_t i = 1; i < rows->count; i++)
        if (strcasecmp(rows->items[i].device, rows->items[0].device) != 0)
            return 0;
    return rows->count > 0;
}

typedef struct matcher {
    const fp4_rows *before, *after;
    int64_t next_before, next_after; /* the first rows not yet paired */
    double threshold;
    fp4_diff *diff;
} matcher;

/* Of cases: measurements, apart from their configuration and seed. */
static int case_order(const matcher *match, const fp4_row *a, const fp4_row *b) {
    if (!match->diff->across_devices)
        return fp4_case_order(a, b);
    fp4_row moved = *b;
    memcpy(moved.device, a->device, sizeof moved.device);
    return fp4_case_order(a, &moved);
}

static void add_pair(matcher *match, fp4_pair pair) {
    match->diff->pairs[match->diff->count++] = pair;
    match->diff->tally[pair.change]++;
}

/* How many rows from `start` have the case of `row`, and how many of those are the default's. */
static int64_t count_case(const matcher *match, const fp4_rows *rows, int64_t start,
                          const fp4_row *row, int64_t *defaults) {
    int64_t end = start;
    for (*defaults = 0; end < rows->count && case_order(match, row, &rows->items[end]) == 0; end++)
        *defaults += !*rows->items[end].asked;
    return end - start;
}

/* The lower the likelier a pair; 0 if they are none. A default pairs with the other run's default
 * even if its values changed, since that change is what the user gets. */
static int distance(const fp4_row *a, const fp4_row *b, int lone_defaults) {
    if (lone_defaults && !*a->asked && !*b->asked)
        return 1;
    int same_asked = strcmp(a->asked, b->asked) == 0;
    if (strcmp(a->config, b->config) == 0)
        return 2 + 2 * !same_asked + (a->seed != b->seed);
    return same_asked && *a->asked ? 6 : 0;
}

enum { MAX_DISTANCE = 6 };

/* `partners` and `taken` have a zeroed element for each row of `after` and of `before`. */
static void pair_case(matcher *match, const fp4_row *row, const fp4_row **partners, char *taken) {
    int64_t old_defaults = 0, new_defaults = 0;
    int64_t old_end = match->next_before +
                      count_case(match, match->before, match->next_before, row, &old_defaults);
    int64_t new_end =
        match->next_after + count_case(match, match->after, match->next_after, row, &new_defaults);
    int lone_defaults = old_defaults == 1 && new_defaults == 1;
    for (int wanted = 1; wanted <= MAX_DISTANCE; wanted++) {
        for (int64_t n = match->next_after; n < new_end; n++) {
            for (int64_t o = match->next_before; o < old_end && !partners[n]; o++) {
                const fp4_row *before = &match->before->items[o];
                if (!taken[o] &&
                    distance(before, &match->after->items[n], lone_defaults) == wanted) {
                    partners[n] = before;
                    taken[o] = 1;
                }
            }
        }
    }
    for (int64_t n = match->next_after; n < new_end; n++)
        add_pair(match, judge(partners[n], &match->after->items[n], match->threshold));
    for (int64_t o = match->next_before; o < old_end; o++) {
        const fp4_row *before = &match->before->items[o];
        if (!taken[o])
            add_pair(match, (fp4_pair){before, NULL, before, FP4_CHANGE_REMOVED, NAN});
    }
    match->next_before = old_end;
    match->next_after = new_end;
}

fp4_status fp4_diff_runs(const fp4_rows *before, const fp4_rows *after, double threshold,
                         fp4_pool *pool, fp4_diff *diff, fp4_error *error) {
    *diff = (fp4_diff){0};
    diff->has_many_devices = !has_one_device(before) || !has_one_device(after);
    diff->across_devices =
        !diff->has_many_devices && strcasecmp(before->items[0].device, after->items[0].device) != 0;
    diff->pairs = fp4_pool_alloc(pool, before->count + after->count + 1, sizeof(fp4_pair), error);
    const fp4_row **partners = fp4_pool_alloc(pool, after->count + 1, sizeof(fp4_row *), error);
    char *taken = fp4_pool_alloc(pool, before->count + 1, 1, error);
    if (!diff->pairs || !partners || !taken)
        return FP4_NO_MEMORY;
    matcher match = {before, after, 0, 0, threshold, diff};
    while (match.next_before < before->count || match.next_after < after->count) {
        int is_old = match.next_after == after->count ||
                     (match.next_before < before->count &&
                      case_order(&match, &before->items[match.next_before],
                                 &after->items[match.next_after]) < 0);
        pair_case(&match,
                  is_old ? &before->items[match.next_before] : &after->items[match.next_after],
                  partners, taken);
    }
    return FP4_OK;
}
