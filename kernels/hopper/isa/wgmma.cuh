// wgmma, the warpgroup's asynchronous matrix multiply, and its operands in shared memory. sm_90a.
#pragma once

#include "kernels/cuda/isa/arithmetic.cuh"
#include "kernels/hopper/isa/tma.cuh"

namespace fp4 {

constexpr int WARPGROUP = 4 * WARP;

// A whole warpgroup changes how many registers each of its threads has.

template <int COUNT>
FP4_DEVICE void keep_registers() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(COUNT));
}

template <int COUNT>
FP4_DEVICE void claim_registers() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(COUNT));
}

// A panel is a wgmma operand in shared memory: rows of 128 bytes, from an address that is a
// multiple of 1024. The 16-byte chunks of a row are swizzled, so that no two rows share a bank.
constexpr int PANEL_ROW_BYTES = 128;

FP4_DEVICE int panel_offset(int row, int chunk) {
    return row * PANEL_ROW_BYTES + (chunk ^ (row & 7)) * 16;
}

// Where an instruction's 32 bytes of each row start. The descriptor's low bits count in 16 bytes.
// Moving all 64 bits takes one instruction, where joining two halves would take three.
struct PanelCursor {
    uint64_t descriptor;

    // At `address` plus `index` times `stride`. Given apart, only the product is left to a loop.
    static FP4_DEVICE PanelCursor at(uint32_t address, uint32_t index = 0, uint32_t stride = 0) {
        constexpr uint64_t SWIZZLE_128 = 1U << 30;
        constexpr uint64_t EIGHT_ROWS = 8 * PANEL_ROW_BYTES / 16;
        return {(SWIZZLE_128 | EIGHT_ROWS) << 32 |
                ((address & 0x3FFFF) / 16 + index * (stride / 16))};
    }
    FP4_DEVICE PanelCursor operator+(uint32_t bytes) const { return {descriptor + bytes / 16}; }
};

// What a warp does after it has issued a batch of wgmma.
enum class Wgmma {
    AWAITED,  // it waits, which frees the operands' registers for a longer batch
    IN_FLIGHT // it dequantizes the next batch meanwhile, so one is still running on return
};

// Before wgmma reads registers that ordinary instructions wrote.
FP4_DEVICE void wgmma_fence() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}
FP4_DEVICE void wgmma_commit() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int PENDING>
FP4_DEVICE void wgmma_wait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// Keeps the compiler from moving a use of the sums across this point.
template <class Sum, int TILES>
FP4_DEVICE void pin(Sum (&sums)[TILES][4]) {
#pragma unroll
    for (int i = 0; i < TILES; i++) {
        Sum(&s)[4] = sums[i];
        if constexpr (Sum(0.5) != 0)
            asm volatile("" : "+f"(s[0]), "+f"(s[1]), "+f"(s[2]), "+f"(s[3])::"memory");
        else
            asm volatile("" : "+r"(s[0]), "+r"(s[1]), "+r"(s[2]), "+r"(s[3])::"memory");
    }
}

// PTX wants every accumulator named. FP4_SUMS_n lists n tiles of four as operands, and
// FP4_NAMES_n as text.
// clang-format off
#define FP4_SUMS_1(c, i) c(sums[i][0]), c(sums[i][1]), c(sums[i][2]), c(sums[i][3])
#define FP4_SUMS_2(c, i) FP4_SUMS_1(c, i), FP4_SUMS_1(c, (i) + 1)
#define FP4_SUMS_4(c, i) FP4_SUMS_2(c, i), FP4_SUMS_2(c, (i) + 2)
#define FP4_SUMS_8(c, i) FP4_SUMS_4(c, i), FP4_SUMS_4(c, (i) + 4)
#define FP4_SUMS_6(c, i) FP4_SUMS_4(c, i), FP4_SUMS_2(c, (i) + 4)
#define FP4_SUMS_12(c, i) FP4_SUMS_8(c, i), FP4_SUMS_4(c, (i) + 8)
#define FP4_SUMS_14(c, i) FP4_SUMS_12(c, i), FP4_SUMS_2(c, (i) + 12)
#define FP4_SUMS_16(c, i) FP4_SUMS_8(c, i), FP4_SUMS_8(c, (i) + 8)
#define FP4_SUMS_18(c, i) FP4_SUMS_16(c, i), FP4_SUMS_2(c, (i) + 16)
#define FP4_SUMS_20(c, i) FP4_SUMS_16(c, i), FP4_SUMS_4(c, (i) + 16)
#define FP4_SUMS_22(c, i) FP4_SUMS_20(c, i), FP4_SUMS_2(c, (i) + 20)
#define FP4_SUMS_24(c, i) FP4_SUMS_16(c, i), FP4_SUMS_8(c, (i) + 16)
#define FP4_SUMS_32(c, i) FP4_SUMS_16(c, i), FP4_SUMS_16(c, (i) + 16)
#define FP4_NAMES_1 "%0, %1, %2, %3"
#define FP4_NAMES_2 FP4_NAMES_1 ", %4, %5, %6, %7"
#define FP4_NAMES_4 FP4_NAMES_2 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define FP4_NAMES_6 FP4_NAMES_4 ", %16, %17, %18, %19, %20, %21, %22, %23"
#define FP4_NAMES_8 FP4_NAMES_6 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define FP4_NAMES_12 FP4_NAMES_8 \
    ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define FP4_NAMES_14 FP4_NAMES_12 ", %48, %49, %50, %51, %52, %53, %54, %55"
