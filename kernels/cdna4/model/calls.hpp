// How clang's gfx950 builtins call the model.
#pragma once

#include "kernels/cdna4/model/interface.h"
#include "kernels/model/hooks.hpp"

#define FP4_SERVE(service, ...) FP4_LEAVE(fp4::model::wave_services()->service, __VA_ARGS__)

// For what calls the model, so that a fault is traced to the kernel's line.
#define FP4_INLINE __attribute__((always_inline)) inline

namespace fp4::model {

template <class T, int COUNT>
struct VectorOf {
#ifdef __clang__
    typedef T Type __attribute__((ext_vector_type(COUNT)));
#else
    typedef T Type __attribute__((vector_size(COUNT * sizeof(T))));
#endif
};

template <class T, int COUNT>
using Vector = typename VectorOf<T, COUNT>::Type;

FP4_UNWATCHED inline const fp4_wave_services *wave_services() {
    return static_cast<const fp4_wave_services *>(running->services);
}

FP4_UNWATCHED inline int lane_index() {
    return running->index & (FP4_WAVE_LANES - 1);
}

FP4_UNWATCHED inline uint64_t exchange(fp4_wave_opcode opcode, uint64_t value, int source,
                                       fp4_site site) {
    fp4_wave_op op = {opcode, site, value, 0, source, {}, {}, {}};
    FP4_SERVE(meet, &op);
    return op.result;
}

template <class T>
FP4_UNWATCHED T shuffle(T value, int source, fp4_site site) {
    static_assert(sizeof value <= 8);
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = exchange(FP4_WAVE_SHUFFLE, bits, source, site);
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Ends the block for something that the model cannot do. `code` defaults to the caller.
FP4_UNWATCHED inline void refuse(const char *deed, const void *code = nullptr) {
    FP4_SERVE(refuse, code ? code : __builtin_return_address(0), deed);
}

} // namespace fp4::model
