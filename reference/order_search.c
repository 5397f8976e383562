/* Searching the orders, the simplest first. Each is tried on outputs that rounding changed, where a
 * wrong one fails at once, and the first that gives those is judged on all. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "reference/float_mode.h"
#include "reference/order.h"
#include "reference/ranges.h"
#include "support/line.h"
#include "support/pool.h"

enum { WITNESSES = 64, LEAST_WITNESSES = 32, MOST_PARTS = 64, MOST_JUDGED = 4, MOST_RUNS = 3 };

typedef struct run {
    fp4_product product; /* room for operands of our own */
    fp4_linear linear;
    fp4_dense operands;
    const void *got;
    fp4_expected *expected;
    int64_t witnesses[WITNESSES];
    int witness_count;
} run;

typedef struct search {
    run runs[MOST_RUNS]; /* the first two are searched with, and the third only confirms */
    int run_count, judged;
    fp4_dense_shape shape;
    int factor_rounds, has_bias;
    fp4_discovery *discovery;
    fp4_status status;
    fp4_error *error;
} search;

static int differs(const search *job, const run *one, int64_t index) {
    float got = fp4_load(job->shape.out_type, one->got, index);
    return isfinite(got) &&
           got != fp4_load(job->shape.out_type, fp4_expected_values(one->expected), index);
}

static fp4_status choose_witnesses(const search *job, run *one, int threads) {
    FP4_TRY(fp4_dense_expected_create(one->operands, threads, &one->expected, job->error));
    int64_t outputs = job->shape.m * job->shape.n, total = 0;
    for (int64_t i = 0; i < outputs; i++)
        total += differs(job, one, i);
    int64_t wanted = fp4_min(total, WITNESSES);
    for (int64_t i = 0, seen = 0; wanted > 0 && one->witness_count < wanted; i++)
        if (differs(job, one, i) && seen++ == one->witness_count * total / wanted)
            one->witnesses[one->witness_count++] = i;
    return FP4_OK;
}

static int gives_witnesses(const search *job, const run *one, const fp4_order *order) {
    fp4_dtype type = job->shape.out_type;
    for (const int64_t *at = one->witnesses; at < one->witnesses + one->witness_count; at++) {
        float value = fp4_order_at(order, one->operands, *at / job->shape.n, *at % job->shape.n);
        if (fp4_round_and_move(type, value, 0) != fp4_load(type, one->got, *at))
            return 0;
    }
    return 1;
}

static int is_over(const search *job) {
    return job->discovery->found || job->status != FP4_OK || job->judged == MOST_JUDGED;
}

static void try_order(search *job, const fp4_order *order) {
    for (int i = 0; i < fp4_min(job->run_count, 2); i++)
        if (is_over(job) || !gives_witnesses(job, &job->runs[i], order))
            return;
    job->judged++;
    for (run *one = job->runs; one < job->runs + job->run_count; one++) {
        fp4_judgement judgement;
        job->status =
            fp4_order_judge(order, one->operands, one->expected, one->got, &judgement, job->error);
        if (job->status != FP4_OK || judgement.verdict > FP4_MODEL)
            return;
    }
    *job->discovery = (fp4_discovery){.found = 1, .order = *order};
}

static void try_endings(search *job, fp4_order order) {
    int merges = order.parts > 2 ? FP4_MERGE_TREE + 1 : 1;
    for (order.merge = 0; (int)order.merge < merges; order.merge++)
        for (order.scales_parts = 0; order.scales_parts <= (job->factor_rounds && order.parts > 1);
             order.scales_parts++)
            for (order.rounds_before_bias = 0;
                 order.rounds_before_bias <= (job->factor_rounds && job->has_bias);
                 order.rounds_before_bias++)
                try_order(job, &order);
}

/* Where the tiles divide evenly, neither their size nor the way of splitting them matters. */
static void try_splits(search *job, fp4_order order) {
    int64_t k = job->shape.k, tiles = fp4_divide_up(k, order.tile);
    int is_even = k % (order.tile * order.parts) == 0 || order.parts == 1;
    int is_new = !is_even || order.deinterleaves || order.tile == 16;
    int splits = tiles % order.parts == 0 ? 1 : FP4_SPLIT_IN_TURN;
    for (order.split = 0; is_new && order.parts <= tiles && (int)order.split < splits;
         order.split++)
        if (order.split != FP4_SPLIT_LAST_SHORT ||
            (order.parts - 1) * fp4_divide_up(tiles, order.parts) < tiles)
            try_endings(job, order);
    order.split = FP4_SPLIT_IN_TURN;
    if (order.parts > 1 && order.parts < tiles)
        try_endings(job, order);
}

