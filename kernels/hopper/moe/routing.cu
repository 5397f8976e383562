// The kernels around a layer's two products: the sort, the gather and the weighted sum.
// Built for sm_80 sm_90a ptx_90.
#include "kernels/cuda/launch.cuh"
#include "kernels/hopper/moe/routes.cuh"
#include "reference/moe.h"
#include "support/sizes.h"

using namespace fp4;

namespace {

// Loads of a thread. Without hold_here, ptxas would await each before it issues the next.
constexpr int IN_FLIGHT = 8;

// A counting sort, with a thread for each expert. Every block counts all the pairs, so blocks need
// not wait for each other, and places a slice of them. The order within an expert is whatever the
// atomics make it, and no result depends on it.

constexpr int SORT_THREADS = FP4_MAX_BATCHES, MOST_SORTERS = 32;

struct Sort {
    Choices choices;
    Routes routes;
    int tile_tokens, slice;
};

template <class Visit>
FP4_DEVICE void each_pair(const Choices &choices, int start, int end, Visit visit) {
    for (int first = start + int(threadIdx.x); first < end; first += IN_FLIGHT * SORT_THREADS) {
        uint2 ids[IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            ids[i] = choices.id(min(first + i * SORT_THREADS, end - 1));
        hold_here(uint32_t(choices.pairs) >> 31, ids); // a count has no sign bit
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            if (first + i * SORT_THREADS < end)
                visit(first + i * SORT_THREADS, choices.expert_of(ids[i]));
    }
}

struct RunningSum {
    int before, all; // over the block's earlier threads, and over all
};

// Each thread brings COUNT numbers.
template <int COUNT>
FP4_DEVICE void add_up(const int (&own)[COUNT], RunningSum (&sums)[COUNT]) {
    __shared__ int totals[COUNT][WARP];
    int warp = warp_index();
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        int sum = own[i];
#pragma unroll
        for (int distance = 1; distance < WARP; distance *= 2) {
            int other = __shfl_up_sync(~0U, sum, distance);
            sum += lane() >= distance ? other : 0;
        }
        if (lane() == WARP - 1)
            totals[i][warp] = sum;
        sums[i].before = sum - own[i];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        sums[i].before += __reduce_add_sync(~0U, lane() < warp ? totals[i][lane()] : 0);
        sums[i].all = __reduce_add_sync(~0U, totals[i][lane()]);
    }
}

__global__ void __launch_bounds__(SORT_THREADS) sort(const __grid_constant__ Sort job) {
    __shared__ int earlier[SORT_THREADS], later[SORT_THREADS]; // than the start of the slice
    const Choices &choices = job.choices;
    int expert = int(threadIdx.x), start = int(blockIdx.x) * job.slice;
    earlier[expert] = later[expert] = 0;
    __syncthreads();
    await_operands();
    each_pair(choices, 0, choices.pairs, [&](int pair, int chosen) {
        if (chosen >= 0)
            atomicAdd(pair < start ? &earlier[chosen] : &later[chosen], 1);
    });
    __syncthreads();

    // The tiles of busy experts come first, so that the products end on short pieces of work.
    int count = earlier[expert] + later[expert], height = job.tile_tokens;
    int tiles = (count + height - 1) / height;
    bool is_busy = count > 2 * (choices.pairs / choices.experts + 4);
    RunningSum sums[3];
    add_up({count, is_busy ? tiles : 0, is_busy ? 0 : tiles}, sums);
    auto [pairs, busy, quiet] = sums;
    earlier[expert] += pairs.before;
    Tile *own = job.routes.tiles + (is_busy ? busy.before : busy.all + quiet.before);
    for (int i = int(blockIdx.x); i < tiles; i += int(gridDim.x))
        own[i] = {expert, pairs.before + i * height, min(count - i * height, height)};
    if (expert == 0 && blockIdx.x == 0)
        *job.routes.counts = {busy.all + quiet.all};
    __syncthreads();

    each_pair(choices, start, min(start + job.slice, choices.pairs), [&](int pair, int chosen) {
        int place = chosen >= 0 ? atomicAdd(&earlier[chosen], 1) : -1;
        job.routes.places[pair] = place;
        if (chosen >= 0)
            job.routes.tokens[place] = pair / choices.top;
    });
}

constexpr int ROW_THREADS = 128;

struct Gather {
    const uint4 *x;
    uint4 *gathered;
    const int *places;
    int top, row_words;
};

// A block for each pair.
__global__ void __launch_bounds__(ROW_THREADS) gather(const __grid_constant__ Gather job) {
    await_operands();
    int64_t place = job.places[blockIdx.x], token = blockIdx.x / job.top;
#pragma unroll 4
    for (int i = int(threadIdx.x); place >= 0 && i < job.row_words; i += ROW_THREADS)
        job.gathered[place * job.row_words + i] = job.x[token * job.row_words + i];
}

struct WeightedSum {
    const float4 *outputs;
    const int *places;
    PairWeights weights;
    uint2 *y;
    int top, row_fours;
    int discards;
};

// A thread adds four columns of a token's experts, in the order in which the token names them.
__global__ void __launch_bounds__(ROW_THREADS)
    add_experts(const __grid_constant__ WeightedSum job) {
    static_assert(FP4_MAX_TOP <= WARP, "a lane loads one slot's route for its warp");
    int four = int(blockIdx.y * ROW_THREADS + threadIdx.x);
    int pair = int(blockIdx.x) * job.top + min(lane(), job.top - 1);
    // The routes were complete before the second product let this kernel start.
    int own_place = job.places[pair];
    float own_weight = job.weights.at(pair);
    hold_here(job.row_fours & 1, own_place, own_weight); // 0, since H is a multiple of 16
    await_operands();

    auto output_at = [&](int place) { return job.outputs + int64_t(place) * job.row_fours + four; };
    float4 sum = {};
    for (int done = 0; done < job.top; done += IN_FLIGHT) {
        int places[IN_FLIGHT];
        float weights[IN_FLIGHT];
        uint4 values[IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            int place = __shfl_sync(~0U, own_place, done + i);
            places[i] = done + i < job.top && four < job.row_fours ? place : -1;
            weights[i] = __shfl_sync(~0U, own_weight, done + i);
            values[i] = places[i] < 0 ? uint4{} : load_early(output_at(places[i]), READ_ONCE);
        }
        hold_here(job.row_fours & 1, values);
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            if (places[i] >= 0)
                sum = {fmaf(weights[i], __uint_as_float(values[i].x), sum.x),
                       fmaf(weights[i], __uint_as_float(values[i].y), sum.y),
                       fmaf(weights[i], __uint_as_float(values[i].z), sum.z),
                       fmaf(weights[i], __uint_as_float(values[i].w), sum.w)};
        __syncwarp(); // a line's readers are neighbouring lanes
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            if (job.discards && places[i] >= 0 && four * sizeof(float4) % LINE_BYTES == 0)
                discard_line(output_at(places[i]));
    }
    if (four < job.row_fours)
        job.y[int64_t(blockIdx.x) * job.row_fours + four] = {bf16_pair(sum.x, sum.y),
                                                             bf16_pair(sum.z, sum.w)};
}

// Nothing reads the experts' outputs again, so L2 need not write them back. That pays if they are
// many, and is possible if no line holds parts of two rows.
bool discards_outputs(const fp4_moe_launch &job) {
    int64_t row_bytes = job.shape.k * int64_t(sizeof(float));
    return row_bytes % LINE_BYTES == 0 && job.shape.m * job.tiling.top * row_bytes >= 1 << 21;
}

// The SMs keep their shared memory's size, so that the products' blocks can start beside these.
fp4_launch launch_of(const fp4_moe_launch &job, int64_t rows, int64_t parts, int threads) {
    return {.grid = {rows, parts},
            .threads = threads,
            .overlap = job.overlap,
            .yields_shared = 1,
            .stream = job.args->base.stream};
}

} // namespace

