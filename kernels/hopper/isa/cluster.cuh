// Thread block clusters: their barrier, and writing to distributed shared memory. sm_90.
#pragma once

#include "kernels/hopper/isa/barrier.cuh"

namespace fp4 {

// Arriving orders no memory but the barriers that were published.

FP4_DEVICE int cluster_rank() {
    int rank;
    asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
    return rank;
}
FP4_DEVICE void publish_barriers() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}
FP4_DEVICE void cluster_arrive() {
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}
FP4_DEVICE void cluster_wait() {
    asm volatile("barrier.cluster.wait;" ::: "memory");
}

// Writes to the shared memory of block `rank`, and counts the bytes on its barrier `done`.
FP4_DEVICE void send(int rank, uint32_t address, uint4 v, Barrier done) {
    asm volatile("{ .reg .u32 to, barrier;\n"
                 "mapa.shared::cluster.u32 to, %1, %0; mapa.shared::cluster.u32 barrier, %2, %0;\n"
                 "st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 "
                 "[to], {%3, %4, %5, %6}, [barrier]; }" ::"r"(rank),
                 "r"(address), "r"(done.address), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w)
                 : "memory");
}

} // namespace fp4
