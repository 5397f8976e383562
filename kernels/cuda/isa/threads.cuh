// Where a thread stands, and how it waits for others: in its block, and in the kernel before.
#pragma once

#include <stdint.h>

#define FP4_DEVICE __device__ __forceinline__

namespace fp4 {

constexpr int WARP = 32;

// In a matrix instruction, a lane holds row `group` and the `quad_lane`th quarter of K.
FP4_DEVICE int lane() {
    return int(threadIdx.x % WARP);
}
FP4_DEVICE int group() {
    return lane() / 4;
}
FP4_DEVICE int quad_lane() {
    return lane() % 4;
}

// The broadcast tells the compiler that the whole warp has one value.
FP4_DEVICE int uniform(int value) {
    return __shfl_sync(~0U, value, 0);
}

FP4_DEVICE int warp_index() {
    return uniform(int(threadIdx.x / WARP));
}

// __syncthreads among the block's first warps.
FP4_DEVICE void sync_first_warps(int warps) {
    asm volatile("bar.sync 1, %0;" ::"r"(warps * WARP) : "memory");
}

// Counts this warp in at a meeting of `warps`, for which only those that join it wait.
FP4_DEVICE void pass_meeting(int warps) {
    asm volatile("bar.arrive 2, %0;" ::"r"(warps * WARP) : "memory");
}
FP4_DEVICE void join_meeting(int warps) {
    asm volatile("bar.sync 2, %0;" ::"r"(warps * WARP) : "memory");
}

// Overlapping launches. Before sm_90 kernels never overlap, and these do nothing.

FP4_DEVICE void let_successor_start() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

FP4_DEVICE void wait_for_predecessor() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// The successor is let in only after the wait, so that waiting blocks do not pile up on the SMs.
FP4_DEVICE void await_operands() {
    wait_for_predecessor();
    let_successor_start();
}

} // namespace fp4
