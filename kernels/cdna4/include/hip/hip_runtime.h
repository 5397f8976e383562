// HIP's names on the wavefront model. With this folder on the include path, g++ compiles a kernel
// that was written for hipcc.
#pragma once

#include <math.h>

#include "kernels/cdna4/model/builtins.hpp"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
// A thread of the host runs one block at a time.
#define __shared__ thread_local
// NOLINTNEXTLINE(bugprone-macro-parentheses): a type
#define HIP_DYNAMIC_SHARED(type, name) auto *name = static_cast<type *>(fp4::model::dynamic_lds());
#define HIP_KERNEL_NAME(...) __VA_ARGS__

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

#define FP4_HIP_VECTORS(name, type)                                                                \
    struct alignas(8) name##2 {                                                                    \
        type x, y;                                                                                 \
    };                                                                                             \
    struct alignas(16) name##4 {                                                                   \
        type x, y, z, w;                                                                           \
    };
FP4_HIP_VECTORS(int, int)
FP4_HIP_VECTORS(uint, unsigned)
FP4_HIP_VECTORS(float, float)

enum hipError_t { hipSuccess = 0, hipErrorInvalidHandle = 400 };
using hipStream_t = fp4_model_stream *;
constexpr int warpSize = FP4_WAVE_LANES;

namespace fp4::model {

__attribute__((visibility("hidden"))) inline thread_local hipError_t last_error;

struct Place {
    unsigned x, y, z;
};

FP4_UNWATCHED inline Place place(unsigned (fp4_lane::*which)[3]) {
    const unsigned *values = running->*which;
    return {values[0], values[1], values[2]};
}

FP4_UNWATCHED inline void *dynamic_lds() {
    return running->shared;
}

template <class Body>
void launch(const Body &body, dim3 grid, dim3 block, size_t lds_bytes, hipStream_t stream) {
    fp4_model_launch one = {enter<Body>,
                            {&body, sizeof body},
                            {grid.x, grid.y, grid.z},
                            {block.x, block.y, block.z},
                            int64_t(lds_bytes)};
    if (stream && stream->mark == FP4_WAVE_STREAM_MARK)
        stream->launch(stream, &one);
    else
        last_error = hipErrorInvalidHandle;
}

template <class T>
FP4_UNWATCHED T add_atomically(T *address, T value) {
    report(address, sizeof value, FP4_UPDATES, __builtin_return_address(0));
    T old, sum;
    __atomic_load(address, &old, __ATOMIC_SEQ_CST);
    do
        sum = old + value;
    while (
        !__atomic_compare_exchange(address, &old, &sum, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
    return old;
}

} // namespace fp4::model

#define threadIdx fp4::model::place(&fp4_lane::thread)
#define blockIdx fp4::model::place(&fp4_lane::block)
#define blockDim fp4::model::place(&fp4_lane::block_size)
#define gridDim fp4::model::place(&fp4_lane::grid)

#define hipLaunchKernelGGL(kernel, grid, block, lds_bytes, stream, ...)                            \
    [&](auto... fp4_arguments) {                                                                   \
        fp4::model::launch([=] { kernel(fp4_arguments...); }, grid, block, lds_bytes, stream);     \
    }(__VA_ARGS__)

inline hipError_t hipGetLastError() {
    hipError_t error = fp4::model::last_error;
    fp4::model::last_error = hipSuccess;
    return error;
}

inline const char *hipGetErrorString(hipError_t error) {
    return error == hipSuccess ? "no error"
                               : "a kernel built for the model needs args->stream, and beside a "
                                 "card, FP4LAB_CDNA4=model";
}

inline void __syncthreads(FP4_SITE) {
    __builtin_amdgcn_s_barrier(site);
}

FP4_UNWATCHED inline void __threadfence() {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

inline unsigned __lane_id() {
    return fp4::model::lane_index();
}

template <class T>
T __shfl(T value, int source, int width = warpSize, FP4_SITE) {
    return fp4::model::shuffle(value, (__lane_id() & -width) + (source & (width - 1)), site);
}

template <class T>
T __shfl_xor(T value, int mask, int width = warpSize, FP4_SITE) {
    int self = __lane_id(), other = self ^ mask;
    return fp4::model::shuffle(value, other < (self & -width) + width ? other : self, site);
}

template <class T>
T __shfl_down(T value, unsigned distance, int width = warpSize, FP4_SITE) {
    unsigned self = __lane_id();
    bool is_inside = self % width + distance < unsigned(width);
    return fp4::model::shuffle(value, is_inside ? self + distance : self, site);
}

template <class T>
T __shfl_up(T value, unsigned distance, int width = warpSize, FP4_SITE) {
    unsigned self = __lane_id();
    return fp4::model::shuffle(value, self % width >= distance ? self - distance : self, site);
}

inline unsigned long long __ballot(int vote, FP4_SITE) {
    return fp4::model::exchange(FP4_WAVE_BALLOT, vote != 0, 0, site);
}

inline int __any(int vote, FP4_SITE) {
    return __ballot(vote, site) != 0;
}

inline int __all(int vote, FP4_SITE) {
    return __ballot(!vote, site) == 0;
}

template <class T>
__forceinline__ T atomicAdd(T *address, decltype(T()) value) {
    return fp4::model::add_atomically(address, value);
}

inline unsigned __float_as_uint(float value) {
    return __builtin_bit_cast(unsigned, value);
}

inline float __uint_as_float(unsigned bits) {
    return __builtin_bit_cast(float, bits);
}

template <class A, class B>
constexpr auto min(A a, B b) {
    return b < a ? b : a;
}

template <class A, class B>
constexpr auto max(A a, B b) {
    return a < b ? b : a;
}

#define memcpy(...) fp4::model::copy(__VA_ARGS__)
#define memset(...) fp4::model::fill(__VA_ARGS__)
