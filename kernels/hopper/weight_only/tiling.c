#include "kernels/hopper/weight_only/tiling.h"

#include "kernels/packed_bits.h"
#include "support/sizes.h"

enum { GROUP_COLS = 64, PART_DEPTH = 128, BAND_TOKENS = 1024, SHORTEST_RUN = 512 };

static int stage_bytes(fp4_format format, const fp4_linear_tiling *tiling) {
    return 2 * tiling->tokens * tiling->depth +
           tiling->cols / FP4_STRIP_ROWS *
               (int)fp4_strip_bytes(fp4_block_size(format), tiling->depth);
}

static fp4_status count_tiles(fp4_shape shape, fp4_linear_tiling *tiling, fp4_error *error) {
    tiling->depth = FP4_STAGE_DEPTH(tiling->tokens);
    tiling->k_stages = (int)fp4_divide_up(shape.k, tiling->depth);
    tiling->token_tiles = (int)fp4_divide_up(shape.m, tiling->tokens);
    tiling->tile_tokens = (int)fp4_divide_up(shape.m, fp4_max(tiling->token_tiles, 1));
    tiling->col_tiles = (int)fp4_divide_up(shape.n, tiling->cols);
    int64_t bands = fp4_divide_up((int64_t)tiling->token_tiles * tiling->tokens, BAND_TOKENS);
    tiling->band_tiles = (int)fp4_divide_up(tiling->token_tiles, fp4_max(bands, 1));
    /* The same cuts whatever the depth, so that they do not depend on the tokens. */
    tiling->part_stages = (int)fp4_divide_up(fp4_divide_up(shape.k, PART_DEPTH), tiling->split) *
                          (PART_DEPTH / tiling->depth);
    if ((tiling->split - 1) * tiling->part_stages >= tiling->k_stages)
        return fp4_fail(error, FP4_UNSUPPORTED, "K is too short for %d parts", tiling->split);
    if ((int64_t)tiling->token_tiles * tiling->col_tiles * tiling->split > INT32_MAX / 2 ||
        tiling->token_tiles > UINT16_MAX)
        return fp4_fail(error, FP4_UNSUPPORTED, "has too many tiles for a grid");
    return FP4_OK;
}

static fp4_status count_warp_tiles(fp4_shape shape, fp4_linear_tiling *tiling, fp4_error *error) {
    tiling->split = 1;
    FP4_TRY(count_tiles(shape, tiling, error));
    if (tiling->cols / FP4_WARP_COLS * tiling->along > FP4_MOST_WARPS)
        return fp4_fail(error, FP4_UNSUPPORTED, "has over %d warps", FP4_MOST_WARPS);
    tiling->shared_bytes = (tiling->along - 1) * tiling->cols * tiling->tokens * (int)sizeof(float);
    return FP4_OK;
}

fp4_status fp4_complete_plain_tiling(fp4_shape shape, fp4_linear_tiling *tiling, fp4_error *error) {
    return count_warp_tiles(shape, tiling, error);
}

fp4_status fp4_complete_staged_tiling(fp4_format format, fp4_shape shape, int64_t shared_bytes,
                                      fp4_linear_tiling *tiling, fp4_error *error) {
    FP4_TRY(count_warp_tiles(shape, tiling, error));
    int padding = tiling->tokens * (FP4_STAGED_ROW_BYTES - 2 * tiling->depth);
    tiling->stages = FP4_STAGED_ROUNDS * tiling->along;
    tiling->shared_bytes = tiling->stages * (stage_bytes(format, tiling) + padding);
    if (tiling->shared_bytes > shared_bytes)
        return fp4_fail(error, FP4_UNSUPPORTED, "has too little shared memory for its stages");
    return FP4_OK;
}

