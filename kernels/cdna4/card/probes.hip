// Holding a stream, and the floors: reading alone, and multiplying alone.
#include "kernels/cdna4/card/probes.h"
#include "kernels/cdna4/mfma.hpp"

using namespace fp4;

// A value that the compiler cannot rule out keeps the work from being dropped.
constexpr uint32_t UNLIKELY = 0x9E3779B9;

// It gives up in the end, since HIP may make the host wait for the stream before all is queued.
FP4_KERNEL hold(fp4_probe_call call) {
#ifdef __HIP__
    constexpr uint64_t PATIENCE = 5'000'000; // 50 ms, on a counter of 100 MHz
    uint64_t start = __builtin_amdgcn_s_memrealtime();
    while (!__atomic_load_n(call.flag, __ATOMIC_ACQUIRE) &&
           __builtin_amdgcn_s_memrealtime() - start < PATIENCE)
        __builtin_amdgcn_s_sleep(32);
#endif
}

FP4_KERNEL read_spans(fp4_probe_call call) {
    int64_t first = int64_t(blockIdx.x) * FP4_PROBE_THREADS + threadIdx.x;
    Words mixed = {};
    FP4_UNROLL
    for (int i = 0; i < FP4_MAX_SPANS; i++) {
        const auto *words = static_cast<const Words *>(call.spans[i].start);
        int64_t count = i < call.count ? call.spans[i].bytes / 16 : 0;
        for (int64_t at = first; at < count; at += int64_t(call.blocks) * FP4_PROBE_THREADS)
            mixed ^= words[at];
    }
    if ((mixed[0] ^ mixed[1] ^ mixed[2] ^ mixed[3]) == UNLIKELY)
        *call.flag = 1;
}

template <bool IS_FP4>
FP4_DEVICE void burn(const fp4_probe_call &call) {
    Words operand = Words{} + threadIdx.x;
    Sums4 sums[FP4_BURN_CHAINS];
    FP4_UNROLL
    for (int i = 0; i < FP4_BURN_CHAINS; i++)
        sums[i] = Sums4{} + float(i);
    for (int round = 0; round < call.count; round++) {
        FP4_UNROLL
        for (Sums4 &chain : sums)
            chain = IS_FP4 ? mfma_16x16x128(operand, SCALE_OF_ONE, operand, SCALE_OF_ONE, chain)
                           : mfma_16x16x32(operand, operand, chain);
    }
    float total = sums[0][0] + sums[1][0] + sums[2][0] + sums[3][0];
    if (__builtin_bit_cast(uint32_t, total) == UNLIKELY)
        *call.flag = 1;
}

FP4_KERNEL burn_fp4(fp4_probe_call call) {
    burn<true>(call);
}

FP4_KERNEL burn_bf16(fp4_probe_call call) {
    burn<false>(call);
}

#ifndef __HIP__
const char fp4_cdna4_model_compiler[] = "g++ " __VERSION__;
const char fp4_cdna4_card_compiler[] = FP4_HIP_RELEASE;

fp4_probes fp4_cdna4_probes() {
    return {FP4_HANDLE(hold), FP4_HANDLE(read_spans), FP4_HANDLE(burn_fp4), FP4_HANDLE(burn_bf16)};
}
#endif
