// A layer's two products on mma.sync, for any NVIDIA card: the dense kernel's main loop, with a
// block for each tile that the routing could make. Those that it did not make exit at once.
// Built for sm_80 sm_90a ptx_90.
#include "kernels/hopper/moe/epilogue.cuh"
#include "kernels/hopper/weight_only/staged.cuh"

using namespace fp4;

namespace {

constexpr int TOKENS = FP4_MOE_STAGED_TOKENS;

struct StagedCall {
    ExpertProduct product;
    Routes routes;
    int cols, col_tiles;
};

template <class Format, Product PRODUCT>
__global__ void __launch_bounds__(FP4_MOST_WARPS *WARP)
    multiply_experts(const __grid_constant__ StagedCall call) {
    const ExpertProduct &product = call.product;
    int index = int(blockIdx.x) / call.col_tiles,
        col = int(blockIdx.x) % call.col_tiles * call.cols;
    await_operands();
    if (index >= call.routes.counts->tiles)
        return;
    Tile tile = call.routes.tiles[index];
    int64_t strip = (int64_t(tile.expert) * product.n + col) / FP4_STRIP_ROWS;
    StagedLoop<Format, TOKENS> loop(
        call.cols, 1,
        {.weights = product.packed + strip * fp4_strip_bytes(Format::BLOCK, product.k),
         .a = product.rows + int64_t(tile.first) * product.k,
         .strips = (product.n - col) / FP4_STRIP_ROWS,
         .tokens = tile.count,
         .k = product.k});
    loop.start_weights();
    loop.start_activations();

    WarpPlace warp(call.cols);
    col += warp.place * FP4_WARP_COLS + 2 * group();
    ExpertColumns<PRODUCT> columns[WARP_STRIPS] = {{product, tile.expert, col},
                                                   {product, tile.expert, col + FP4_STRIP_ROWS}};
    float sums[WARP_STRIPS][TOKENS / 8][4] = {};
    loop.run(warp, sums);
#pragma unroll
    for (int i = 0; i < WARP_STRIPS; i++)
        columns[i].store(product, tile.first, tile.count, col + i * FP4_STRIP_ROWS, sums[i]);
}

template <Product PRODUCT>
fp4_status launch_product(const fp4_moe_launch &job, fp4_error *error) {
    const fp4_moe_tiling &tiling = job.tiling;
    int i = int(PRODUCT);
    StagedCall call = {ExpertProduct::of(job, PRODUCT), routes_of(job), tiling.cols[i],
                       tiling.blocks[i] / tiling.most_tiles};
    return launch_kernel(job.device,
                         job.format == FP4_MXFP4 ? multiply_experts<PackedMx, PRODUCT>
                                                 : multiply_experts<PackedNv, PRODUCT>,
                         call,
                         {.grid = {tiling.blocks[i]},
                          .threads = call.cols / FP4_WARP_COLS * WARP,
                          .shared_bytes = tiling.shared_bytes[i],
                          .overlap = job.overlap,
                          .stream = job.args->base.stream},
                         error);
}

} // namespace

fp4_status fp4_launch_staged_products(const fp4_moe_launch *launch, fp4_error *error) {
    FP4_TRY(launch_product<Product::FIRST>(*launch, error));
    return launch_product<Product::SECOND>(*launch, error);
}
