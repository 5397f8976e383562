/* __syncthreads, and mbarriers with their phases and byte counts. */
#include "kernels/blackwell/model/block.h"

enum { COUNT_LIMIT = 1 << 20 }; /* of arrivals and of bytes */

/* What the warp does from here on is not covered by what it has just released. */
static void tick(fp4_sm_warp *warp) {
    warp->clock.times[FP4_AGENT_WARP + warp->index]++;
}

void fp4_sm_sync_block(fp4_sm_thread *thread) {
    fp4_sm_block *block = thread->block;
    block->at_sync = (block->at_sync + 1) % block->core.thread_count;
    if (block->at_sync) {
        fp4_scheduler_wait(block->core.scheduler, &block->syncs);
        return;
    }
    fp4_clock all = {0};
    int warps = block->core.thread_count / FP4_SM_WARP;
    for (int i = 0; i < warps; i++)
        fp4_clock_join(&all, &block->warps[i].clock);
    for (int i = 0; i < warps; i++) {
        block->warps[i].clock = all;
        tick(&block->warps[i]);
    }
    block->syncs++;
}

void fp4_sm_init_barrier(fp4_sm_thread *thread) {
    fp4_sm_block *block = thread->block;
    const fp4_sm_op *op = thread->op;
    fp4_touch touch = fp4_sm_ordinary(thread, 1);
    fp4_sm_check_shared(thread, op->barrier, 8, 8);
    fp4_sm_touch_shared(thread, op->barrier, 8, &touch);
    if (op->count < 1 || op->count >= COUNT_LIMIT)
        fp4_sm_stop(thread, "expects %u arrivals", op->count);
    if (block->barrier_count == FP4_SM_MAX_BARRIERS)
        fp4_sm_stop(thread, "needs more than the model's %d mbarriers", FP4_SM_MAX_BARRIERS);
    fp4_cell *cells = &block->shared_cells[op->barrier / 4];
    cells[0].is_barrier = cells[1].is_barrier = 1;
    block->barriers[block->barrier_count++] = (fp4_sm_barrier){
        .address = op->barrier, .expected = (int)op->count, .lacks_arrivals = (int)op->count};
}

fp4_sm_barrier *fp4_sm_barrier_at(fp4_sm_block *block, uint32_t address) {
    for (int i = 0; i < block->barrier_count; i++)
        if (block->barriers[i].address == address)
            return &block->barriers[i];
    return NULL;
}

fp4_sm_barrier *fp4_sm_use_barrier(const fp4_sm_thread *thread, int is_asynchronous) {
    fp4_sm_block *block = thread->block;
    uint32_t address = thread->op->barrier;
    fp4_sm_barrier *barrier = fp4_sm_barrier_at(block, address);
    const fp4_cell *init = barrier ? &block->shared_cells[address / 4] : NULL;
    if (!init || init->time > thread->warp->clock.times[init->writer])
        fp4_sm_stop(thread, "uses the mbarrier 0x%x, and has not waited for an init of it",
                    address);
    if (is_asynchronous && block->threads[init->thread].fences == init->fences)
        fp4_sm_stop(thread, "uses the mbarrier 0x%x, with no fence.proxy.async after its init",
                    address);
    return barrier;
}

/* This also runs between the threads' turns, so it leaves stopping to its caller. */
void fp4_sm_signal(const fp4_sm_thread *thread, fp4_sm_barrier *barrier, const fp4_clock *clock,
                   int bytes) {
    barrier->lacks_bytes += bytes;
    if (clock) {
        barrier->lacks_arrivals--;
        fp4_clock_join(&barrier->gathered, clock);
    }
    if (barrier->lacks_arrivals < 0 || barrier->lacks_bytes >= COUNT_LIMIT) {
        fp4_line what = fp4_linef("gives phase %d of the mbarrier 0x%x too many %s",
                                  (int)barrier->phase, barrier->address,
                                  barrier->lacks_arrivals < 0 ? "arrivals" : "bytes to expect");
        fp4_lane_blame(&thread->lane, NULL, what.text);
    } else if (!barrier->lacks_arrivals && !barrier->lacks_bytes) {
        barrier->lacks_arrivals = barrier->expected;
        barrier->gathered.times[FP4_AGENT_BARRIER + (barrier - thread->block->barriers)] =
            (uint32_t)++barrier->phase;
        barrier->released = barrier->gathered;
    }
}

void fp4_sm_arrive(fp4_sm_thread *thread) {
    uint32_t bytes = thread->op->count < COUNT_LIMIT ? thread->op->count : COUNT_LIMIT;
    fp4_sm_signal(thread, fp4_sm_use_barrier(thread, 0), &thread->warp->clock, (int)bytes);
    if (thread->block->core.fault.status != FP4_OK)
        fp4_scheduler_stop(thread->block->core.scheduler);
    tick(thread->warp);
}

/* The phase before the first counts as complete, with parity 1. */
void fp4_sm_test(fp4_sm_thread *thread) {
    const fp4_sm_barrier *barrier = fp4_sm_use_barrier(thread, 0);
    if (thread->op->count > 1)
        fp4_sm_stop(thread, "gives the parity %u", thread->op->count);
    thread->op->result = barrier->phase % 2 != thread->op->count;
    if (thread->op->result)
        fp4_clock_join(&thread->warp->clock, &barrier->released);
}

void fp4_sm_await(fp4_sm_thread *thread) {
    for (fp4_sm_test(thread); !thread->op->result; fp4_sm_test(thread))
        fp4_scheduler_wait(thread->block->core.scheduler,
                           &fp4_sm_barrier_at(thread->block, thread->op->barrier)->phase);
}
