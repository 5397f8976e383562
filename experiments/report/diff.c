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
    double doubt = isnan(noise) ? FP4_DIFF_UNKNOWN_NOISE : noise;
    if (fmax(ratio, 1 / ratio) - 1 > fmax(threshold, doubt))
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

int fp4_pair_is_lost(const fp4_pair *pair) {
    return pair->before && pair->before->verdict < FP4_FAIL &&
           (!pair->after || pair->after->verdict == FP4_SKIPPED);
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
    const fp4_row **partners;     /* of each row of `after`, or NULL */
    char *taken;                  /* each row of `before` */
    const fp4_row **olds, **news; /* room to sort a case's rows */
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
    match->diff->lost += fp4_pair_is_lost(&pair);
}

/* How many rows from `start` have the case of `row`, and how many of those are the default's. */
static int64_t count_case(const matcher *match, const fp4_rows *rows, int64_t start,
                          const fp4_row *row, int64_t *defaults) {
    int64_t end = start;
    for (*defaults = 0; end < rows->count && case_order(match, row, &rows->items[end]) == 0; end++)
        *defaults += !*rows->items[end].asked;
    return end - start;
}

/* What two rows of a case must share to pair, from the likeliest pairs down. A default pairs with
 * the other run's default even if its values changed, since that change is what the user gets. */
enum { ONLY_DEFAULTS = 1, ONLY_ASKED = 2, SAME_CONFIG = 4, SAME_ASKED = 8, SAME_SEED = 16 };
static const int rules[] = {ONLY_DEFAULTS,
                            SAME_CONFIG | SAME_ASKED | SAME_SEED,
                            SAME_CONFIG | SAME_ASKED,
                            SAME_CONFIG | SAME_SEED,
                            SAME_CONFIG,
                            ONLY_ASKED | SAME_ASKED};

static int key_order(const fp4_row *a, const fp4_row *b, int rule) {
    int order = rule & SAME_CONFIG ? strcmp(a->config, b->config) : 0;
    order = order || !(rule & SAME_ASKED) ? order : strcmp(a->asked, b->asked);
    return order || !(rule & SAME_SEED) ? order : (a->seed > b->seed) - (a->seed < b->seed);
}

static int stable_key_order(const void *left, const void *right, void *rule) {
    const fp4_row *a = *(const fp4_row *const *)left, *b = *(const fp4_row *const *)right;
    int order = key_order(a, b, *(const int *)rule);
    return order ? order : (a > b) - (a < b);
}

static int is_subject(const fp4_row *row, int rule) {
    return !(rule & (*row->asked ? ONLY_DEFAULTS : ONLY_ASKED));
}

/* Sorts each run's unpaired rows by the rule's key, and walks the two lists together. */
static void pair_by(matcher *match, int rule, int64_t old_end, int64_t new_end) {
    const fp4_row *before = match->before->items, *after = match->after->items;
    size_t olds = 0, news = 0;
    for (int64_t o = match->next_before; o < old_end; o++)
        if (!match->taken[o] && is_subject(&before[o], rule))
            match->olds[olds++] = &before[o];
    for (int64_t n = match->next_after; n < new_end; n++)
        if (!match->partners[n] && is_subject(&after[n], rule))
            match->news[news++] = &after[n];
    qsort_r(match->olds, olds, sizeof(const fp4_row *), stable_key_order, &rule);
    qsort_r(match->news, news, sizeof(const fp4_row *), stable_key_order, &rule);
    for (size_t o = 0, n = 0; o < olds && n < news;) {
        int order = key_order(match->olds[o], match->news[n], rule);
        if (order == 0) {
            match->partners[match->news[n] - after] = match->olds[o];
            match->taken[match->olds[o] - before] = 1;
        }
        o += order <= 0;
        n += order >= 0;
    }
}

static void pair_case(matcher *match, const fp4_row *row) {
    int64_t old_defaults = 0, new_defaults = 0;
    int64_t old_end = match->next_before +
                      count_case(match, match->before, match->next_before, row, &old_defaults);
    int64_t new_end =
        match->next_after + count_case(match, match->after, match->next_after, row, &new_defaults);
    for (int i = 0; i < FP4_COUNT(rules); i++)
        if (rules[i] != ONLY_DEFAULTS || (old_defaults == 1 && new_defaults == 1))
            pair_by(match, rules[i], old_end, new_end);
    for (int64_t n = match->next_after; n < new_end; n++)
        add_pair(match, judge(match->partners[n], &match->after->items[n], match->threshold));
    for (int64_t o = match->next_before; o < old_end; o++) {
        const fp4_row *before = &match->before->items[o];
        if (!match->taken[o])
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
    matcher match = {before, after, .threshold = threshold, .diff = diff};
    match.partners = fp4_pool_alloc(pool, after->count + 1, sizeof(fp4_row *), error);
    match.taken = fp4_pool_alloc(pool, before->count + 1, 1, error);
    match.olds = fp4_pool_alloc(pool, before->count + 1, sizeof(fp4_row *), error);
    match.news = fp4_pool_alloc(pool, after->count + 1, sizeof(fp4_row *), error);
    if (!diff->pairs || !match.partners || !match.taken || !match.olds || !match.news)
        return FP4_NO_MEMORY;
    while (match.next_before < before->count || match.next_after < after->count) {
        int is_old = match.next_after == after->count ||
                     (match.next_before < before->count &&
                      case_order(&match, &before->items[match.next_before],
                                 &after->items[match.next_after]) < 0);
        pair_case(&match,
                  is_old ? &before->items[match.next_before] : &after->items[match.next_after]);
    }
    return FP4_OK;
}
