// The weight-only wgmma kernel with one tile for each block, or for each cluster that splits K.
// Built for sm_90a.
#include "kernels/hopper/weight_only/call.cuh"

using namespace fp4;

namespace {

// Adds the parts of K. Each block of the cluster owns every `split`th tile of 8 tokens. Warps send
// their sums to the owner's inbox, in distributed shared memory, and the owner adds them in order.
class Inbox {
  public:
    FP4_DEVICE Inbox(const fp4_linear_tiling &tiling, Barrier delivered, int tiles)
        : tiling(tiling), delivered(delivered), rank(int(blockIdx.x)), slots(tiling.inbox_slots),
          owned(slots - ((slots - 1) * tiling.split + rank >= tiles)) {}

    // One thread calls it before the block first synchronises.
    FP4_DEVICE void init(int warps) const {
        delivered.init(1);
        delivered.arrive_expecting(owned * (tiling.split - 1) * warps * FP4_SUMS_BYTES);
    }

    // Every thread calls it after that. An inbox that reuses the ring opens only when all are done.
    FP4_DEVICE void open() const {
        if (tiling.split > 1 && tiling.inbox_offset)
            cluster_arrive();
    }

    // Until every inbox may be written. Producers call it too, before they exit.
    FP4_DEVICE void await_cluster() const {
        if (tiling.split > 1 && !tiling.inbox_offset)
            cluster_arrive();
        if (tiling.split > 1)
            cluster_wait();
    }

    template <int TILES>
    FP4_DEVICE void add(const float (&sums)[TILES][4], int warps, int strip, int turn,
                        const ColumnWriter &write) const {
        int parts = tiling.split * tiling.along;
        uint32_t first = dynamic_shared() + tiling.inbox_offset + 16 * lane() +
                         strip * slots * parts * FP4_SUMS_BYTES;
        await_room(warps);
        uint32_t to = first + (rank * tiling.along + turn) * FP4_SUMS_BYTES;
        int owner = 0;
#pragma unroll
        for (const auto &tile : sums) {
            float4 four = {tile[0], tile[1], tile[2], tile[3]};
            if (owner == rank)
                store_shared(to, four);
            else
                send(owner, to, bits_of(four), delivered);
            if (++owner == tiling.split) {
                owner = 0;
                to += parts * FP4_SUMS_BYTES;
            }
        }
        if (tiling.along > 1)
            sync_first_warps(warps);
        if (tiling.split > 1)
            delivered.wait_for_cluster(0);
#pragma unroll 2
        for (int slot = turn; slot < owned; slot += tiling.along) {
            float total[4];
            add_parts(first + slot * parts * FP4_SUMS_BYTES, parts, total);
            write(slot * tiling.split + rank, total);
        }
    }

  private:
    const fp4_linear_tiling &tiling;
    Barrier delivered;
    int rank, slots, owned;

    FP4_DEVICE void await_room(int warps) const {
        await_cluster();
        if (tiling.split == 1 && !tiling.inbox_offset)
            sync_first_warps(warps);
    }

    static FP4_DEVICE void add_parts(uint32_t from, int parts, float (&total)[4]) {
        auto sum = shared_at<float4>(from);
#pragma unroll 4
        for (int i = 1; i < parts; i++) {
            auto part = shared_at<float4>(from + i * FP4_SUMS_BYTES);
            sum = {sum.x + part.x, sum.y + part.y, sum.z + part.z, sum.w + part.w};
        }
        memcpy(total, &sum, sizeof sum);
    }
};

// The grid is parts of K by tiles of columns by tiles of tokens.
template <class Format, int TOKENS>
__global__ void __launch_bounds__(most_threads_for(TOKENS), 1)
    multiply_tile(const __grid_constant__ LinearCall call) {
    using Ring = StageRing<TOKENS>;
    using Weights = StripStage<Format, Ring::DEPTH>;
    const fp4_linear_tiling &tiling = call.tiling;
    int strips = tiling.cols / FP4_STRIP_ROWS, warps = strips * tiling.along, warp = warp_index();
    int first_strip = int(blockIdx.y) * strips, token = int(blockIdx.z) * tiling.tile_tokens;
    int first = int(blockIdx.x) * tiling.part_stages;
    int end = min(first + tiling.part_stages, tiling.k_stages);

    Ring ring(tiling.stages, strips * Weights::BYTES, tiling.shared_bytes);
    Inbox inbox(tiling, ring.spare(), TOKENS / 8);
    if (warp < warps) {
        ring.init(warp, warps, PRODUCERS, strips);
    } else if (warp == warps) {
        prefetch_map(call.weights);
    } else if (warp == warps + 1 && elected()) {
        prefetch_map(call.activations);
        inbox.init(warps);
        publish_barriers();
    }
    __syncthreads();
    inbox.open();

    if (warp >= warps) {
        become_producer<TOKENS>();
        if (warp != warps || !call.constant_weights)
            await_operands();
        if (warp == warps && elected())
            ring.template fetch_weights<Format>(call.weights, first_strip, 0, first, end,
                                                call.policy);
        if (warp == warps + 1 && elected())
            ring.fetch_activations(call.activations, token, 1, tiling.tile_tokens, first, end);
        __syncwarp();
        inbox.await_cluster();
    } else {
        become_consumer<TOKENS>();
        int turn = 0, strip = warp;
        for (; strip >= strips; strip -= strips)
            turn++;
        int col = (first_strip + strip) * FP4_STRIP_ROWS + 2 * group();
        await_operands();
        ColumnPair columns(call.columns, min(col, call.n - 2));
        float sums[TOKENS / 8][4] = {};
        ring.advance(turn);
        multiply_stages<Format, POLICY_FOR<TOKENS>, Filler::TMA>(ring, strip, end - first - turn,
                                                                 tiling.along, sums);

        ColumnWriter write(call.c, min(token + tiling.tile_tokens, call.m), call.n, token, col,
                           columns.affine(call.columns));
        if (tiling.split * tiling.along > 1) {
            inbox.add(sums, warps, strip, turn, write);
        } else {
            write.store(sums);
        }
    }
}

} // namespace

fp4_status fp4_launch_split(const fp4_linear_launch *launch, fp4_error *error) {
    const fp4_linear_tiling &tiling = launch->tiling;
    auto kernel = for_format(launch->format, [&]<class Format>(Format) {
        return instance_for<FP4_LINEAR_TOKENS>(
            tiling.tokens, []<int TOKENS>(Size<TOKENS>) { return multiply_tile<Format, TOKENS>; });
    });
    return launch_linear(
        *launch, kernel,
        {.grid = {tiling.split, tiling.col_tiles, tiling.token_tiles}, .cluster = {tiling.split}},
        error);
}
