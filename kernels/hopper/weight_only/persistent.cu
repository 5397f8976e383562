// The weight-only wgmma kernel with one block on each SM, which stays for many tiles. Its producers
// run on into the next tile while the sums of this one are stored.
// Built for sm_90a.
#include "kernels/hopper/parts/handover.cuh"
#include "kernels/hopper/weight_only/call.cuh"

using namespace fp4;

namespace {

// A block's pieces of work: its run of the shared tiles' stages, then whole tiles. It goes through
// its run backwards, so that what it hands on comes first, and what it waits for last. It then
// waits only for earlier blocks, which never wait before they hand on.
class Pieces {
  public:
    int token_tile = 0, col_tile = 0, first = 0, end = 0;

    FP4_DEVICE explicit Pieces(const fp4_linear_tiling &tiling)
        : run_end(
              min(int(blockIdx.x + 1) * tiling.run_stages, tiling.shared_tiles * tiling.k_stages)),
          whole_tile(tiling.shared_tiles + int(blockIdx.x)) {}

    // False after the last.
    FP4_DEVICE bool advance(const fp4_linear_tiling &tiling) {
        int run_start = int(blockIdx.x) * tiling.run_stages, tile = whole_tile;
        first = 0;
        end = tiling.k_stages;
        if (run_end > run_start) {
            tile = (run_end - 1) / tiling.k_stages;
            int tile_start = tile * tiling.k_stages;
            first = max(run_start - tile_start, 0);
            end = run_end - tile_start;
            run_end = tile_start;
        } else {
            whole_tile += int(gridDim.x);
        }
        if (tile >= tiling.token_tiles * tiling.col_tiles)
            return false;
        int band_start = tile / (tiling.band_tiles * tiling.col_tiles) * tiling.band_tiles;
        int height = min(tiling.band_tiles, tiling.token_tiles - band_start);
        int within = tile - band_start * tiling.col_tiles;
        col_tile = within / height;
        token_tile = band_start + within - col_tile * height;
        return true;
    }

  private:
    int run_end, whole_tile;
};

// The flags are in the state area, so whoever takes the sums lowers the flag again.
template <int TILES>
FP4_DEVICE Handover<TILES> handover_of(const LinearCall &call, int warp_in_grid) {
    return {static_cast<uint32_t *>(call.state) + warp_in_grid,
            static_cast<float4 *>(call.workspace) + (warp_in_grid * TILES * WARP + lane())};
}

template <class Format, int TOKENS>
FP4_DEVICE void multiply_piece(const LinearCall &call, const Pieces &piece, int warp,
                               StageRing<TOKENS> &ring) {
    constexpr int TILES = TOKENS / 8;
    const fp4_linear_tiling &tiling = call.tiling;
    int col = piece.col_tile * tiling.cols + warp * FP4_STRIP_ROWS + 2 * group();
    ColumnPair columns(call.columns, min(col, call.n - 2));
    float sums[TILES][4] = {};
    multiply_stages<Format, POLICY_FOR<TOKENS>, Filler::TMA>(
        ring, warp, uniform(piece.end - piece.first), 1, sums);

    int warps = tiling.cols / FP4_STRIP_ROWS, warp_in_grid = int(blockIdx.x) * warps + warp;
    if (piece.end < tiling.k_stages) {
        handover_of<TILES>(call, warp_in_grid).give(sums);
        return;
    }
#pragma unroll 1
    for (int missing = piece.first; missing > 0; missing -= tiling.run_stages) {
        Handover<TILES> earlier = handover_of<TILES>(call, warp_in_grid -= warps);
        await_flag(earlier.flag);
        *earlier.flag = 0;
        earlier.add_to(sums);
    }
    int token = piece.token_tile * tiling.tile_tokens;
    ColumnWriter write(call.c, min(token + tiling.tile_tokens, call.m), call.n, token, col,
                       columns.affine(call.columns));
    write.store(sums);
}

template <class Format, int TOKENS>
__global__ void __launch_bounds__(most_threads_for(TOKENS), 1)
    multiply_tiles(const __grid_constant__ LinearCall call) {
    using Ring = StageRing<TOKENS>;
    const fp4_linear_tiling &tiling = call.tiling;
    int warps = tiling.cols / FP4_STRIP_ROWS, warp = warp_index();
    Ring ring(tiling.stages, warps * StripStage<Format, Ring::DEPTH>::BYTES, tiling.shared_bytes);
    if (warp < warps)
        ring.init(warp, warps, PRODUCERS, warps);
    else
        prefetch_map(warp == warps ? call.weights : call.activations);
    __syncthreads();

    Pieces piece(tiling);
    if (warp != warps || !call.constant_weights)
        await_operands();
    if (warp >= warps) {
        become_producer<TOKENS>();
        if (warp == warps && elected())
            while (piece.advance(tiling))
                ring.template fetch_weights<Format>(call.weights, piece.col_tile * warps, 0,
                                                    piece.first, piece.end, call.policy);
        if (warp == warps + 1 && elected())
            while (piece.advance(tiling))
                ring.fetch_activations(call.activations, piece.token_tile * tiling.tile_tokens, 1,
                                       tiling.tile_tokens, piece.first, piece.end);
    } else {
        become_consumer<TOKENS>();
        // The vote shows ptxas that the warp is together, so that the ring can stay in uniform
        // registers. __syncwarp does too, but then it waits for every wgmma.
        while (__all_sync(~0U, piece.advance(tiling)))
            multiply_piece<Format>(call, piece, warp, ring);
    }
}

} // namespace

fp4_status fp4_launch_persistent(const fp4_linear_launch *launch, fp4_error *error) {
    auto kernel = for_format(launch->format, [&]<class Format>(Format) {
        return instance_for<FP4_PERSISTENT_TOKENS>(
            launch->tiling.tokens,
            []<int TOKENS>(Size<TOKENS>) { return multiply_tiles<Format, TOKENS>; });
    });
    return launch_linear(*launch, kernel, {.grid = {launch->tiling.blocks}}, error);
}