static void try_all(search *job) {
    const fp4_tensor_core cores[] = {fp4_hopper_core, fp4_ampere_core, {0, 0}};
    for (int i = 0; i < 2 * FP4_COUNT(cores); i++) {
        fp4_order order = {.core = cores[i / 2], .deinterleaves = i % 2};
        /* Past the most splits, each tile is a part, as when sums leave the tensor core at each. */
        for (int parts = 1; parts <= MOST_PARTS + 1 && !is_over(job); parts++) {
            for (order.tile = order.deinterleaves ? 32 : 16; order.tile <= 512; order.tile *= 2) {
                order.parts = parts > MOST_PARTS ? fp4_divide_up(job->shape.k, order.tile) : parts;
                if (parts > MOST_PARTS && order.parts > MOST_PARTS)
                    try_endings(job, order);
                else if (parts <= MOST_PARTS && (parts <= 16 || !order.deinterleaves))
                    try_splits(job, order);
            }
        }
    }
}

static fp4_line describe_parts(const fp4_order *order, int64_t k) {
    static const char *const merges[] = {"", " from the last", " as a tree"};
    int64_t tiles = fp4_divide_up(k, order->tile);
    fp4_line size =
        fp4_linef("of up to %" PRId64, fp4_divide_up(tiles, order->parts) * order->tile);
    if (order->parts == 1)
        return fp4_linef("K in one f32 sum");
    if (order->split == FP4_SPLIT_IN_TURN)
        size = fp4_linef("that take tiles of %" PRId64 " in turn", order->tile);
    else if (k % (order->tile * order->parts) == 0)
        size = fp4_linef("of %" PRId64, k / order->parts);
    return fp4_linef("K in %" PRId64 " parts %s, %sadded in f32%s", order->parts, size.text,
                     order->scales_parts ? "scaled and then " : "", merges[order->merge]);
}

static void describe(fp4_discovery *discovery, int64_t k) {
    const fp4_order *order = &discovery->order;
    const char *unit = order->core.group == fp4_hopper_core.group ? ""
                       : order->core.group                        ? ", as Ampere's tensor cores sum"
                                                                  : ", a product at a time";
    fp4_line note = fp4_linef("%s%s", describe_parts(order, k).text, unit);
    if (order->deinterleaves)
        note = fp4_linef("%s; even k before odd in each %" PRId64, note.text, order->tile);
    (void)snprintf(discovery->note, sizeof discovery->note, "%.*s", (int)sizeof discovery->note - 1,
                   note.text);
}

static fp4_status run_search(search *job, int threads) {
    fp4_dense given = job->runs[job->run_count > 1].operands;
    job->has_bias = given.linear && given.linear->bias.values;
    for (int64_t i = 0; i < job->shape.n * job->shape.sides; i++) {
        double factor = fabs(fp4_dense_factor(given, (int)(i / job->shape.n), i % job->shape.n));
        job->factor_rounds |= factor != 0 && fp4_lowest_bit(factor) != factor;
    }
    for (int i = 0; i < job->run_count && job->status == FP4_OK; i++)
        job->status = choose_witnesses(job, &job->runs[i], threads);
    if (job->status == FP4_OK && job->runs[0].witness_count >= LEAST_WITNESSES)
        try_all(job);
    if (job->discovery->found)
        describe(job->discovery, job->shape.k);
    for (int i = 0; i < MOST_RUNS; i++)
        fp4_expected_destroy(job->runs[i].expected);
    return job->status;
}

fp4_status fp4_find_order(fp4_dense operands, const void *got, int threads,
                          fp4_discovery *discovery, fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    *discovery = (fp4_discovery){0};
    FP4_TRY(fp4_dense_validate(operands, error));
    search job = {.runs = {{.operands = operands, .got = got}},
                  .run_count = 1,
                  .shape = fp4_dense_shape_of(operands),
                  .discovery = discovery,
                  .error = error};
    return run_search(&job, threads);
}

/* Copies the first half of each row's blocks over the second, in reverse and turned by `turn`, and
 * with `flip` applied to each byte. If there is a flip, an odd block in the middle becomes zeros.
 */
