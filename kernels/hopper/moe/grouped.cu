// A layer's two products on wgmma, each by one persistent kernel. One producer warp brings the
// weights by TMA. Rows that are already sorted come by TMA too; for the first product, three warps
// can instead gather them from x by cp.async.
// Built for sm_90a.
#include "kernels/hopper/moe/epilogue.cuh"
#include "kernels/hopper/moe/pieces.cuh"
#include "kernels/hopper/weight_only/call.cuh"
#include "support/sizes.h"

using namespace fp4;

namespace {

constexpr int GATHER_WARPS = 3;

// Sorted rows come in boxes of this many, as many as a piece needs.
__host__ __device__ constexpr int box_tokens(int tokens) {
    return tokens > 64 ? FP4_SPARE_ROWS : 16;
}

struct GroupedCall {
    CUtensorMap weights, rows;
    int cols, col_tiles, stages, k_stages, shared_bytes;
    int sorts_itself;
    Choices choices;
    Routes routes;
    ExpertProduct product;

    // Below the ring's barriers.
    FP4_DEVICE uint32_t queue_address() const {
        return dynamic_shared() + shared_bytes - FP4_RING_BARRIER_BYTES - FP4_PIECE_QUEUE_BYTES;
    }
};

// A thread copies one 16-byte chunk of every few rows.
template <int TOKENS>
FP4_DEVICE void gather_rows(const GroupedCall &call, const int *tokens, int count, int thread,
                            StageRing<TOKENS> &ring) {
    using Ring = StageRing<TOKENS>;
    constexpr int CHUNKS = Ring::DEPTH / 8, PANEL_CHUNKS = PANEL_DEPTH / 8;
    constexpr int APART = GATHER_WARPS * WARP / CHUNKS, ROWS = (TOKENS + APART - 1) / APART;
    uint32_t row_chunks = call.product.k / 8, starts[ROWS];
    int chunk = thread % CHUNKS, first = thread / CHUNKS;
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        starts[i] = first + i * APART < count ? tokens[first + i * APART] * row_chunks : 0;
#pragma unroll 1
    for (uint32_t at = chunk; at < uint32_t(call.k_stages * CHUNKS); at += CHUNKS, ring.advance()) {
        ring.await_empty();
        uint32_t panel = ring.panels() + chunk / PANEL_CHUNKS * Ring::PANEL_BYTES;
        bool is_there = at < row_chunks;
        const uint4 *from =
            reinterpret_cast<const uint4 *>(call.product.rows) + (is_there ? at : 0);
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            if (i % 3 == 0 && i * APART >= count) // most tiles are far from full
                break;
            if (first + i * APART < count)
                copy_to_shared_or_zero(panel +
                                           panel_offset(first + i * APART, chunk % PANEL_CHUNKS),
                                       from + starts[i], is_there);
        }
        ring.full().arrive_after_copies();
    }
}

// The first product lets the second start halfway through its last pieces. The second's first
// weights then keep memory busy while the first drains; any sooner, they would only delay it.
template <class Format, Product PRODUCT, int TOKENS>
FP4_DEVICE void produce_weights(const GroupedCall &call, const Routes &routes, PieceQueue &queue,
                                StageRing<TOKENS> &ring) {
    int *taken = call.sorts_itself ? nullptr : &call.routes.counts->taken[int(PRODUCT)];
    int late = max(call.k_stages - 2, 0), halfway = min(call.k_stages / 2, late);
    auto fetch_piece = [&](Work piece, bool is_last, auto take_next) {
        // After a full tile, the same expert may have another.
        CachePolicy policy = piece.count < TOKENS ? READ_ONCE : NO_HINT;
        auto fetch = [&](int first, int end) {
            ring.template fetch_weights<Format>(call.weights, piece.col / FP4_STRIP_ROWS,
                                                piece.expert, first, end, policy);
        };
        fetch(0, halfway);
        if (PRODUCT == Product::FIRST && is_last)
            let_successor_start();
        fetch(halfway, late);
        take_next();
        fetch(late, call.k_stages);
    };
    take_pieces(routes, taken, call.col_tiles, call.cols, queue, fetch_piece);
    if constexpr (PRODUCT == Product::FIRST)
        let_successor_start();
}

