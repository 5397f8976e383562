// clang's builtins for gfx950's raw buffers, and for loads straight into LDS.
#pragma once

#include "kernels/cdna4/model/calls.hpp"

// The hardware's four words.
struct __amdgpu_buffer_rsrc_t {
    uint64_t base; // 48 bits, then the stride and the swizzles
    uint32_t bytes, flags;
};

namespace fp4::model {

// A word whose offset is not below the buffer's size reads as zero, and is not written. The scalar
// offset has no part in that test. Every other word must be in bounds like any access.
FP4_UNWATCHED inline void access_buffer(__amdgpu_buffer_rsrc_t buffer, uint32_t offset,
                                        uint32_t scalar_offset, void *value, unsigned bytes,
                                        fp4_access access, const void *code = nullptr) {
    code = code ? code : __builtin_return_address(0);
    constexpr uint32_t DATA_FORMAT = 15 << 15, ADDS_THREAD = 1 << 23;
    if (buffer.base >> 48 || buffer.flags & ADDS_THREAD)
        refuse("uses a buffer with a stride or a swizzle, which the model lacks", code);
    if (!(buffer.flags & DATA_FORMAT))
        refuse("uses a buffer with no data format in its flags, which a card takes as unbound",
               code);
    unsigned step = bytes < 4 ? bytes : 4;
    for (unsigned at = 0; at < bytes; at += step) {
        char *mine = static_cast<char *>(value) + at;
        if (uint64_t(offset) + at >= buffer.bytes) {
            memset(mine, 0, step);
            continue;
        }
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the descriptor holds an address
        char *theirs = reinterpret_cast<char *>(buffer.base + scalar_offset + offset + at);
        report(theirs, step, access, code);
        memcpy(access == FP4_READS ? mine : theirs, access == FP4_READS ? theirs : mine, step);
    }
}

// A pointer into LDS has 32 bits on a card, so a kernel may have cut it to those.
FP4_UNWATCHED inline uintptr_t whole_lds_address(uintptr_t address) {
    if (address >> 32)
        return address;
    uintptr_t dynamic = uintptr_t(running->shared), among_static = uintptr_t(&running);
    uintptr_t near = uint32_t(address - dynamic) < FP4_WAVE_LDS_BYTES ? dynamic : among_static;
    return near + int32_t(address - near);
}

// The first lane that takes part gives the address, and the lanes' words follow one another from
// there. Three words take the room of four.
FP4_UNWATCHED inline void store_in_lds(const void *lds, int offset, const void *words,
                                       unsigned bytes, fp4_site site, const void *code) {
    uintptr_t start = whole_lds_address(exchange(FP4_WAVE_SETTLE, uintptr_t(lds), 0, site));
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it came from another lane
    char *to = reinterpret_cast<char *>(start) + offset + lane_index() * (bytes == 4 ? 4 : 16);
    report(to, bytes, FP4_WRITES, code);
    memcpy(to, words, bytes);
    exchange(FP4_WAVE_SETTLE, 0, 0, site);
}

FP4_UNWATCHED inline void admit_lds_load(unsigned bytes, const void *code) {
    if (bytes != 4 && bytes != 12 && bytes != 16)
        refuse("loads into LDS with a size other than 4, 12 or 16, which the model lacks", code);
}

FP4_UNWATCHED inline void load_buffer_into_lds(__amdgpu_buffer_rsrc_t buffer, const void *lds,
                                               unsigned bytes, int lane_offset, int scalar_offset,
                                               int offset, fp4_site site, const void *code) {
    uint32_t words[4];
    admit_lds_load(bytes, code);
    access_buffer(buffer, lane_offset + offset, scalar_offset, words, bytes, FP4_READS, code);
    store_in_lds(lds, offset, words, bytes, site, code);
}

} // namespace fp4::model

inline __amdgpu_buffer_rsrc_t __builtin_amdgcn_make_buffer_rsrc(const void *base, uint16_t stride,
                                                                uint32_t bytes, uint32_t flags) {
    return {uintptr_t(base) | uint64_t(stride) << 48, bytes, flags};
}

#define FP4_BUFFER_BUILTINS(bits, ...)                                                             \
    FP4_INLINE __VA_ARGS__ __builtin_amdgcn_raw_buffer_load_b##bits(                               \
        __amdgpu_buffer_rsrc_t buffer, int offset, int scalar_offset, int) {                       \
        __VA_ARGS__ value = {};                                                                    \
        fp4::model::access_buffer(buffer, offset, scalar_offset, &value, (bits) / 8, FP4_READS);   \
        return value;                                                                              \
    }                                                                                              \
    FP4_INLINE void __builtin_amdgcn_raw_buffer_store_b##bits(                                     \
        __VA_ARGS__ value, __amdgpu_buffer_rsrc_t buffer, int offset, int scalar_offset, int) {    \
        fp4::model::access_buffer(buffer, offset, scalar_offset, &value, (bits) / 8, FP4_WRITES);  \
    }
FP4_BUFFER_BUILTINS(8, uint8_t)
FP4_BUFFER_BUILTINS(16, uint16_t)
FP4_BUFFER_BUILTINS(32, uint32_t)
FP4_BUFFER_BUILTINS(64, fp4::model::Vector<uint32_t, 2>)
FP4_BUFFER_BUILTINS(128, fp4::model::Vector<uint32_t, 4>)

// In both of these, `offset` counts for LDS too.
FP4_UNWATCHED inline void __builtin_amdgcn_raw_ptr_buffer_load_lds(__amdgpu_buffer_rsrc_t buffer,
                                                                   void *lds, unsigned bytes,
                                                                   int lane_offset,
                                                                   int scalar_offset, int offset,
                                                                   int, FP4_SITE) {
    fp4::model::load_buffer_into_lds(buffer, lds, bytes, lane_offset, scalar_offset, offset, site,
                                     __builtin_return_address(0));
}

FP4_UNWATCHED inline void __builtin_amdgcn_global_load_lds(const void *from, void *lds,
                                                           unsigned bytes, int offset, int,
                                                           FP4_SITE) {
    const void *code = __builtin_return_address(0);
    const char *start = static_cast<const char *>(from) + offset;
    fp4::model::admit_lds_load(bytes, code);
    fp4::model::report(start, bytes, FP4_READS, code);
    fp4::model::store_in_lds(lds, offset, start, bytes, site, code);
}