typedef struct mirror {
    fp4_pool *pool;
    int64_t blocks, turn;
    fp4_error *error;
    int has_failed;
} mirror;

static const uint8_t *mirrored(mirror *how, const void *array, int64_t rows, int64_t block_bytes,
                               uint8_t flip) {
    int64_t half = how->blocks / 2, row_bytes = how->blocks * block_bytes;
    uint8_t *copy = fp4_pool_alloc(how->pool, rows * row_bytes, 1, how->error);
    how->has_failed |= !copy;
    for (int64_t r = 0; copy && r < rows; r++) {
        uint8_t *row =
            memcpy(copy + r * row_bytes, (const uint8_t *)array + r * row_bytes, (size_t)row_bytes);
        if (flip && how->blocks % 2)
            memset(row + half * block_bytes, 0, (size_t)block_bytes);
        for (int64_t block = 0; block < half; block++)
            for (int64_t i = 0, to = how->blocks - 1 - (block + how->turn) % half; i < block_bytes;
                 i++)
                row[to * block_bytes + i] = row[block * block_bytes + i] ^ flip;
    }
    return copy;
}

static void mirror_matrix(mirror *how, fp4_matrix *matrix, uint8_t flip) {
    matrix->data =
        mirrored(how, matrix->data, matrix->rows, fp4_block_size(matrix->format) / 2, flip);
    matrix->scales = mirrored(how, matrix->scales, matrix->rows, 1, 0);
}

/* The last B is negated in its second half. A bias would hide what is left, so it becomes zeros. */
static fp4_status make_cancelling(mirror how, run *one) {
    enum { SIGNS = 0x88 };
    if (one->operands.product) {
        one->product = *one->operands.product;
        one->operands.product = &one->product;
        mirror_matrix(&how, &one->product.a, 0);
        mirror_matrix(&how, &one->product.b[one->product.gated != 0], SIGNS);
        return how.has_failed ? FP4_NO_MEMORY : FP4_OK;
    }
    fp4_linear *linear = &one->linear;
    *linear = *one->operands.linear;
    one->operands.linear = linear;
    int64_t block_bytes =
        (int64_t)fp4_block_size(linear->b.format) * fp4_dtype_size(linear->a.type);
    linear->a.values = mirrored(&how, linear->a.values, linear->a.rows, block_bytes, 0);
    mirror_matrix(&how, &linear->b, SIGNS);
    if (linear->bias.values) {
        linear->bias.values = fp4_pool_alloc(how.pool, linear->b.rows, sizeof(float), how.error);
        how.has_failed |= !linear->bias.values;
    }
    return how.has_failed ? FP4_NO_MEMORY : FP4_OK;
}

static fp4_status call_kernel(search *job, fp4_dense operands, fp4_dense_kernel kernel,
                              fp4_pool *pool) {
    fp4_dense_shape shape = job->shape;
    int64_t blocks = shape.k / fp4_block_size(shape.format);
    for (int i = 0; i < job->run_count; i++) {
        run *one = &job->runs[i];
        void *c =
            fp4_pool_alloc(pool, shape.m * shape.n, fp4_dtype_size(shape.out_type), job->error);
        if (!c)
            return FP4_NO_MEMORY;
        *one = (run){.operands = operands, .got = c};
        if (i != 1)
            FP4_TRY(make_cancelling((mirror){pool, blocks, i ? blocks / 5 + 1 : 0, job->error, 0},
                                    one));
        FP4_TRY(kernel.run(kernel.context, one->operands, c, job->error));
    }
    return FP4_OK;
}

fp4_status fp4_discover_order(fp4_dense operands, fp4_dense_kernel kernel, int threads,
                              fp4_discovery *discovery, fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    *discovery = (fp4_discovery){0};
    FP4_TRY(fp4_dense_validate(operands, error));
    search job = {.run_count = MOST_RUNS,
                  .shape = fp4_dense_shape_of(operands),
                  .discovery = discovery,
                  .error = error};
    if (job.shape.m * job.shape.n < LEAST_WITNESSES || job.shape.k == 0)
        return FP4_OK;
    fp4_pool pool = {0};
    fp4_status status = call_kernel(&job, operands, kernel, &pool);
    if (status == FP4_OK)
        status = run_search(&job, threads);
    fp4_pool_free(&pool);
    return status;
}
