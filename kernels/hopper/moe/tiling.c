#include "kernels/hopper/moe/tiling.h"

#include "kernels/packed_bits.h"
#include "support/sizes.h"

static int64_t reserve(int64_t *end, int64_t bytes) {
    int64_t start = *end;
    *end += fp4_round_up(bytes, FP4_ALIGNMENT);
    return start;
}

fp4_moe_workspace fp4_moe_workspace_of(fp4_shape shape, const fp4_moe_tiling *tiling) {
    int64_t pairs = shape.m * tiling->top;
    fp4_moe_workspace at = {0};
    at.counts = reserve(&at.end, 12);
    at.tiles = reserve(&at.end, 16 * (int64_t)tiling->most_tiles);
    at.tokens = reserve(&at.end, 4 * pairs);
    at.places = reserve(&at.end, 4 * pairs);
    at.hidden = reserve(&at.end, 2 * (pairs + FP4_SPARE_ROWS) * shape.n);
    /* The first product has read the gathered rows before the second writes. */
    at.gathered = at.outputs = reserve(&at.end, (4 * pairs + 2 * FP4_SPARE_ROWS) * shape.k);
    return at;
}

/* Every tile has a pair, and an expert has at most one that is not full. */
static fp4_status count_tiles(fp4_shape shape, fp4_moe_tiling *tiling, fp4_error *error) {
    int64_t pairs = shape.m * tiling->top;
    int64_t most = fp4_min(pairs, shape.l + pairs / tiling->tokens);
    int64_t widest = fp4_max(2 * shape.n, shape.k);
    if (pairs > INT32_MAX / 8 || most * fp4_divide_up(widest, FP4_WARP_COLS) > INT32_MAX / 2 ||
        pairs * widest / 8 > UINT32_MAX)
        return fp4_fail(error, FP4_UNSUPPORTED, "has too many pairs to count in 32 bits");
    if (tiling->sorts_itself && pairs > FP4_FEW_PAIRS)
        return fp4_fail(error, FP4_UNSUPPORTED, "takes up to %d pairs of a token and an expert",
                        FP4_FEW_PAIRS);
    tiling->most_tiles = (int)most;
    return FP4_OK;
}

fp4_status fp4_complete_staged_moe(fp4_format format, fp4_shape shape, int64_t shared_bytes,
                                   fp4_moe_tiling *tiling, fp4_error *error) {
    FP4_TRY(count_tiles(shape, tiling, error));
    for (int i = 0; i < 2; i++) {
        fp4_linear_tiling dense = {.tokens = tiling->tokens, .cols = tiling->cols[i], .along = 1};
        FP4_TRY(fp4_complete_staged_tiling(format, fp4_moe_product(shape, tiling->activation, i),
                                           shared_bytes, &dense, error));
        tiling->blocks[i] = tiling->most_tiles * dense.col_tiles;
        tiling->shared_bytes[i] = dense.shared_bytes;
    }
    return FP4_OK;
}

/* The second product's blocks start early, and would pile up on the idle SMs. So they claim too
 * much shared memory for more than `resident` to fit. */
static void keep_apart(int64_t most_of_a_block, int64_t resident, int *bytes) {
    *bytes = (int)fp4_max(*bytes, fp4_shared_of_one(most_of_a_block, resident + 1) + 1024);
}

fp4_status fp4_complete_grouped_moe(fp4_format format, fp4_shape shape, int64_t shared_bytes,
                                    int sms, fp4_moe_tiling *tiling, fp4_error *error) {
    FP4_TRY(count_tiles(shape, tiling, error));
    int routes = FP4_PIECE_QUEUE_BYTES + (tiling->sorts_itself ? FP4_FEW_PAIRS_BYTES : 0);
    for (int i = 0; i < 2; i++) {
        fp4_linear_tiling dense = {
            .tokens = tiling->tokens, .cols = tiling->cols[i], .stages = tiling->stages[i]};
        int64_t resident = fp4_moe_resident(tiling->tokens, tiling->cols[i]);
        FP4_TRY(fp4_complete_persistent_tiling(
            format, fp4_moe_product(shape, tiling->activation, i),
            fp4_shared_of_one(shared_bytes, resident) - routes, sms, &dense, error));
        tiling->stages[i] = dense.stages;
        tiling->blocks[i] =
            (int)fp4_min(resident * sms, (int64_t)tiling->most_tiles * dense.col_tiles);
        tiling->shared_bytes[i] = dense.shared_bytes + routes;
        if (i == 1 && resident > 1)
            keep_apart(shared_bytes, resident, &tiling->shared_bytes[i]);
    }
    return FP4_OK;
}

fp4_status fp4_complete_moe_by_token(fp4_format format, fp4_shape shape, int64_t shared_bytes,
                                     int sms, fp4_moe_tiling *tiling, fp4_error *error) {
    FP4_TRY(count_tiles(shape, tiling, error));
    int64_t stage_bytes = fp4_strip_bytes(fp4_block_size(format), FP4_STREAM_DEPTH);
    for (int i = 0; i < 2; i++) {
        fp4_shape product = fp4_moe_product(shape, tiling->activation, i);
        int rows = i == 0 ? 1 : tiling->top, warps = rows * tiling->cols[i] / FP4_STRIP_ROWS;
        if (warps > FP4_MOST_STREAM_WARPS)
            return fp4_fail(error, FP4_UNSUPPORTED, "has over %d warps", FP4_MOST_STREAM_WARPS);
        tiling->stages[i] =
            (int)fp4_min(tiling->stages[i], fp4_divide_up(product.k, FP4_STREAM_DEPTH));
        tiling->blocks[i] =
            (int)(shape.m * tiling->top / rows * fp4_divide_up(product.n, tiling->cols[i]));
        int64_t bytes = FP4_STREAM_HEAD_BYTES + 2 * product.k * rows + FP4_STREAM_GAP_BYTES +
                        warps * (tiling->stages[i] * stage_bytes + FP4_STREAM_TAIL_BYTES);
        if (bytes > shared_bytes)
            return fp4_fail(error, FP4_UNSUPPORTED, "has too little shared memory for its rows");
        tiling->shared_bytes[i] = (int)bytes;
        if (i == 1 && tiling->blocks[i] <= sms)
            keep_apart(shared_bytes, 1, &tiling->shared_bytes[i]);
    }
    return FP4_OK;
}
