/* Judging accesses to global, shared and tensor memory: their bounds, and their order. */
#include <inttypes.h>

#include "kernels/blackwell/model/block.h"

static const char *verb(int writes) {
    return writes ? "writes" : "reads";
}

static fp4_line name_agent(const fp4_sm_block *block, int agent) {
    static const char *const parts[] = {"", "a tcgen05.cp or mma of ", "a tcgen05.ld of "};
    if (agent >= FP4_AGENT_BARRIER)
        return fp4_linef("a copy that reports to the mbarrier 0x%x",
                         block->barriers[agent - FP4_AGENT_BARRIER].address);
    return fp4_linef("%swarp %d", parts[agent / FP4_SM_MAX_WARPS], agent % FP4_SM_MAX_WARPS);
}

static const char *name_remedy(const fp4_sm_thread *thread, fp4_conflict conflict) {
    if (conflict.time <= thread->warp->clock.times[conflict.agent])
        return "tcgen05.fence::after_thread_sync";
    if (conflict.agent >= FP4_AGENT_LOADS && conflict.agent < FP4_AGENT_BARRIER)
        return "tcgen05.wait::ld, fence::before_thread_sync and barrier";
    return "wait";
}

static void judge(const fp4_sm_thread *thread, const char *memory, const fp4_touch *touch,
                  fp4_conflict conflict) {
    if (conflict.kind == FP4_UNWRITTEN)
        fp4_sm_stop(thread, "reads %s memory that nothing wrote", memory);
    if (conflict.kind != FP4_NO_CONFLICT)
        fp4_sm_stop(thread, "%s %s memory that %s %s, with no %s between", verb(touch->writes),
                    memory, name_agent(thread->block, conflict.agent).text,
                    verb(conflict.kind == FP4_AFTER_WRITE), name_remedy(thread, conflict));
}

fp4_touch fp4_sm_ordinary(const fp4_sm_thread *thread, int writes) {
    const fp4_sm_warp *warp = thread->warp;
    int agent = FP4_AGENT_WARP + warp->index;
    return (fp4_touch){&warp->clock, agent, warp->clock.times[agent], writes};
}

void fp4_sm_check_shared(const fp4_sm_thread *thread, uint32_t address, uint32_t bytes,
                         uint32_t alignment) {
    int64_t offset = (int64_t)address - FP4_SM_SHARED_START;
    int64_t size = thread->block->core.launch->shared_bytes;
    if (offset < 0 || offset + bytes > size)
        fp4_sm_stop(thread, "goes out of bounds: byte %" PRId64 " of %" PRId64 " in shared memory",
                    offset < 0 ? offset : offset + bytes - 1, size);
    if (address % alignment)
        fp4_sm_stop(thread, "uses the shared address 0x%x, which is not a multiple of %u", address,
                    alignment);
}

void fp4_sm_touch_shared(const fp4_sm_thread *thread, uint32_t address, uint32_t bytes,
                         const fp4_touch *touch) {
    fp4_sm_block *block = thread->block;
    fp4_ledger ledger = {block->shared_cells, block->shared_read_times, FP4_SM_SHARED_WORDS};
    fp4_sm_check_shared(thread, address, bytes, 1);
    int first = (int)(address / 4), end = (int)((address + bytes + 3) / 4);
    int is_ordinary = touch->agent < FP4_AGENT_PIPE;
    for (int word = first; word < end; word++)
        if (ledger.cells[word].is_barrier)
            fp4_sm_stop(thread, "%s the bytes of an mbarrier", verb(touch->writes));
    judge(thread, "shared", touch, fp4_ledger_touch(&ledger, first, end - first, touch));

    /* The asynchronous units see an ordinary write only after its thread's next proxy fence. */
    for (fp4_cell *cell = ledger.cells + first; cell < ledger.cells + end; cell++) {
        if (is_ordinary && touch->writes) {
            cell->thread = (uint16_t)thread->lane.index;
            cell->fences = thread->fences;
        } else if (!is_ordinary && cell->writer < FP4_AGENT_PIPE &&
                   block->threads[cell->thread].fences == cell->fences) {
            fp4_sm_stop(thread,
                        "reads shared memory that thread %d writes, with no fence.proxy.async "
                        "between",
                        cell->thread);
        }
    }
}

void fp4_sm_touch_tensor(const fp4_sm_thread *thread, int quarter, uint32_t column, int columns,
                         const fp4_touch *touch) {
    fp4_sm_block *block = thread->block;
    fp4_ledger ledger = {block->tensor_cells, block->tensor_read_times, FP4_SM_TENSOR_CELLS};
    if (column < block->first_column ||
        column + (uint32_t)columns > block->first_column + block->columns)
        fp4_sm_stop(thread, "%s columns %u to %u of tensor memory, which are not all allocated",
                    verb(touch->writes), column, column + (uint32_t)columns - 1);
    int first = quarter * FP4_SM_TENSOR_COLUMNS + (int)column;
    judge(thread, "tensor", touch, fp4_ledger_touch(&ledger, first, columns, touch));
}

static int is_constant(fp4_sm_block *block, uintptr_t address, uintptr_t bytes, const void *code) {
    if (fp4_span_holds(block->core.launch->parameters, address, bytes))
        return 1;
    if (!block->module.path) /* most blocks never need it */
        block->module = fp4_module_of(code);
    return address - block->module.start < block->module.bytes;
}

void fp4_sm_check_access(fp4_lane *lane, uintptr_t address, uintptr_t bytes, fp4_access access,
                         const void *code) {
    fp4_sm_thread *thread = (fp4_sm_thread *)lane;
    fp4_sm_block *block = thread->block;
    int writes = access != FP4_READS;
    thread->code = code;
    if (fp4_span_holds((fp4_span){block->shared, sizeof block->shared}, address, bytes)) {
        fp4_touch touch = fp4_sm_ordinary(thread, writes);
        fp4_sm_touch_shared(thread, (uint32_t)(address - (uintptr_t)block->shared), (uint32_t)bytes,
                            &touch);
    } else if (!fp4_is_allocated(&block->core, address, bytes)) {
        if (!writes && is_constant(block, address, bytes, code))
            return;
        fp4_sm_stop(thread, "%s %" PRIuPTR " bytes out of bounds", verb(writes), bytes);
    }
    if (bytes <= 16 && !(bytes & (bytes - 1)) && address % bytes)
        fp4_sm_stop(thread, "%s %" PRIuPTR " bytes at a misaligned address", verb(writes), bytes);
}
