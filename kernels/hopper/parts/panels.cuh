// The kernel before wgmma: it converts A to bf16 once, into the swizzled bytes that shared memory
// will hold. The workspace is [batch][tile of tokens][step][2 panels]. Rows past the last token
// stay as they are, since they reach only sums that are never stored.
#pragma once

#include "kernels/hopper/isa/wgmma.cuh"
#include "kernels/hopper/parts/activations.cuh"

namespace fp4 {

// `token_bytes` is the size of one token's step.
FP4_DEVICE uint8_t *panels_of(const Call &call, int batch, int token_tile, int step,
                              int token_bytes) {
    return static_cast<uint8_t *>(call.args.workspace) +
           (int64_t(batch * call.token_tiles + token_tile) * call.steps + step) *
               (call.tiling.tokens * token_bytes);
}

// Swaps `low` of the lanes that have `bit` with `high` of those that lack it.
FP4_DEVICE void swap_across(uint32_t &low, uint32_t &high, int bit) {
    bool upper = lane() & bit;
    uint32_t received = __shfl_xor_sync(~0U, upper ? low : high, bit);
    low = upper ? received : low;
    high = upper ? high : received;
}

// Transposes 4 x 4 words among the four lanes that differ in `bit` and the bit above.
FP4_DEVICE uint4 transpose_across(uint4 v, int bit) {
    swap_across(v.x, v.y, bit);
    swap_across(v.z, v.w, bit);
    swap_across(v.x, v.z, 2 * bit);
    swap_across(v.y, v.w, 2 * bit);
    return v;
}

constexpr int WIDEN_THREADS = 256;
constexpr int WIDEN_TOKENS = WIDEN_THREADS / STEP_WORDS;

// A block takes 16 tokens by STEPS steps. Lane 4 t + w widens word w of piece t, and then trades
// for pair t of that word of all four pieces. That is chunk 4 w + t of the step, in the order of K
// that the weights' registers have.
template <class Format, int STEPS>
FP4_DEVICE void widen_block(const Call &call, int step_group, int token_group, int batch) {
    int tokens = call.tiling.tokens;
    int token = token_group * WIDEN_TOKENS + int(threadIdx.x) / STEP_WORDS;
    int token_tile = call.by_token_groups.divide(token_group);
    int first_step = step_group * STEPS;
    int word = int(threadIdx.x) % STEP_WORDS;
    int chunk = word % 4 * 4 + word / 4;
    uint8_t *to = panels_of(call, batch, token_tile, first_step, WIDE_STEP_BYTES) +
                  chunk / 8 * tokens * PANEL_ROW_BYTES +
                  panel_offset(token - token_tile * tokens, chunk % 8);
    int first_word = first_step * STEP_WORDS + word;
    int64_t places[2] = {word_index(call, batch, token, first_word),
                         to - static_cast<uint8_t *>(call.args.workspace)};
    hold_here(hidden_zero(call), places);
    wait_for_predecessor();

    ActivationWord<Format> loaded[STEPS];
#pragma unroll
    for (int s = 0; s < STEPS; s++)
        loaded[s].load(call, places[0] + s * STEP_WORDS,
                       token < call.m && 8 * (first_word + s * STEP_WORDS) < call.k);
#pragma unroll
    for (int s = 0; s < STEPS; s++) {
        uint4 pairs = transpose_across(loaded[s].widened(), 4);
        if (token < call.m && first_step + s < call.steps)
            *reinterpret_cast<uint4 *>(static_cast<uint8_t *>(call.args.workspace) + places[1] +
                                       s * tokens * WIDE_STEP_BYTES) = pairs;
    }
}

// Into L2, by all the warps of the grid in turn.
FP4_DEVICE void prefetch_together(const uint8_t *start, int bytes) {
    constexpr int TURN_BYTES = 4096;
    int blocks = int(gridDim.x * gridDim.y * gridDim.z);
    int block = int((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x);
    int turns = (bytes + TURN_BYTES - 1) / TURN_BYTES;
#pragma unroll 1
    for (int64_t turn = int64_t(warp_index()) * blocks + block; turn < turns;
         turn += int64_t(WIDEN_THREADS / WARP) * blocks)
        if (elected())
            prefetch_bulk(start + turn * TURN_BYTES,
                          min(TURN_BYTES, bytes - int(turn) * TURN_BYTES));
}

template <class Format, int STEPS>
__global__ void __launch_bounds__(WIDEN_THREADS)
    widen_to_panels(const __grid_constant__ Call call) {
    let_successor_start();
    if (call.tiling.prefetched_codes) {
        const fp4_operand &b = call.args.b[0];
        prefetch_together(b.shuffled_scales, call.tiling.prefetched_scales);
        prefetch_together(Format::FORMAT == FP4_MXFP4 ? b.shuffled_data : b.data,
                          call.tiling.prefetched_codes);
    }
    widen_block<Format, STEPS>(call, int(blockIdx.x), int(blockIdx.y), int(blockIdx.z));
    if (call.flags && (blockIdx.x | blockIdx.y | blockIdx.z) == 0)
        for (int i = int(threadIdx.x); i < call.l * call.tiling.blocks * call.tiling.col_warps;
             i += WIDEN_THREADS)
            call.flags[i] = 0;
}

// These blocks start early, and so crowd onto whichever SMs are idle, eight to an SM. Eight
// blocks are therefore kept to about an SM's fair share of the work.
template <class Format>
fp4_status launch_widening(const fp4_plan *plan, const Call &call, fp4_error *error) {
    int64_t token_groups = fp4_divide_up(call.m, WIDEN_TOKENS);
    int64_t share = token_groups * call.steps * call.l / plan->device->units;
    int steps = 1;
    Kernel kernel = widen_to_panels<Format, 1>;
    if (share >= 32) {
        steps = 4;
        kernel = widen_to_panels<Format, 4>;
    } else if (share >= 10) {
        steps = 2;
        kernel = widen_to_panels<Format, 2>;
    }
    return launch_kernel(plan->device, kernel, call,
                         {.grid = {fp4_divide_up(call.steps, steps), token_groups, call.l},
                          .threads = WIDEN_THREADS,
                          .overlap = plan->overlaps,
                          .yields_shared = 1,
                          .stream = call.args.stream},
                         error);
}

} // namespace fp4