template <Filler FILLER, int TOKENS>
FP4_DEVICE void produce_rows(const GroupedCall &call, const Routes &routes, int warp,
                             PieceQueue &queue, StageRing<TOKENS> &ring) {
    for (Work piece = queue.pop(); piece.count > 0; piece = queue.pop()) {
        if constexpr (FILLER == Filler::THREADS) {
            gather_rows(call, routes.tokens + piece.first, piece.count, warp * WARP + lane(), ring);
        } else {
            constexpr int BOX = box_tokens(TOKENS);
            StageRing<TOKENS> start = ring;
            ring.skip(call.k_stages);
            if (elected())
                start.fetch_activations(call.rows, piece.first, (piece.count + BOX - 1) / BOX, BOX,
                                        0, call.k_stages);
            __syncwarp();
        }
    }
    await_copies();
}

// Multiplies with the shortest of the listed instructions that covers the piece's pairs.
template <class Format, Product PRODUCT, Filler FILLER, int HEIGHT, int... TALLER, int TOKENS>
FP4_DEVICE void multiply_piece(const GroupedCall &call, const Work &piece, int warp,
                               StageRing<TOKENS> &ring) {
    if constexpr (HEIGHT < TOKENS) {
        if (piece.count > HEIGHT) {
            multiply_piece<Format, PRODUCT, FILLER, TALLER...>(call, piece, warp, ring);
            return;
        }
    }
    int col = piece.col + warp * FP4_STRIP_ROWS + 2 * group();
    ExpertColumns<PRODUCT> columns(call.product, piece.expert, col);
    float sums[HEIGHT / 8][4] = {};
    constexpr Wgmma POLICY = HEIGHT == 8 ? Wgmma::IN_FLIGHT : POLICY_FOR<HEIGHT>;
    multiply_stages<Format, POLICY, FILLER>(ring, warp, call.k_stages, 1, sums);
    columns.store(call.product, piece.first, piece.count, col, sums);
}

// The first product learns the routes from the kernel before it. The second starts only after the
// first has, so it can read them, and fetch its weights, while the first still runs.
template <Product PRODUCT, int TOKENS>
FP4_DEVICE Routes await_routes(const GroupedCall &call) {
    if constexpr (PRODUCT == Product::FIRST)
        wait_for_predecessor();
    if (!call.sorts_itself) {
        __syncthreads();
        return call.routes;
    }
    Routes routes =
        shared_at<FewRoutes>(call.queue_address() - FP4_FEW_PAIRS_BYTES).sort(call.choices, TOKENS);
    if (PRODUCT == Product::FIRST && blockIdx.x == 0 && int(threadIdx.x) < call.choices.pairs)
        call.routes.places[threadIdx.x] = routes.places[threadIdx.x];
    return routes;
}

// With short tiles, there are registers for 32 warps on an SM, of either product.
constexpr int registers_for(int tokens) {
    return tokens <= 16 ? 64 : 65536 / ((FP4_MOST_WARPGROUPS(tokens) + 1) * WARPGROUP) / 8 * 8;
}

