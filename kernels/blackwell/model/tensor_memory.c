/* What a warp does with tensor memory: allocating it, loading from it and freeing it. */
#include <string.h>

#include "kernels/blackwell/model/block.h"

enum { QUARTERS = FP4_SM_TENSOR_LANES / FP4_SM_WARP };

static void check_agreement(const fp4_sm_thread *warp) {
    for (const fp4_sm_thread *thread = warp; thread < warp + FP4_SM_WARP; thread++)
        if (thread->op->tensor != warp->op->tensor || thread->op->count != warp->op->count ||
            thread->op->shared != warp->op->shared)
            fp4_sm_stop(thread, "gives other operands than thread %d", warp->lane.index);
}

/* In odd orders the columns are the last ones, as if another block held the first. */
void fp4_sm_allocate(fp4_sm_thread *warp) {
    fp4_sm_block *block = warp->block;
    const fp4_sm_op *op = warp->op;
    check_agreement(warp);
    if (op->count < 32 || op->count > FP4_SM_TENSOR_COLUMNS || op->count & (op->count - 1))
        fp4_sm_stop(warp, "asks for %u columns, not a power of two from 32 to 512", op->count);
    if (block->has_allocated)
        fp4_sm_stop(warp, "allocates after the block has given up its permit");
    fp4_touch touch = fp4_sm_ordinary(warp, 1);
    fp4_sm_check_shared(warp, op->shared, 4, 4);
    fp4_sm_touch_shared(warp, op->shared, 4, &touch);
    block->has_allocated = 1;
    block->columns = op->count;
    block->first_column = block->order % 2 ? FP4_SM_TENSOR_COLUMNS - op->count : 0;
    memcpy(block->shared + op->shared, &block->first_column, 4);
    memset(block->tensor_cells, 0, sizeof block->tensor_cells);
}

void fp4_sm_free(fp4_sm_thread *warp) {
    fp4_sm_block *block = warp->block;
    const fp4_sm_op *op = warp->op;
    check_agreement(warp);
    if (!block->columns || op->tensor != block->first_column || op->count != block->columns)
        fp4_sm_stop(warp, "frees %u columns at 0x%x, which is not what the block has allocated",
                    op->count, op->tensor);
    fp4_touch touch = fp4_sm_ordinary(warp, 1);
    touch.knows = &warp->warp->fenced;
    for (int quarter = 0; quarter < QUARTERS; quarter++)
        fp4_sm_touch_tensor(warp, quarter, op->tensor, (int)op->count, &touch);
    block->columns = 0;
}

void fp4_sm_tensor_load(fp4_sm_thread *warp) {
    fp4_sm_warp *state = warp->warp;
    uint32_t address = warp->op->tensor;
    int quarter = state->index % QUARTERS;
    check_agreement(warp);
    if (address >> 16 != (uint32_t)quarter * FP4_SM_WARP)
        fp4_sm_stop(warp, "names lane %u of tensor memory, but warp %d reaches only %d to %d",
                    address >> 16, state->index, quarter * FP4_SM_WARP, quarter * FP4_SM_WARP + 31);
    if (warp->load_count == FP4_SM_MAX_LOADS)
        fp4_sm_stop(warp, "has more than the model's %d loads with no tcgen05.wait::ld",
                    FP4_SM_MAX_LOADS);
    fp4_touch touch = {&state->fenced, FP4_AGENT_LOADS + state->index, ++state->loads_issued, 0};
    fp4_sm_touch_tensor(warp, quarter, address & 0xFFFF, FP4_SM_LOAD_COLUMNS, &touch);
    for (fp4_sm_thread *thread = warp; thread < warp + FP4_SM_WARP; thread++) {
        void *registers = thread->op->registers[0];
        memset(registers, FP4_SM_POISON, sizeof(float[FP4_SM_LOAD_COLUMNS]));
        thread->loads[thread->load_count++] = (fp4_sm_load){registers, address};
    }
}

/* Registers that the wait does not name keep their poison: a compiler may read them before it. */
void fp4_sm_await_loads(fp4_sm_thread *warp) {
    for (int lane = 0; lane < FP4_SM_WARP; lane++) {
        fp4_sm_thread *thread = warp + lane;
        void *const *named = thread->op->registers;
        for (const fp4_sm_load *load = thread->loads; load < thread->loads + thread->load_count;
             load++)
            if (load->registers == named[0] || load->registers == named[1])
                memcpy(load->registers,
                       &warp->block->tensor[(load->tensor >> 16) + lane][load->tensor & 0xFFFF],
                       sizeof(float[FP4_SM_LOAD_COLUMNS]));
        thread->load_count = 0;
    }
    warp->warp->loads_awaited = warp->warp->loads_issued;
}
