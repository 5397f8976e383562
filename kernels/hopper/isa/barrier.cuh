// mbarriers, and choosing the one lane that works them. sm_90.
#pragma once

#include "kernels/cuda/isa/threads.cuh"

namespace fp4 {

// True in one lane. The whole warp calls it, and to the compiler the warp stays together.
FP4_DEVICE bool elected() {
    uint32_t chosen;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xFFFFFFFF; selp.u32 %0, 1, 0, p; }"
                 : "=r"(chosen));
    return chosen;
}

// A barrier in shared memory. A phase ends when its arrivals, and the bytes that it was told to
// expect, are all in.
struct Barrier {
    static constexpr int BYTES = 8;
    uint32_t address;

    FP4_DEVICE void init(int arrivals) const {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals)
                     : "memory");
    }
    // Not a branch, which among unfinished wgmma makes ptxas wait for each of them.
    FP4_DEVICE void arrive_if(bool condition) const {
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0;\n"
                     "@p mbarrier.arrive.shared::cta.b64 _, [%0]; }" ::"r"(address),
                     "r"(uint32_t(condition))
                     : "memory");
    }
    // At the same barrier of block `rank`.
    FP4_DEVICE void arrive_in_if(int rank, bool condition) const {
        asm volatile("{ .reg .pred p; .reg .u32 to; setp.ne.u32 p, %2, 0;\n"
                     "mapa.shared::cluster.u32 to, %0, %1;\n"
                     "@p mbarrier.arrive.shared::cluster.b64 _, [to]; }" ::"r"(address),
                     "r"(rank), "r"(uint32_t(condition))
                     : "memory");
    }
    // Once this thread's cp.async so far have landed.
    FP4_DEVICE void arrive_after_copies() const {
        asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(address)
                     : "memory");
    }
    FP4_DEVICE void expect(int bytes) const {
        asm volatile("mbarrier.expect_tx.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(bytes)
                     : "memory");
    }
    FP4_DEVICE void arrive_expecting(int bytes) const {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address),
                     "r"(bytes)
                     : "memory");
    }
    // Until the phase of this parity has ended.
    FP4_DEVICE void wait(uint32_t parity) const {
        asm volatile("{ .reg .pred done;\n"
                     "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
                     "@!done bra again; }" ::"r"(address),
                     "r"(parity)
                     : "memory");
    }
    // The same, for bytes that other blocks send.
    FP4_DEVICE void wait_for_cluster(uint32_t parity) const {
        asm volatile(
            "{ .reg .pred done;\n"
            "again: mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 done, [%0], %1;\n"
            "@!done bra again; }" ::"r"(address),
            "r"(parity)
            : "memory");
    }
};

} // namespace fp4
