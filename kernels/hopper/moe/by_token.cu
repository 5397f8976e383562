// A layer in two launches, for so few tokens that they rarely share an expert. Nothing is sorted:
// each warp multiplies one strip of one pair's expert, which it streams for itself by TMA. In the
// second product a block has all of a token's pairs, and so adds them up too.
// Built for sm_90a.
#include "kernels/cuda/launch.cuh"
#include "kernels/hopper/isa/cluster.cuh"
#include "kernels/hopper/isa/tma.cuh"
#include "kernels/hopper/moe/epilogue.cuh"

using namespace fp4;

namespace {

struct TokenCall {
    Choices choices;
    PairWeights pair_weights;
    ExpertProduct product;
    int strips, rows; // of weights and of activations, in a block
    int stages;
    uint16_t *y;
};

// A warp's ring. A strip is contiguous along K, so a stage is one bulk copy.
template <class Format>
class StripStream {
    using Weights = StripStage<Format, FP4_STREAM_DEPTH / 2>;

  public:
    static constexpr int STAGE_BYTES = 2 * Weights::BYTES, FRAGMENTS = 2 * Weights::FRAGMENTS;

    FP4_DEVICE StripStream(uint32_t start, int stages)
        : start(start), barriers(start + stages * STAGE_BYTES), stages(stages) {
        if (elected())
            for (int i = 0; i < stages; i++)
                full(i).init(1);
    }

    FP4_DEVICE void open(const uint8_t *packed, int64_t strip, int k) {
        bytes_left = k / Format::BLOCK * Weights::BLOCK_BYTES;
        next = packed + strip * bytes_left;
#pragma unroll 1
        for (int i = 0; i < stages; i++)
            fetch(i);
    }

    // Every row of the right operand is the same one, at `row` in shared memory.
    FP4_DEVICE void multiply(uint32_t row, int k, float (&sums)[4]) {
        typename Weights::Offsets offsets(0);
        row += 16 * (lane() / 8);
        uint32_t lap = 0;
#pragma unroll 1
        for (int left = k / 16, i = 0; left > 0; left -= FRAGMENTS, row += 32 * FRAGMENTS) {
            full(i).wait(lap);
            if (left >= FRAGMENTS)
                multiply_stage(start + i * STAGE_BYTES, offsets, row, FRAGMENTS, sums);
            else
                multiply_stage(start + i * STAGE_BYTES, offsets, row, left, sums);
            __syncwarp();
            fetch(i);
            if (++i == stages) {
                i = 0;
                lap ^= 1;
            }
        }
    }

  private:
    uint32_t start, barriers;
    int stages, bytes_left = 0;
    const uint8_t *next = nullptr;

    FP4_DEVICE Barrier full(int i) const {
        return {barriers + i * Barrier::BYTES};
    }

    FP4_DEVICE void fetch(int i) {
        int bytes = min(bytes_left, STAGE_BYTES);
        if (bytes > 0 && elected()) {
            full(i).arrive_expecting(bytes);
            copy_bulk(start + i * STAGE_BYTES, next, bytes, full(i), READ_ONCE);
        }
        next += bytes;
        bytes_left -= bytes;
    }

