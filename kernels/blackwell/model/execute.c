/* The instructions by opcode, and the meeting of a warp's lanes at those that they do together. */
#include <stdarg.h>
#include <stdio.h>

#include "kernels/blackwell/model/block.h"

static void do_nothing(fp4_sm_thread *thread) {
    (void)thread;
}

/* The manual promises only that it is always the same lane. */
static void elect(fp4_sm_thread *warp) {
    warp[warp->block->order % 2 ? FP4_SM_WARP - 1 : 0].op->result = 1;
}

static void fence_proxy(fp4_sm_thread *thread) {
    thread->fences++;
}

static void fence_before_sync(fp4_sm_thread *thread) {
    fp4_sm_warp *warp = thread->warp;
    warp->clock.times[FP4_AGENT_LOADS + warp->index] = warp->loads_awaited;
}

static void fence_after_sync(fp4_sm_thread *thread) {
    thread->warp->fenced = thread->warp->clock;
}

static const struct {
    const char *name;
    fp4_sm_handler *run;
} instructions[FP4_SM_OPCODES] = {
    [FP4_SM_SYNC_BLOCK] = {"__syncthreads", fp4_sm_sync_block},
    [FP4_SM_SYNC_WARP] = {"__syncwarp", do_nothing},
    [FP4_SM_ELECT] = {"elect.sync", elect},
    [FP4_SM_LOAD_MATRICES] = {"ldmatrix", fp4_sm_load_matrices},
    [FP4_SM_WARP_MULTIPLY] = {"mma.sync", fp4_sm_warp_multiply},
    [FP4_SM_ALLOCATE] = {"tcgen05.alloc", fp4_sm_allocate},
    [FP4_SM_FREE] = {"tcgen05.dealloc", fp4_sm_free},
    [FP4_SM_TENSOR_LOAD] = {"tcgen05.ld", fp4_sm_tensor_load},
    [FP4_SM_AWAIT_LOADS] = {"tcgen05.wait::ld", fp4_sm_await_loads},
    [FP4_SM_INIT_BARRIER] = {"mbarrier.init", fp4_sm_init_barrier},
    [FP4_SM_ARRIVE] = {"mbarrier.arrive", fp4_sm_arrive},
    [FP4_SM_TEST] = {"mbarrier.test_wait", fp4_sm_test},
    [FP4_SM_AWAIT] = {"mbarrier.try_wait", fp4_sm_await},
    [FP4_SM_PROXY_FENCE] = {"fence.proxy.async", fence_proxy},
    [FP4_SM_FENCE_BEFORE_SYNC] = {"tcgen05.fence::before_thread_sync", fence_before_sync},
    [FP4_SM_FENCE_AFTER_SYNC] = {"tcgen05.fence::after_thread_sync", fence_after_sync},
    [FP4_SM_PREFETCH] = {"cp.async.bulk.prefetch", fp4_sm_prefetch},
    [FP4_SM_COPY_BYTES] = {"cp.async.bulk", fp4_sm_copy},
    [FP4_SM_COPY_BOX] = {"cp.async.bulk.tensor", fp4_sm_copy},
    [FP4_SM_TENSOR_COPY] = {"tcgen05.cp", fp4_sm_tensor_copy},
    [FP4_SM_TENSOR_MULTIPLY] = {"tcgen05.mma", fp4_sm_tensor_multiply},
    [FP4_SM_COMMIT] = {"tcgen05.commit", fp4_sm_commit},
};

fp4_line fp4_sm_whereabouts(const fp4_sm_op *op) {
    return fp4_linef("%s at %s:%d", instructions[op->opcode].name, fp4_site_file(op->site),
                     op->site.line);
}

void fp4_sm_stop(const fp4_sm_thread *thread, const char *format, ...) {
    fp4_line what;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(what.text, sizeof what.text, format, arguments);
    va_end(arguments);
    if (!thread->op)
        fp4_lane_stop(&thread->lane, thread->code, "%s", what.text);
    fp4_lane_stop(&thread->lane, NULL, "%s, in the %s", what.text,
                  fp4_sm_whereabouts(thread->op).text);
}

/* Whether this lane is the last of its warp to arrive. */
static int is_last_to_arrive(fp4_sm_thread *thread) {
    fp4_sm_warp *warp = thread->warp;
    if (warp->arrived++ == 0)
        warp->first = thread;
    const fp4_sm_op *first = warp->first->op;
    if (first->opcode != thread->op->opcode || !fp4_same_site(first->site, thread->op->site))
        fp4_sm_stop(thread, "diverges from thread %d, which is at the %s", warp->first->lane.index,
                    fp4_sm_whereabouts(first).text);
    warp->arrived %= FP4_SM_WARP;
    return warp->arrived == 0;
}

void fp4_sm_execute(fp4_lane *lane, fp4_sm_op *op) {
    fp4_sm_thread *thread = (fp4_sm_thread *)lane;
    fp4_sm_handler *run = instructions[op->opcode].run;
    thread->op = op;
    int is_last = op->opcode < FP4_SM_INIT_BARRIER && is_last_to_arrive(thread);
    if (op->opcode >= FP4_SM_INIT_BARRIER || op->opcode == FP4_SM_SYNC_BLOCK) {
        run(thread);
    } else if (is_last) {
        run(thread - lane->index % FP4_SM_WARP);
        thread->warp->meetings++;
    } else {
        fp4_scheduler_wait(lane->owner->scheduler, &thread->warp->meetings);
    }
    thread->op = NULL;
}
