/* tcgen05.cp, mma and commit. Each is judged when it is issued, and reads and writes when it
 * completes. Those of one thread complete in their order. */
#include <string.h>

#include "kernels/blackwell/model/block.h"
#include "kernels/blackwell/model/decode.h"
#include "reference/tensor_core.h"

enum {
    QUARTERS = 4,
    ROW_CHUNKS = 2,
    ROW_BYTES = 16 * ROW_CHUNKS,
    MAX_ROWS = 256,
    COPY_COLUMNS = 4
};

/* The next turn in the pipe of the thread's warp. */
static fp4_touch take_turn(fp4_sm_thread *thread) {
    fp4_sm_warp *warp = thread->warp;
    if (warp->issuer && warp->issuer != thread)
        fp4_sm_stop(thread, "issues after thread %d; the model has one issuer in a warp",
                    warp->issuer->lane.index);
    warp->issuer = thread;
    return (fp4_touch){&warp->clock, FP4_AGENT_PIPE + warp->index, ++warp->issued, 0};
}

static void touch_matrix(const fp4_sm_thread *thread, int operand, int rows, int chunks,
                         const fp4_touch *turn) {
    fp4_sm_matrix matrix;
    uint64_t bits = thread->op->matrices[operand];
    const char *fault = fp4_sm_decode_matrix(bits, &matrix);
    if (fault)
        fp4_sm_stop(thread, "gives the matrix descriptor 0x%016llx: %s", (unsigned long long)bits,
                    fault);
    for (int row = 0; row < rows; row++)
        for (int chunk = 0; chunk < chunks; chunk++)
            fp4_sm_touch_shared(thread, fp4_sm_chunk_address(&matrix, row, chunk), 16, turn);
}

static void touch_columns(const fp4_sm_thread *thread, uint32_t address, int columns,
                          fp4_touch turn, int writes) {
    if (address >> 16)
        fp4_sm_stop(thread, "names lane %u of tensor memory, but takes all lanes from 0",
                    address >> 16);
    turn.knows = &thread->warp->fenced;
    turn.writes = writes;
    for (int quarter = 0; quarter < QUARTERS; quarter++)
        fp4_sm_touch_tensor(thread, quarter, address, columns, &turn);
}

void fp4_sm_tensor_copy(fp4_sm_thread *thread) {
    fp4_touch turn = take_turn(thread);
    touch_matrix(thread, 0, FP4_SM_WARP, 1, &turn);
    touch_columns(thread, thread->op->tensor, COPY_COLUMNS, turn, 1);
    fp4_sm_defer(thread);
}

void fp4_sm_tensor_multiply(fp4_sm_thread *thread) {
    const fp4_sm_op *op = thread->op;
    fp4_touch turn = take_turn(thread);
    fp4_sm_instruction shape;
    const char *fault = fp4_sm_decode_instruction(op->instruction, op->format, &shape);
    if (fault)
        fp4_sm_stop(thread, "gives the instruction descriptor 0x%08x: %s", op->instruction, fault);
    for (int operand = 0; operand < 2; operand++) {
        int rows = operand ? shape.n : shape.m;
        /* CUTLASS starts A's scales at multiples of 4 columns, and B's at multiples of 2. */
        if (op->scales[operand] % (operand ? 2 : 4))
            fp4_sm_stop(thread, "takes scales from the column %u, whose alignment is unconfirmed",
                        op->scales[operand] & 0xFFFF);
        touch_matrix(thread, operand, rows, ROW_CHUNKS, &turn);
        touch_columns(thread, op->scales[operand], (rows + 31) / 32, turn, 0);
    }
    if (op->accumulates)
        touch_columns(thread, op->tensor, shape.n, turn, 0);
    touch_columns(thread, op->tensor, shape.n, turn, 1);
    fp4_sm_defer(thread);
}