fp4_status fp4_launch_sort(const fp4_moe_launch *launch, fp4_error *error) {
    Choices choices = Choices::of(*launch);
    int64_t blocks = fp4_min(fp4_divide_up(choices.pairs, SORT_THREADS / 2), MOST_SORTERS);
    Sort job = {choices, routes_of(*launch), launch->tiling.tokens,
                int(fp4_divide_up(choices.pairs, blocks))};
    return launch_kernel(launch->device, sort, job, launch_of(*launch, blocks, 1, SORT_THREADS),
                         error);
}

fp4_status fp4_launch_gather(const fp4_moe_launch *launch, fp4_error *error) {
    Gather job = {reinterpret_cast<const uint4 *>(launch->args->base.a_bf16),
                  in_workspace<uint4>(*launch, &fp4_moe_workspace::gathered),
                  routes_of(*launch).places, launch->tiling.top, int(launch->shape.k / 8)};
    return launch_kernel(launch->device, gather, job,
                         launch_of(*launch, launch->shape.m * job.top, 1, ROW_THREADS), error);
}

fp4_status fp4_launch_weighted_sum(const fp4_moe_launch *launch, fp4_error *error) {
    WeightedSum job = {.outputs = in_workspace<float4>(*launch, &fp4_moe_workspace::outputs),
                       .places = routes_of(*launch).places,
                       .weights = PairWeights::of(*launch),
                       .y = static_cast<uint2 *>(launch->args->base.c),
                       .top = launch->tiling.top,
                       .row_fours = int(launch->shape.k / 4),
                       .discards = discards_outputs(*launch)};
    return launch_kernel(
        launch->device, add_experts, job,
        launch_of(*launch, launch->shape.m, fp4_divide_up(job.row_fours, ROW_THREADS), ROW_THREADS),
        error);
}