#define FP4_NAMES_16 FP4_NAMES_14 ", %56, %57, %58, %59, %60, %61, %62, %63"
#define FP4_NAMES_18 FP4_NAMES_16 ", %64, %65, %66, %67, %68, %69, %70, %71"
#define FP4_NAMES_20 FP4_NAMES_18 ", %72, %73, %74, %75, %76, %77, %78, %79"
#define FP4_NAMES_22 FP4_NAMES_20 ", %80, %81, %82, %83, %84, %85, %86, %87"
#define FP4_NAMES_24 FP4_NAMES_22 ", %88, %89, %90, %91, %92, %93, %94, %95"
#define FP4_NAMES_32 FP4_NAMES_24 \
    ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111" \
    ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"

// sums += left [64 x 16] from registers, times the transpose of a panel's [8 TILES x 16], in bf16.
// Each warp holds 16 rows of `left` and of the sums, laid out as for mma.
#define FP4_WGMMA_BF16(TILES, WIDTH, INPUTS)                                                       \
    FP4_DEVICE void wgmma(float (&sums)[TILES][4], uint4 left, PanelCursor right) {                \
        asm volatile("wgmma.mma_async.sync.aligned.m64n" #WIDTH "k16.f32.bf16.bf16 "               \
                     "{" FP4_NAMES_##TILES "}, " INPUTS ", 1, 1, 1, 0;"                            \
                     : FP4_SUMS_##TILES("+f", 0)                                                   \
                     : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w),                         \
                       "l"(right.descriptor));                                                   \
    }
FP4_WGMMA_BF16(1, 8, "{%4, %5, %6, %7}, %8")
FP4_WGMMA_BF16(2, 16, "{%8, %9, %10, %11}, %12")
FP4_WGMMA_BF16(4, 32, "{%16, %17, %18, %19}, %20")
FP4_WGMMA_BF16(6, 48, "{%24, %25, %26, %27}, %28")
FP4_WGMMA_BF16(8, 64, "{%32, %33, %34, %35}, %36")
FP4_WGMMA_BF16(12, 96, "{%48, %49, %50, %51}, %52")
FP4_WGMMA_BF16(14, 112, "{%56, %57, %58, %59}, %60")
FP4_WGMMA_BF16(16, 128, "{%64, %65, %66, %67}, %68")
FP4_WGMMA_BF16(18, 144, "{%72, %73, %74, %75}, %76")
FP4_WGMMA_BF16(20, 160, "{%80, %81, %82, %83}, %84")
FP4_WGMMA_BF16(22, 176, "{%88, %89, %90, %91}, %92")
FP4_WGMMA_BF16(24, 192, "{%96, %97, %98, %99}, %100")
FP4_WGMMA_BF16(32, 256, "{%128, %129, %130, %131}, %132")

// The same with 32 bytes of each row, unsigned on the left and signed on the right.
#define FP4_WGMMA_INT8(TILES, WIDTH, INPUTS)                                                       \
    FP4_DEVICE void wgmma(int (&sums)[TILES][4], uint4 left, PanelCursor right) {                  \
        asm volatile("wgmma.mma_async.sync.aligned.m64n" #WIDTH "k32.s32.u8.s8 "                   \
                     "{" FP4_NAMES_##TILES "}, " INPUTS ", 1;"                                     \
                     : FP4_SUMS_##TILES("+r", 0)                                                   \
                     : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w),                         \
                       "l"(right.descriptor));                                                   \
    }
FP4_WGMMA_INT8(8, 64, "{%32, %33, %34, %35}, %36")
FP4_WGMMA_INT8(12, 96, "{%48, %49, %50, %51}, %52")
FP4_WGMMA_INT8(16, 128, "{%64, %65, %66, %67}, %68")

// sums += a panel's [64 x 32] times the transpose of another's [256 x 32], in int8.
FP4_DEVICE void wgmma(int (&sums)[32][4], PanelCursor left, PanelCursor right) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n256k32.s32.s8.s8 "
                 "{" FP4_NAMES_32 "}, %128, %129, 1;"
                 : FP4_SUMS_32("+r", 0)
                 : "l"(left.descriptor), "l"(right.descriptor));
}
// clang-format on

} // namespace fp4