void fp4_sm_commit(fp4_sm_thread *thread) {
    fp4_touch turn = take_turn(thread);
    fp4_sm_use_barrier(thread, 1);
    fp4_sm_pending *commit = fp4_sm_defer(thread);
    commit->clock = thread->warp->clock;
    commit->clock.times[turn.agent] = turn.time;
    thread->warp->clock.times[FP4_AGENT_WARP + thread->warp->index]++;
}

/* 32x128b.warpx4: 32 rows of 16 bytes, each to a lane of every quarter. */
static void copy(fp4_sm_block *block, const fp4_sm_op *op) {
    fp4_sm_matrix matrix;
    (void)fp4_sm_decode_matrix(op->matrices[0], &matrix);
    for (int lane = 0; lane < FP4_SM_TENSOR_LANES; lane++)
        memcpy(&block->tensor[lane][op->tensor],
               block->shared + fp4_sm_chunk_address(&matrix, lane % FP4_SM_WARP, 0), 16);
}

typedef struct operand {
    uint8_t codes[MAX_ROWS][ROW_BYTES], scales[MAX_ROWS * 4];
} operand;

/* Row r has its scales in lane r % 32 and column r / 32. tcgen05.cp is the model's only writer of
 * scales, so the four quarters agree. */
static fp4_matrix gather(const fp4_sm_block *block, const fp4_sm_op *op,
                         const fp4_sm_instruction *shape, int which, operand *to) {
    fp4_sm_matrix matrix;
    (void)fp4_sm_decode_matrix(op->matrices[which], &matrix);
    int rows = which ? shape->n : shape->m, blocks = 2 * ROW_BYTES / fp4_block_size(op->format);
    for (int row = 0; row < rows; row++) {
        for (int chunk = 0; chunk < ROW_CHUNKS; chunk++)
            memcpy(&to->codes[row][16 * chunk],
                   block->shared + fp4_sm_chunk_address(&matrix, row, chunk), 16);
        for (int i = 0; shape->negates[which] && i < ROW_BYTES; i++)
            to->codes[row][i] ^= 0x88;
        uint32_t word = block->tensor[row % 32][op->scales[which] + (uint32_t)row / 32];
        for (int i = 0; i < blocks; i++)
            to->scales[row * blocks + i] = (uint8_t)(word >> 8 * (shape->scale_ids[which] + i));
    }
    return (fp4_matrix){.format = op->format,
                        .rows = rows,
                        .cols = 2 * ROW_BYTES,
                        .data = to->codes[0],
                        .scales = to->scales};
}

static void multiply(fp4_sm_block *block, const fp4_sm_op *op) {
    fp4_sm_instruction shape;
    (void)fp4_sm_decode_instruction(op->instruction, op->format, &shape);
    operand left, right;
    fp4_matrix a = gather(block, op, &shape, 0, &left), b = gather(block, op, &shape, 1, &right);
    float sums[FP4_SM_TENSOR_LANES * MAX_ROWS];
    size_t row_bytes = (size_t)shape.n * sizeof *sums;
    for (int row = 0; row < shape.m; row++) {
        if (op->accumulates)
            memcpy(sums + row * shape.n, &block->tensor[row][op->tensor], row_bytes);
        else
            memset(sums + row * shape.n, 0, row_bytes);
    }
    fp4_blackwell_multiply(&a, &b, sums);
    for (int row = 0; row < shape.m; row++)
        memcpy(&block->tensor[row][op->tensor], sums + row * shape.n, row_bytes);
}

void fp4_sm_complete_in_pipe(const fp4_sm_pending *work) {
    fp4_sm_block *block = work->thread->block;
    if (work->op.opcode == FP4_SM_TENSOR_COPY)
        copy(block, &work->op);
    else if (work->op.opcode == FP4_SM_TENSOR_MULTIPLY)
        multiply(block, &work->op);
    else
        fp4_sm_signal(work->thread, fp4_sm_barrier_at(block, work->op.barrier), &work->clock, 0);
}
