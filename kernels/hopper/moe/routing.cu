// The kernels around a layer's two products: the sort, the gather and the weighted sum.
// Built for sm_80 sm_90a ptx_90.
#include "kernels/cuda/launch.cuh"
#include "kernels/hopper/moe/routes.cuh"
#include "support/sizes.h"

using namespace fp4;

namespace {

// A counting sort, with a thread for each expert. Every block counts all the pairs, so blocks need
// not wait for each other, and places a slice of them. The order within an expert is whatever the
// atomics make it, and no result depends on it.

constexpr int SORT_THREADS = FP4_MAX_BATCHES, MOST_SORTERS = 32, IN_FLIGHT = 8;

struct Sort {
    Choices choices;
    Routes routes;
    int tile_tokens, slice;
};

template <class Visit>
FP4_DEVICE void each_pair(const Choices &choices, int start, int end, Visit visit) {
    for (int first = start + int(threadIdx.x); first < end; first += IN_FLIGHT * SORT_THREADS) {
        int experts[IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            experts[i] = choices.expert(first + i * SORT_THREADS);
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            if (first + i * SORT_THREADS < end)
                visit(first + i * SORT_THREADS, experts[i]);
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
};

// A thread adds four columns of a token's experts, in the order in which the token names them.
__global__ void __launch_bounds__(ROW_THREADS)
    add_experts(const __grid_constant__ WeightedSum job) {
    int four = int(blockIdx.y * ROW_THREADS + threadIdx.x), first = int(blockIdx.x) * job.top;
    if (four >= job.row_fours)
        return;
    float4 sum = {};
    for (int done = 0; done < job.top; done += IN_FLIGHT) {
        int places[IN_FLIGHT];
        float weights[IN_FLIGHT];
        float4 values[IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            places[i] = done + i < job.top ? job.places[first + done + i] : -1;
            weights[i] = done + i < job.top ? job.weights.at(first + done + i) : 0;
        }
        // The routes were complete before the second product let this kernel start.
        await_operands();
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            values[i] =
                places[i] < 0 ? float4{} : job.outputs[int64_t(places[i]) * job.row_fours + four];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            if (places[i] >= 0)
                sum = {fmaf(weights[i], values[i].x, sum.x), fmaf(weights[i], values[i].y, sum.y),
                       fmaf(weights[i], values[i].z, sum.z), fmaf(weights[i], values[i].w, sum.w)};
    }
    job.y[int64_t(blockIdx.x) * job.row_fours + four] = {bf16_pair(sum.x, sum.y),
                                                         bf16_pair(sum.z, sum.w)};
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
                       .row_fours = int(launch->shape.k / 4)};
    return launch_kernel(
        launch->device, add_experts, job,
        launch_of(*launch, launch->shape.m, fp4_divide_up(job.row_fours, ROW_THREADS), ROW_THREADS),
        error);
}
