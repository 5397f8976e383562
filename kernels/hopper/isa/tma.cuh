// TMA: asynchronous bulk copies from global to shared memory. sm_90.
#pragma once

#include <cuda.h>

#include "kernels/cuda/isa/accesses.cuh"
#include "kernels/hopper/isa/barrier.cuh"

namespace fp4 {

// Makes this thread's writes to shared memory visible to TMA and to wgmma.
FP4_DEVICE void publish_shared() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// One thread has TMA fetch contiguous bytes, and count them on `done`.
FP4_DEVICE void copy_bulk(uint32_t to, const void *from, int bytes, Barrier done,
                          CachePolicy policy = NO_HINT) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint "
                 "[%0], [%1], %2, [%3], %4;" ::"r"(to),
                 "l"(from), "r"(bytes), "r"(done.address), "l"(policy)
                 : "memory");
}

// The same to each block of the cluster whose rank is a bit of `ranks`, on its own barrier.
FP4_DEVICE void multicast_bulk(uint32_t to, const void *from, int bytes, Barrier done,
                               uint16_t ranks) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".multicast::cluster [%0], [%1], %2, [%3], %4;" ::"r"(to),
                 "l"(from), "r"(bytes), "r"(done.address), "h"(ranks)
                 : "memory");
}

// Asks for the bytes in L2, and does not wait.
FP4_DEVICE void prefetch_bulk(const void *from, int bytes, CachePolicy policy = NO_HINT) {
    asm volatile("cp.async.bulk.prefetch.L2.global.L2::cache_hint [%0], %1, %2;" ::"l"(from),
                 "r"(bytes), "l"(policy)
                 : "memory");
}

// Brings a tensor map into its cache ahead of its first use.
FP4_DEVICE void prefetch_map(const CUtensorMap &map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// copy_bulk for a box of a mapped array. The map is a kernel parameter.
FP4_DEVICE void copy_box(uint32_t to, const CUtensorMap &map, int x, int y, int z, Barrier done,
                         CachePolicy policy = NO_HINT) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".L2::cache_hint [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
                 "l"(&map), "r"(x), "r"(y), "r"(z), "r"(done.address), "l"(policy)
                 : "memory");
}

} // namespace fp4