template <class Format, int TOKENS, Product PRODUCT, Filler FILLER>
__global__ void __maxnreg__(registers_for(TOKENS))
    multiply_experts(const __grid_constant__ GroupedCall call) {
    using Ring = StageRing<TOKENS>;
    constexpr int ROW_WARPS = FILLER == Filler::THREADS ? GATHER_WARPS : 1;
    int warps = call.cols / FP4_STRIP_ROWS, warp = warp_index();
    Ring ring(call.stages, warps * StripStage<Format, Ring::DEPTH>::BYTES, call.shared_bytes);
    PieceQueue queue(call.queue_address());
    if (warp < warps) {
        ring.init(warp, warps, 1 + (FILLER == Filler::THREADS ? GATHER_WARPS * WARP : 1),
                  warps * RELEASERS<FILLER>);
    } else if (warp == warps) {
        prefetch_map(call.weights);
    } else if (warp == warps + 1 && elected()) {
        if constexpr (FILLER == Filler::TMA)
            prefetch_map(call.rows);
        queue.init(warps + ROW_WARPS);
    }
    Routes routes = await_routes<PRODUCT, TOKENS>(call);
    if (PRODUCT == Product::SECOND && warp != warps)
        await_operands();

    if (warp < warps) {
        become_consumer<TOKENS>();
        for (Work piece = queue.pop(); piece.count > 0; piece = queue.pop()) {
            // A warpgroup past the last column leaves the tensor cores to the others.
            if (piece.col + warp / 4 * 4 * FP4_STRIP_ROWS >= call.product.n)
                pass_stages<FILLER>(ring, call.k_stages);
            else
                multiply_piece<Format, PRODUCT, FILLER, 8, 16, 32, 48, 64, 96, 128, 144, 160>(
                    call, piece, warp, ring);
        }
    } else {
        become_producer<TOKENS>();
        if (warp == warps && elected())
            produce_weights<Format, PRODUCT>(call, routes, queue, ring);
        if (warp > warps && warp <= warps + ROW_WARPS)
            produce_rows<FILLER>(call, routes, warp - warps - 1, queue, ring);
    }
}

template <Product PRODUCT, Filler FILLER, int... HEIGHTS>
fp4_status launch_product(const fp4_moe_launch &job, fp4_error *error) {
    const fp4_moe_tiling &tiling = job.tiling;
    int i = int(PRODUCT), depth = FP4_STAGE_DEPTH(tiling.tokens);
    fp4_shape shape = fp4_moe_product(job.shape, tiling.activation, i);
    GroupedCall call = {.cols = tiling.cols[i],
                        .col_tiles = int(fp4_divide_up(shape.n, tiling.cols[i])),
                        .stages = tiling.stages[i],
                        .k_stages = int(fp4_divide_up(shape.k, depth)),
                        .shared_bytes = tiling.shared_bytes[i],
                        .sorts_itself = tiling.sorts_itself,
                        .choices = Choices::of(job),
                        .routes = routes_of(job),
                        .product = ExpertProduct::of(job, PRODUCT)};
    FP4_TRY(map_packed(job.device, job.format, call.product.packed, shape, call.cols, depth,
                       &call.weights, error));
    if constexpr (FILLER == Filler::TMA)
        FP4_TRY(map_activations(job.device, call.product.rows, call.choices.pairs + FP4_SPARE_ROWS,
                                shape.k, box_tokens(tiling.tokens), &call.rows, error));
    auto kernel = for_format(job.format, [&]<class Format>(Format) {
        return instance_for<HEIGHTS...>(tiling.tokens, []<int TOKENS>(Size<TOKENS>) {
            return multiply_experts<Format, TOKENS, PRODUCT, FILLER>;
        });
    });
    return launch_kernel(job.device, kernel, call,
                         {.grid = {tiling.blocks[i]},
                          .threads = call.cols / FP4_STRIP_ROWS * WARP + WARPGROUP,
                          .shared_bytes = call.shared_bytes,
                          .overlap = job.overlap,
                          .yields_shared = 1,
                          .stream = job.args->base.stream},
                         error);
}

} // namespace

fp4_status fp4_launch_grouped_products(const fp4_moe_launch *launch, fp4_error *error) {
    FP4_TRY((launch->tiling.gathers
                 ? launch_product<Product::FIRST, Filler::TMA, FP4_MOE_TOKENS>
                 : launch_product<Product::FIRST, Filler::THREADS, FP4_GATHERING_TOKENS>)(*launch,
                                                                                          error));
    return launch_product<Product::SECOND, Filler::TMA, FP4_MOE_TOKENS>(*launch, error);
}