static fp4_status count_warpgroup_tiles(fp4_shape shape, fp4_linear_tiling *tiling,
                                        fp4_error *error) {
    int most = FP4_MOST_WARPGROUPS(tiling->tokens);
    if (tiling->cols / GROUP_COLS * tiling->along > most)
        return fp4_fail(error, FP4_UNSUPPORTED, "%d tokens leave registers for %d warpgroups",
                        tiling->tokens, most);
    return count_tiles(shape, tiling, error);
}

/* Every warp along K comes back to its own stages, and has one to read while another is filled. */
static fp4_status size_ring(fp4_format format, int64_t bytes, int useful, fp4_linear_tiling *tiling,
                            fp4_error *error) {
    int64_t needed = fp4_round_up(useful, tiling->along);
    int64_t stages = fp4_min(fp4_min(tiling->stages, FP4_MOST_STAGES),
                             fp4_min(bytes / stage_bytes(format, tiling), needed));
    tiling->stages = (int)(stages - stages % tiling->along);
    if (tiling->stages < fp4_min(2 * tiling->along, needed))
        return fp4_fail(error, FP4_UNSUPPORTED, "has too little shared memory for its stages");
    tiling->shared_bytes = tiling->stages * stage_bytes(format, tiling);
    return FP4_OK;
}

fp4_status fp4_complete_split_tiling(fp4_format format, fp4_shape shape, int64_t shared_bytes,
                                     fp4_linear_tiling *tiling, fp4_error *error) {
    FP4_TRY(count_warpgroup_tiles(shape, tiling, error));
    tiling->blocks = tiling->token_tiles * tiling->col_tiles * tiling->split;
    int parts = tiling->along * tiling->split;
    tiling->inbox_slots = (int)fp4_divide_up(tiling->tokens / 8, tiling->split);
    int inbox = (parts > 1) * parts * (tiling->cols / FP4_STRIP_ROWS) * FP4_SUMS_BYTES *
                tiling->inbox_slots;
    int64_t room = shared_bytes - FP4_RING_BARRIER_BYTES;
    if (inbox > room)
        return fp4_fail(error, FP4_UNSUPPORTED, "has too little shared memory to add its parts");
    /* An inbox of its own spares the cluster a barrier. */
    int64_t ring =
        (int64_t)fp4_min(tiling->stages, tiling->part_stages) * stage_bytes(format, tiling);
    int is_apart = inbox <= fp4_max(room / 6, room - ring);
    FP4_TRY(size_ring(format, room - is_apart * inbox, tiling->part_stages, tiling, error));
    tiling->inbox_offset = is_apart * tiling->shared_bytes;
    tiling->shared_bytes =
        (int)fp4_max(tiling->shared_bytes, tiling->inbox_offset + inbox) + FP4_RING_BARRIER_BYTES;
    return FP4_OK;
}

fp4_status fp4_complete_persistent_tiling(fp4_format format, fp4_shape shape, int64_t shared_bytes,
                                          int sms, fp4_linear_tiling *tiling, fp4_error *error) {
    tiling->along = tiling->split = 1;
    FP4_TRY(count_warpgroup_tiles(shape, tiling, error));
    FP4_TRY(size_ring(format, shared_bytes - FP4_RING_BARRIER_BYTES, INT32_MAX, tiling, error));
    tiling->shared_bytes += FP4_RING_BARRIER_BYTES;

    /* The partial wave is shared out with a whole one, so that a tile has few parts. */
    int64_t tiles = (int64_t)tiling->token_tiles * tiling->col_tiles;
    int64_t shared = tiling->stream_k && tiles % sms ? fp4_min(tiles, sms + tiles % sms) : 0;
    int64_t run = fp4_max(fp4_divide_up(shared * tiling->k_stages, sms),
                          fp4_min(SHORTEST_RUN / tiling->depth, tiling->k_stages));
    tiling->shared_tiles = (int)shared;
    tiling->run_stages = shared ? (int)run : 0;
    tiling->blocks = (int)(shared && shared == tiles ? fp4_divide_up(shared * tiling->k_stages, run)
                                                     : fp4_min(sms, tiles));
    return FP4_OK;
}
