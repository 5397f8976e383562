/* Asynchronous instructions take effect as late as the rules allow: only when no thread can go on,
 * and then only as many as it takes to end one wait. */
#include "kernels/blackwell/model/block.h"

fp4_sm_pending *fp4_sm_defer(fp4_sm_thread *thread) {
    fp4_sm_block *block = thread->block;
    if (block->pending_count == FP4_SM_MAX_PENDING)
        fp4_sm_stop(thread, "has more than the model's %d instructions in flight",
                    FP4_SM_MAX_PENDING);
    fp4_sm_pending *work = &block->pending[block->pending_count++];
    work->op = *thread->op;
    work->thread = thread;
    return work;
}

static int is_copy(const fp4_sm_pending *work) {
    return work->op.opcode == FP4_SM_COPY_BYTES || work->op.opcode == FP4_SM_COPY_BOX;
}

/* Copies end in any order. A commit ends after all that its thread issued to the pipe before it. */
static void complete(fp4_sm_block *block, int index) {
    const fp4_sm_thread *pipe =
        is_copy(&block->pending[index]) ? NULL : block->pending[index].thread;
    int kept = 0;
    for (int i = 0; i < block->pending_count; i++) {
        const fp4_sm_pending *work = &block->pending[i];
        if (i == index && !pipe)
            fp4_sm_complete_copy(work);
        else if (i <= index && work->thread == pipe && !is_copy(work))
            fp4_sm_complete_in_pipe(work);
        else if (kept++ != i)
            block->pending[kept - 1] = *work;
    }
    block->pending_count = kept;
}

/* The oldest instruction that reports to the barrier, or in odd orders the newest copy; or -1. */
static int find_reporter(const fp4_sm_block *block, uint32_t barrier) {
    int found = -1;
    for (int i = 0; i < block->pending_count; i++) {
        const fp4_sm_pending *work = &block->pending[i];
        if (work->op.barrier == barrier && (found < 0 || (is_copy(work) && block->order % 2)))
            found = i;
    }
    return found;
}

int fp4_sm_unblock(fp4_sm_block *block) {
    int count = block->core.thread_count;
    for (int turn = 0; turn < count; turn++) {
        const fp4_sm_op *op = block->threads[block->order % 2 ? count - 1 - turn : turn].op;
        int index = op && op->opcode == FP4_SM_AWAIT ? find_reporter(block, op->barrier) : -1;
        if (index >= 0) {
            complete(block, index);
            return 1;
        }
    }
    return 0;
}
