// Split-K within a cluster, through distributed shared memory. Its blocks own the fragments of C in
// turn. Each warp sends its partial sums to their owners, and an owner waits only for its own
// bytes. Reading them remotely instead would need a cluster-wide memory fence, which is slow.
#pragma once

#include "kernels/hopper/isa/cluster.cuh"
#include "kernels/hopper/isa/wgmma.cuh"
#include "kernels/hopper/parts/partial_sums.cuh"

namespace fp4 {

class ClusterSums {
  public:
    // Every thread of the block makes one, and then they synchronise.
    FP4_DEVICE ClusterSums(const Call &call, const Place &place, int fragments)
        : call(call), place(place), blocks(call.tiling.block_parts),
          owned(call.by_block_parts.divide(fragments - place.block_part + blocks - 1)),
          delivered{dynamic_shared() + call.tiling.shared_bytes - Barrier::BYTES} {
        if (blocks == 1)
            return;
        if (threadIdx.x == 0)
            delivered.init(1);
        __syncwarp();
        if (threadIdx.x == 0) {
            delivered.arrive_expecting(owned * (blocks - 1) * call.tiling.warp_parts *
                                       FRAGMENT_BYTES);
            publish_barriers();
        }
        __syncwarp();
        if (!call.tiling.inbox_reuses)
            cluster_arrive();
    }

    // Until every inbox may be written. Threads without sums call this in place of add().
    FP4_DEVICE void await_inboxes() const {
        if (blocks == 1)
            return;
        if (call.tiling.inbox_reuses)
            cluster_arrive();
        cluster_wait();
    }

    // Calls emit(fragment) once in the cluster for each fragment of the tile.
    template <int ROWS, int TILES, class Sum, class Emit>
    FP4_DEVICE void add(const WarpSums<ROWS, TILES, Sum> &sums, Emit emit) const {
        if (blocks == 1) {
            add_in_block(call, place, sums, emit);
            return;
        }
        Inbox inbox(call, blocks * call.tiling.warp_parts);
        int part = place.block_part * call.tiling.warp_parts + place.warp_part;
        int first_rank = cluster_rank() - place.block_part;
        await_inboxes();
        sums.each(place, [&](const FragmentOf<Sum> &fragment) {
            int index = fragment.tile * TILES + fragment.token_tile;
            int slot = call.by_block_parts.divide(index);
            int owner = index - slot * blocks;
            if (owner == place.block_part)
                store_shared(inbox.address(slot, part), fragment.sums);
            else
                send(first_rank + owner, inbox.address(slot, part), bits_of(fragment.sums),
                     delivered);
        });
        sync_first_warps(place.warps);
        delivered.wait_for_cluster(0);
        inbox.drain<Sum, TILES>(place, owned, place.block_part, blocks, emit);
    }

  private:
    const Call &call;
    const Place &place;
    int blocks, owned;
    Barrier delivered;
};

} // namespace fp4
