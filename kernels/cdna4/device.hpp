// What differs between the two compilations of a .hip file: for gfx950, which keeps only the
// kernels, and for the host, which gives the descriptor and the kernels' model.
#pragma once

#include "kernels/cdna4/cdna4.h"
#include "kernels/variant.h"

#ifdef __HIP__

// The few HIP names that the kernels use, over clang's builtins, so that no ROCm is needed.
#define FP4_DEVICE __attribute__((device, always_inline)) inline
#define FP4_KERNEL extern "C" __attribute__((global, amdgpu_flat_work_group_size(64, 256))) void
#define HIP_DYNAMIC_SHARED(type, name) extern __attribute__((shared)) type name[];
#define threadIdx                                                                                  \
    (fp4::Place{__builtin_amdgcn_workitem_id_x(), __builtin_amdgcn_workitem_id_y(),                \
                __builtin_amdgcn_workitem_id_z()})
#define blockIdx                                                                                   \
    (fp4::Place{__builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y(),              \
                __builtin_amdgcn_workgroup_id_z()})
#define FP4_HANDLE(kernel) (fp4_cdna4_kernel{})
#define FP4_UNROLL _Pragma("unroll")

// clang would put a constant descriptor on the device too, without the functions that it names.
#undef FP4_VARIANT
#define FP4_VARIANT fp4_variant fp4_host_descriptor

namespace fp4 {

struct Place {
    unsigned x, y, z;
};

using Bf16 = __bf16;

FP4_DEVICE void barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

FP4_DEVICE uint16_t to_f16(float value) {
    return __builtin_bit_cast(uint16_t, _Float16(value));
}

FP4_DEVICE uint16_t to_bf16(float value) {
    return __builtin_bit_cast(uint16_t, Bf16(value));
}

} // namespace fp4

#else

#include "kernels/cdna4/model/runtime.hpp"

#define FP4_DEVICE static inline
#define FP4_KERNEL static void
#define FP4_UNROLL

// The build names the file that the other compilation gave.
#ifdef FP4_CODE_OBJECT
asm(".pushsection .rodata\n.balign 64\nfp4_code_object: .incbin \"" FP4_CODE_OBJECT
    "\"\n.popsection");
extern "C" __attribute__((visibility("hidden"))) const char fp4_code_object[];
#else
constexpr const char *fp4_code_object = nullptr;
#endif

// The fp4_cdna4_kernel of a kernel in this file.
#define FP4_HANDLE(kernel) fp4::handle<kernel>(#kernel, kernel)

namespace fp4 {

template <auto KERNEL, class Parameters>
static constexpr fp4_cdna4_kernel handle(const char *name, void (*)(Parameters)) {
    struct Body {
        Parameters parameters;
        void operator()() const { KERNEL(parameters); }
    };
    return {name, fp4_code_object, sizeof(Parameters), model::enter<Body>};
}

using Bf16 = uint16_t;

FP4_DEVICE void barrier(FP4_SITE) {
    __syncthreads(site);
}

FP4_UNWATCHED inline uint16_t to_f16(float value) {
    return model::wave_services()->to_f16(value);
}

FP4_DEVICE uint16_t to_bf16(float value) {
    return fp4_bf16_round(value);
}

} // namespace fp4

#endif
