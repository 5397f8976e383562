// What mk/scripts/hip-model.sed puts in place of the HIP syntax that a host compiler lacks. It
// comes before a user's file.
#pragma once

#include <string_view>

#include "kernels/cdna4/model/runtime.hpp"
#include "reference/rounding.h"

namespace fp4::model {

// kernel<<<...>>>, which the arguments follow.
template <class Kernel>
auto chevrons(Kernel kernel, dim3 grid, dim3 block, size_t lds_bytes = 0,
              hipStream_t stream = nullptr) {
    return [=](auto... arguments) {
        launch([=] { kernel(arguments...); }, grid, block, lds_bytes, stream);
    };
}

void the_model_lacks_this_instruction();

// The text of an asm statement. It compiles only if each instruction is a barrier, wait or hint.
struct Assembly {
    int barriers = 0, waits = 0;
    consteval Assembly(const char *literal) {
        for (std::string_view text = literal; !text.empty();) {
            size_t end = text.find('\n');
            std::string_view line = text.substr(0, end);
            text.remove_prefix(end == text.npos ? text.size() : end + 1);
            while (line.starts_with(' ') || line.starts_with('\t'))
                line.remove_prefix(1);
            std::string_view name = line.substr(0, line.find_first_of(" \t;"));
            barriers += name == "s_barrier";
            waits += name == "s_waitcnt";
            if (!name.empty() && name != "s_barrier" && name != "s_waitcnt" && name != "s_nop" &&
                name != "s_setprio")
                the_model_lacks_this_instruction();
        }
    }
};

inline void assembly(Assembly text, FP4_SITE) {
    if (text.waits)
        settle();
    for (int i = 0; i < text.barriers; i++)
        __builtin_amdgcn_s_barrier(site);
}

// LLVM's intrinsics, which kernels declare for themselves under an assembler name.
#define FP4_INTRINSIC(result, function, name, parameters)                                          \
    result function parameters asm("fp4.amdgcn." name);                                            \
    __attribute__((used, visibility("hidden"))) FP4_UNWATCHED inline result function parameters

using BufferWords = Vector<int, 4>;
using TwoWords = Vector<int, 2>;

FP4_INTRINSIC(void, load_lds, "raw.buffer.load.lds",
              (BufferWords buffer, void *lds, int bytes, int lane_offset, int scalar_offset,
               int offset, int)) {
    const void *code = __builtin_return_address(0);
    load_buffer_into_lds(__builtin_bit_cast(__amdgpu_buffer_rsrc_t, buffer), lds, bytes,
                         lane_offset, scalar_offset, offset, {"", int(uintptr_t(code) % INT32_MAX)},
                         code);
}

#define FP4_LOAD_INTRINSIC(type, suffix)                                                           \
    FP4_INTRINSIC(type, load_##suffix, "raw.buffer.load." #suffix,                                 \
                  (BufferWords buffer, int offset, int scalar_offset, int)) {                      \
        type value = {};                                                                           \
        access_buffer(__builtin_bit_cast(__amdgpu_buffer_rsrc_t, buffer), offset, scalar_offset,   \
                      &value, sizeof value, FP4_READS, __builtin_return_address(0));               \
        return value;                                                                              \
    }
FP4_LOAD_INTRINSIC(int, i32)
FP4_LOAD_INTRINSIC(TwoWords, v2i32)
FP4_LOAD_INTRINSIC(BufferWords, v4i32)

} // namespace fp4::model

// clang calls these to round to __bf16, and libgcc has them only from 13 on. The result is the low
// half of a float's register: to return a __bf16, clang would call them again.
#define FP4_BF16_ROUNDER(name, type)                                                               \
    extern "C" __attribute__((used, visibility("hidden"))) inline float name(type value) {         \
        return __builtin_bit_cast(float, fp4_encode(fp4_dtype_encoding(FP4_BF16), value));         \
    }
#ifdef __clang__
FP4_BF16_ROUNDER(__truncsfbf2, float)
FP4_BF16_ROUNDER(__truncdfbf2, double)
#endif