    static FP4_DEVICE void multiply_stage(uint32_t stage, const typename Weights::Offsets &offsets,
                                          uint32_t row, int fragments, float (&sums)[4]) {
        Weights halves[2] = {{stage, offsets}, {stage + Weights::BYTES, offsets}};
        uint4 right = {};
#pragma unroll
        for (int i = 0; i < FRAGMENTS && i < fragments; i++) {
            if (i % 2 == 0)
                right = load_matrices(row + 32 * i);
            mma(sums, halves[i / Weights::FRAGMENTS].operand(i % Weights::FRAGMENTS),
                word_of(right, i % 2 * 2), word_of(right, i % 2 * 2 + 1));
        }
    }
};

// What a warp leaves for the weighted sum. A pair without an expert leaves -0 times +0.
struct Part {
    float2 outputs[FP4_STRIP_ROWS / 2];
    float weight;
};
static_assert(sizeof(Part) <= FP4_STREAM_TAIL_BYTES - FP4_MOST_STREAM_STAGES * Barrier::BYTES);

// The grid is tiles of columns by pairs, or in the second product by tokens. Shared memory holds a
// barrier, the block's activations, and then each warp's ring, barriers and part.
template <class Format, Product PRODUCT>
__global__ void __launch_bounds__(FP4_MOST_STREAM_WARPS *WARP)
    multiply_pairs(const __grid_constant__ TokenCall call) {
    constexpr bool IS_FIRST = PRODUCT == Product::FIRST;
    const ExpertProduct &product = call.product;
    int warp = warp_index(), row = IS_FIRST ? 0 : warp / call.strips;
    int pair = int(blockIdx.y) * call.rows + row;
    int strip = int(blockIdx.x) * call.strips + warp - row * call.strips;
    int col = strip * FP4_STRIP_ROWS + 2 * group(), row_bytes = 2 * product.k;

    Barrier rows_landed = {dynamic_shared()};
    uint32_t rows = rows_landed.address + FP4_STREAM_HEAD_BYTES;
    int warp_bytes = call.stages * StripStream<Format>::STAGE_BYTES + FP4_STREAM_TAIL_BYTES;
    uint32_t own = rows + call.rows * row_bytes + FP4_STREAM_GAP_BYTES + warp * warp_bytes;
    StripStream<Format> stream(own, call.stages);
    if (warp == 0 && elected())
        rows_landed.init(1);
    publish_shared();
    __syncthreads();

    auto fetch_rows = [&](int first) {
        await_operands();
        if (warp == 0 && elected()) {
            rows_landed.arrive_expecting(call.rows * row_bytes);
            copy_bulk(rows, product.rows + int64_t(first) * product.k, call.rows * row_bytes,
                      rows_landed);
        }
    };
    // The second product starts only after the first has, so the routing is there, and it can
    // fetch weights while the first still runs.
    if constexpr (IS_FIRST)
        fetch_rows(pair / call.choices.top);
    int expert = uniform(call.choices.expert(pair));
    bool has_work = expert >= 0 && col < product.n;
    if (has_work)
        stream.open(product.packed, int64_t(expert) * (product.n / FP4_STRIP_ROWS) + strip,
                    product.k);
    ExpertColumns<PRODUCT> columns(product, max(expert, 0), col);
    float weight = !IS_FIRST && has_work ? call.pair_weights.at(pair) : -0.0F;
    if constexpr (!IS_FIRST)
        fetch_rows(pair - row);

    float sums[1][4] = {};
    rows_landed.wait(0);
    if (has_work)
        stream.multiply(rows + row * row_bytes, product.k, sums[0]);
    if constexpr (IS_FIRST) {
        columns.store(product, pair, has_work, col, sums);
    } else {
        auto part = [&](int of_row) -> Part & {
            return shared_at<Part>(own + (of_row - row) * call.strips * warp_bytes + warp_bytes -
                                   sizeof(Part));
        };
        if (quad_lane() == 0)
            part(row).outputs[group()] =
                has_work ? columns.affine(product)(sums[0][0], sums[0][2]) : float2{};
        if (lane() == 0)
            part(row).weight = weight;
        __syncthreads();
        float2 sum = {};
        for (int i = 0; row == 0 && i < call.rows; i++)
            sum = {fmaf(part(i).weight, part(i).outputs[group()].x, sum.x),
                   fmaf(part(i).weight, part(i).outputs[group()].y, sum.y)};
        store_global_if(row == 0 && quad_lane() == 0 && col < product.n,
                        call.y + int64_t(blockIdx.y) * product.n + col, bf16_pair(sum.x, sum.y));
    }
}

template <Product PRODUCT>
fp4_status launch_product(const fp4_moe_launch &job, fp4_error *error) {
    const fp4_moe_tiling &tiling = job.tiling;
    int i = int(PRODUCT);
    TokenCall call = {.choices = Choices::of(job),
                      .pair_weights = PairWeights::of(job),
                      .product = ExpertProduct::of(job, PRODUCT),
                      .strips = tiling.cols[i] / FP4_STRIP_ROWS,
                      .rows = PRODUCT == Product::FIRST ? 1 : tiling.top,
                      .stages = tiling.stages[i],
                      .y = static_cast<uint16_t *>(job.args->base.c)};
    auto kernel = for_format(job.format,
                             []<class Format>(Format) { return multiply_pairs<Format, PRODUCT>; });
    int groups = call.choices.pairs / call.rows;
    return launch_kernel(job.device, kernel, call,
                         {.grid = {tiling.blocks[i] / groups, groups},
                          .threads = call.rows * call.strips * WARP,
                          .shared_bytes = tiling.shared_bytes[i],
                          .overlap = job.overlap,
                          .yields_shared = 1,
                          .stream = job.args->base.stream},
                         error);
}

} // namespace

fp4_status fp4_launch_products_by_token(const fp4_moe_launch *launch, fp4_error *error) {
    FP4_TRY(launch_product<Product::FIRST>(*launch, error));
    return launch_product<Product::SECOND>(*launch, error);
}
