/* Running a block to its end, or to a deadlock, which it explains. */
#include "kernels/blackwell/model/block.h"

#include <string.h>

static void run_thread(void *context, int index) {
    fp4_sm_block *block = context;
    fp4_sm_thread *thread = &block->threads[index];
    block->core.launch->entry(&thread->lane, block->core.launch->parameters.start);
    if (thread->load_count)
        fp4_lane_stop(&thread->lane, NULL, "returns with no tcgen05.wait::ld after a tcgen05.ld");
}

static void reset(fp4_sm_block *block, int64_t index) {
    static const fp4_sm_services services = {fp4_sm_execute};
    for (int i = 0; i < block->core.thread_count / FP4_SM_WARP; i++) {
        block->warps[i] = (fp4_sm_warp){.index = i};
        block->warps[i].clock.times[FP4_AGENT_WARP + i] = 1;
    }
    for (int i = 0; i < block->core.thread_count; i++) {
        fp4_lane lane = {.access = fp4_sm_check_access,
                         .services = &services,
                         .shared = block->shared + FP4_SM_SHARED_START};
        fp4_lane_place(&lane, &block->core, index, i);
        block->threads[i] =
            (fp4_sm_thread){.lane = lane, .block = block, .warp = &block->warps[i / FP4_SM_WARP]};
    }
    size_t words = (size_t)(FP4_SM_SHARED_START + block->core.launch->shared_bytes + 3) / 4;
    memset(block->shared_cells, 0, words * sizeof *block->shared_cells);
    block->module = (fp4_module){0};
    block->at_sync = block->barrier_count = block->pending_count = block->has_allocated = 0;
    block->columns = 0;
}

/* A warp's lanes may wait in several places. One at a barrier says most. */
static fp4_line describe_wait(fp4_sm_block *block, int warp) {
    const fp4_sm_op *op = NULL;
    int returned = 0;
    for (int i = warp * FP4_SM_WARP; i < (warp + 1) * FP4_SM_WARP; i++) {
        const fp4_sm_op *own = block->threads[i].op;
        returned += !own;
        op = own && (!op || own->opcode == FP4_SM_AWAIT) ? own : op;
    }
    fp4_line text = {"returned"};
    if (op && op->opcode == FP4_SM_AWAIT) {
        const fp4_sm_barrier *barrier = fp4_sm_barrier_at(block, op->barrier);
        text = fp4_linef("%s, for phase %d of 0x%x, short of %d arrivals and %d bytes",
                         fp4_sm_whereabouts(op).text, (int)barrier->phase, op->barrier,
                         barrier->lacks_arrivals, barrier->lacks_bytes);
    } else if (op) {
        text = fp4_linef("%s%s", fp4_sm_whereabouts(op).text,
                         returned ? ", for lanes that returned" : "");
    }
    return text;
}

static void blame_block(fp4_sm_block *block, const char *what) {
    const unsigned *place = block->threads->lane.block;
    block->core.fault.status =
        fp4_fail(&block->core.fault.what, FP4_INVALID, "block (%u, %u, %u) %s", place[0], place[1],
                 place[2], what);
}

static void explain_deadlock(fp4_sm_block *block) {
    fp4_line text = {"deadlocks"};
    int warps = block->core.thread_count / FP4_SM_WARP;
    for (int first = 0, end = 1; first < warps; first = end++) {
        fp4_line wait = describe_wait(block, first);
        while (end < warps && strcmp(describe_wait(block, end).text, wait.text) == 0)
            end++;
        if (end - first > 1)
            text = fp4_linef("%s; warps %d-%d: %s", text.text, first, end - 1, wait.text);
        else
            text = fp4_linef("%s; warp %d: %s", text.text, first, wait.text);
    }
    blame_block(block, text.text);
}

static void check_leftovers(fp4_sm_block *block) {
    if (block->pending_count) {
        fp4_line text =
            fp4_linef("ends with no wait for the %s", fp4_sm_whereabouts(&block->pending->op).text);
        blame_block(block, text.text);
    } else if (block->columns) {
        blame_block(block, "ends without freeing its tensor memory");
    }
}

void fp4_sm_run_block(fp4_model_block *core, int64_t index, uint64_t order) {
    fp4_sm_block *block = (fp4_sm_block *)core;
    fp4_model_fault *fault = &core->fault;
    fp4_schedule schedule = {run_thread, block, core->thread_count, FP4_SM_WARP, order};
    fault->status =
        core->thread_count % FP4_SM_WARP || core->thread_count > FP4_COUNT(block->threads)
            ? fp4_fail(&fault->what, FP4_INVALID, "the model runs blocks of up to %d whole warps",
                       FP4_SM_MAX_WARPS)
            : fp4_scheduler_start(core->scheduler, &schedule, &fault->what);
    if (fault->status != FP4_OK)
        return;
    block->order = order;
    reset(block, index);
    fp4_run_end end = fp4_scheduler_run(core->scheduler);
    while (end == FP4_RUN_STUCK && fp4_sm_unblock(block) && fault->status == FP4_OK)
        end = fp4_scheduler_run(core->scheduler);
    if (fault->status != FP4_OK)
        return;
    if (end == FP4_RUN_STUCK)
        explain_deadlock(block);
    else
        check_leftovers(block);
}
