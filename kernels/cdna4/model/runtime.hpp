// HIP's names on the wavefront model. With ../include on the include path, a host compiler takes a
// kernel that was written for hipcc. This file has the keywords and the launches.
#pragma once

#include <cstring>
#include <math.h>

#include "kernels/cdna4/model/arithmetic.hpp"
#include "kernels/cdna4/model/buffers.hpp"
#include "kernels/cdna4/model/device_functions.hpp"
#include "kernels/cdna4/model/math.hpp"
#include "kernels/cdna4/model/vectors.hpp"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...)
// Attributes that mean nothing on the host.
#define address_space(space)
#define amdgpu_flat_work_group_size(...)
#define amdgpu_waves_per_eu(...)
#define amdgpu_num_vgpr(count)
// A thread of the host runs one block at a time.
#define __shared__ thread_local
// NOLINTNEXTLINE(bugprone-macro-parentheses): a type
#define HIP_DYNAMIC_SHARED(type, name) auto *name = static_cast<type *>(fp4::model::dynamic_lds());
#define HIP_KERNEL_NAME(...) __VA_ARGS__

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

enum hipError_t { hipSuccess = 0, hipErrorInvalidHandle = 400 };
enum hipMemcpyKind {
    hipMemcpyHostToDevice = 1,
    hipMemcpyDeviceToHost,
    hipMemcpyDeviceToDevice,
    hipMemcpyDefault
};
enum hipFuncAttribute { hipFuncAttributeMaxDynamicSharedMemorySize = 8 };
using hipStream_t = fp4_model_stream *;

namespace fp4::model {

__attribute__((visibility("hidden"))) inline thread_local hipError_t last_error;

// What stream 0 stands for. Only a PyTorch extension has one.
__attribute__((visibility("hidden"))) inline hipStream_t default_stream;

struct Place {
    unsigned x, y, z;
};

FP4_UNWATCHED inline Place place(unsigned (fp4_lane::*which)[3]) {
    if (!running) // host code has no place
        __builtin_trap();
    const unsigned *values = running->*which;
    return {values[0], values[1], values[2]};
}

FP4_UNWATCHED inline void *dynamic_lds() {
    return running->shared;
}

template <class Body>
hipError_t launch(const Body &body, dim3 grid, dim3 block, size_t lds_bytes, hipStream_t stream) {
    fp4_model_launch one = {enter<Body>,
                            {&body, sizeof body},
                            {grid.x, grid.y, grid.z},
                            {block.x, block.y, block.z},
                            int64_t(lds_bytes)};
    stream = stream ? stream : default_stream;
    if (!stream || stream->mark != FP4_WAVE_STREAM_MARK)
        return last_error = hipErrorInvalidHandle;
    stream->launch(stream, &one);
    return hipSuccess;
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

// A fill and a copy are kernels, so that their bounds are checked too.
inline hipError_t hipMemsetAsync(void *to, int byte, size_t bytes, hipStream_t stream = nullptr) {
    return fp4::model::launch([=] { fp4::model::fill(to, byte, bytes); }, 1, 1, 0, stream);
}

inline hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind,
                                 hipStream_t stream = nullptr) {
    if (kind < hipMemcpyDeviceToDevice) { // the model does not know the host's memory
        fp4::model::copy(to, from, bytes);
        return hipSuccess;
    }
    return fp4::model::launch([=] { fp4::model::copy(to, from, bytes); }, 1, 1, 0, stream);
}

inline hipError_t hipFuncSetAttribute(const void *, hipFuncAttribute, int) {
    return hipSuccess;
}

// g++ would hide these from the model. The macros also serve std::memcpy.
#ifndef __clang__
static constexpr auto &fp4_watched_memcpy = fp4::model::copy;
static constexpr auto &fp4_watched_memset = fp4::model::fill;
namespace std {
using ::fp4_watched_memcpy, ::fp4_watched_memset;
}
#define memcpy(...) fp4_watched_memcpy(__VA_ARGS__)
#define memset(...) fp4_watched_memset(__VA_ARGS__)
#define __builtin_memcpy(...) fp4_watched_memcpy(__VA_ARGS__)
#define __builtin_memset(...) fp4_watched_memset(__VA_ARGS__)
#endif
