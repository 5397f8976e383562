// What differs between the two compilations of a Blackwell .cu file: by nvcc, which gives the
// kernels for the card, and by g++, which gives the descriptor and the kernels for the model.
#pragma once

#include "kernels/blackwell/blackwell.h"

// The build sets FP4_FILE to a name for the file.
#define FP4_JOIN(file, name) file##_##name
#define FP4_IN_FILE(file, name) FP4_JOIN(file, name)
#define FP4_ON_CARD(name) FP4_IN_FILE(FP4_FILE, name)

// FP4_KERNEL(name, threads, Parameters, function) makes a kernel of a device function that takes
// `const Parameters &`. `name` is then a Kernel<Parameters>.
#ifdef __CUDACC__

#define FP4_DEVICE __device__ __forceinline__
#define FP4_CONSTEXPR __host__ __device__ constexpr
#define FP4_UNROLL _Pragma("unroll")
#define FP4_NO_UNROLL _Pragma("unroll 1")
#define FP4_KERNEL(name, threads, Parameters, ...)                                                 \
    static __global__ void __launch_bounds__(threads)                                              \
        name##_kernel(const __grid_constant__ Parameters parameters) {                             \
        __VA_ARGS__(parameters);                                                                   \
    }                                                                                              \
    extern "C" const void *const FP4_ON_CARD(name) =                                               \
        reinterpret_cast<const void *>(name##_kernel);                                             \
    [[maybe_unused]] static const fp4::blackwell::Kernel<Parameters> name = {                      \
        {}, &FP4_ON_CARD(name), threads}

#undef FP4_VARIANT
#define FP4_VARIANT [[maybe_unused]] static const fp4_variant fp4_unused_descriptor

#include "kernels/blackwell/ptx.cuh"

#else

#define FP4_DEVICE inline
#define FP4_CONSTEXPR constexpr
#define FP4_UNROLL
#define FP4_NO_UNROLL
#ifdef FP4_BLACKWELL_CARD
#define FP4_CARD_ENTRY(name) &FP4_ON_CARD(name)
#else
#define FP4_CARD_ENTRY(name) nullptr
#endif
#define FP4_KERNEL(name, threads, Parameters, ...)                                                 \
    extern "C" const void *const FP4_ON_CARD(name);                                                \
    static const fp4::blackwell::Kernel<Parameters> name = {                                       \
        {FP4_BLACKWELL_KERNEL_MARK, sizeof(Parameters),                                            \
         fp4::model::enter<fp4::blackwell::Body<Parameters, __VA_ARGS__>>},                        \
        FP4_CARD_ENTRY(name),                                                                      \
        threads}

#include "kernels/blackwell/model/instructions.hpp"

namespace fp4::blackwell {

template <class Parameters, void FUNCTION(const Parameters &)>
struct Body {
    Parameters parameters;
    void operator()() const { FUNCTION(parameters); }
};

} // namespace fp4::blackwell

#endif

namespace fp4::blackwell {

constexpr int WARP = 32;

template <class Parameters>
struct Kernel {
    fp4_blackwell_kernel on_model;
    const void *const *on_card; // null if the build has no card
    int threads;

    // `launch` gives the grid, the shared memory and the stream.
    fp4_status queue(fp4_device *device, const Parameters &parameters, fp4_launch launch,
                     fp4_error *error) const {
        if (!device->is_model && !on_card)
            return fp4_fail(error, FP4_UNSUPPORTED, "the kernel was built for the model alone");
        launch.kernel = device->is_model ? &on_model : *on_card;
        launch.parameters = const_cast<Parameters *>(&parameters);
        launch.threads = threads;
        return device->runtime->launch(device, &launch, error);
    }
};

template <class T>
FP4_DEVICE T &shared_at(uint32_t address) {
    return *static_cast<T *>(shared_pointer(address));
}

FP4_CONSTEXPR int least(int one, int other) {
    return one < other ? one : other;
}

FP4_CONSTEXPR int divide_up(int count, int step) {
    return (count + step - 1) / step;
}

} // namespace fp4::blackwell
