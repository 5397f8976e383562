/* sm_120's matrix instructions, which work on a warp's registers. A quad is four lanes in a row. */
#include <string.h>

#include "kernels/blackwell/model/block.h"
#include "reference/tensor_core.h"

/* Four matrices of 8 rows of 16 bytes. Lane 8 i + r names row r of matrix i, and quad r takes that
 * row into register i. */
void fp4_sm_load_matrices(fp4_sm_thread *warp) {
    fp4_touch touch = fp4_sm_ordinary(warp, 0);
    for (int source = 0; source < FP4_SM_WARP; source++) {
        uint32_t address = warp[source].op->shared;
        fp4_sm_check_shared(warp + source, address, 16, 16);
        fp4_sm_touch_shared(warp + source, address, 16, &touch);
        for (int i = 0; i < 4; i++) {
            uint32_t *registers = warp[source % 8 * 4 + i].op->registers[0];
            memcpy(registers + source / 8, warp->block->shared + address + 4 * i, 4);
        }
    }
}

/* m16n8k64 with both selectors 0. Quad q holds rows q and q + 8 of A and of the sums, and row q of
 * B. Its first lane gives the scales of both rows q, and its second those of A's row q + 8. */
void fp4_sm_warp_multiply(fp4_sm_thread *warp) {
    fp4_format format = warp->op->format;
    size_t blocks = (size_t)(64 / fp4_block_size(format));
    uint32_t a_codes[16][8], b_codes[8][8];
    uint8_t a_scales[16 * 4], b_scales[8 * 4];
    float sums[16][8];
    for (int lane = 0; lane < FP4_SM_WARP; lane++) {
        const fp4_sm_op *op = warp[lane].op;
        const float *own = op->registers[0];
        int quad = lane / 4, within = lane % 4;
        for (int i = 0; i < 4; i++) {
            a_codes[quad + i % 2 * 8][within + i / 2 * 4] = op->fragments[i];
            sums[quad + i / 2 * 8][2 * within + i % 2] = own[i];
        }
        b_codes[quad][within] = op->fragments[4];
        b_codes[quad][within + 4] = op->fragments[5];
        if (within < 2)
            memcpy(a_scales + (quad + 8 * within) * blocks, &op->scales[0], blocks);
        if (within == 0)
            memcpy(b_scales + quad * blocks, &op->scales[1], blocks);
    }
    fp4_matrix a = {format, 16, 64, (const uint8_t *)a_codes, a_scales, {0}};
    fp4_matrix b = {format, 8, 64, (const uint8_t *)b_codes, b_scales, {0}};
    fp4_blackwell_multiply(&a, &b, (float *)sums);
    for (int lane = 0; lane < FP4_SM_WARP; lane++) {
        float *own = warp[lane].op->registers[0];
        for (int i = 0; i < 4; i++)
            own[i] = sums[lane / 4 + i / 2 * 8][lane % 4 * 2 + i % 2];
    }
}
