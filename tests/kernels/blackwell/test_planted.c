/* Faults planted in the Blackwell kernels, all of which `check` must catch on the model. */
#include <pthread.h>

#include "kernels/model/block.h"
#include "tests/kernels/blackwell/saboteur.h"
#include "tests/support/shell.h"

#define PIPELINED "nvfp4-dual/blackwell/03_pipelined"
#define TWO_STAGE "mxfp4-mm/blackwell/01_two_stage"
#define FUSED "mxfp4-mm/blackwell/02_fused"
#define SM120 "nvfp4-dual/blackwell/04_sm120"

static fp4_sm_op target;
static fp4_sm_op sites[32];
static int site_count, bit;

static int is_target(const fp4_sm_op *op, const fp4_sm_op *wanted) {
    return op->opcode == wanted->opcode &&
           (!wanted->site.file || fp4_same_site(op->site, wanted->site));
}

static int note_waits(fp4_sm_op *op, const fp4_lane *lane) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static const unsigned waits = 1U << FP4_SM_AWAIT | 1U << FP4_SM_AWAIT_LOADS |
                                  1U << FP4_SM_SYNC_BLOCK | 1U << FP4_SM_PROXY_FENCE |
                                  1U << FP4_SM_ARRIVE | 1U << FP4_SM_COMMIT;
    (void)lane;
    if (!(waits >> op->opcode & 1))
        return 1;
    pthread_mutex_lock(&lock);
    int index = 0;
    while (index < site_count && !is_target(op, &sites[index]))
        index++;
    if (index == site_count && site_count < FP4_COUNT(sites))
        sites[site_count++] = *op;
    pthread_mutex_unlock(&lock);
    return 1;
}

static int leave_out(fp4_sm_op *op, const fp4_lane *lane) {
    (void)lane;
    return !is_target(op, &target);
}

Test(blackwell_planted, any_wait_fence_or_signal_left_out_is_caught) {
    /* K goes more than once round each ring. */
    static const char *const cases[][3] = {{"nvfp4-dual/blackwell/02_fused", "33x16x512", NULL},
                                           {PIPELINED, "33x16x768", "stages=2"},
                                           {SM120, "33x16x768", NULL},
                                           {FUSED, "3x16x2304", NULL}};
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        site_count = 0;
        fp4_row row = check_sabotaged(cases[i][0], cases[i][1], cases[i][2], note_waits);
        cr_assert(row.verdict == FP4_EXACT || row.verdict == FP4_MODEL, "%s", row.note);
        cr_expect_geq(site_count, 6);
        for (int site = 0; site < site_count; site++) {
            target = sites[site];
            row = check_sabotaged(cases[i][0], cases[i][1], cases[i][2], leave_out);
            cr_expect_eq(row.verdict, FP4_FAIL, "%s passes without %s:%d", cases[i][0],
                         target.site.file, target.site.line);
        }
    }
}

Test(blackwell_planted, a_missing_instruction_is_named_by_what_it_allowed) {
    static const struct {
        fp4_sm_opcode opcode;
        const char *variant, *words;
    } cases[] = {
        {FP4_SM_AWAIT_LOADS, PIPELINED, "tcgen05.wait::ld"},
        {FP4_SM_FENCE_BEFORE_SYNC, PIPELINED, "fence::before_thread_sync"},
        {FP4_SM_FENCE_AFTER_SYNC, PIPELINED, "no tcgen05.fence::after_thread_sync between"},
        {FP4_SM_PROXY_FENCE, PIPELINED, "no fence.proxy.async after its init"},
        {FP4_SM_SYNC_BLOCK, SM120, "has not waited for an init"},
        {FP4_SM_AWAIT, SM120, "with no wait between, in the ldmatrix at warp_tiles.cuh:"},
        {FP4_SM_TENSOR_COPY, PIPELINED, "reads tensor memory that nothing wrote"},
        {FP4_SM_FREE, PIPELINED, "ends without freeing its tensor memory"},
    };
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        target = (fp4_sm_op){.opcode = cases[i].opcode};
        fp4_row row = check_sabotaged(cases[i].variant, "33x16x64", NULL, leave_out);
        cr_expect_eq(row.verdict, FP4_FAIL);
        EXPECT_TEXT(row.note, cases[i].words);
    }
}

Test(blackwell_planted, a_deadlock_says_what_each_warp_waits_for) {
    target = (fp4_sm_op){.opcode = FP4_SM_COPY_BYTES};
    fp4_row row = check_sabotaged(PIPELINED, "1x16x64", NULL, leave_out);
    EXPECT_TEXT(row.note, "block (0, 0, 0) deadlocks; warp 0: __syncthreads at accumulators.cuh:");
    EXPECT_TEXT(row.note, "; warp 1: mbarrier.try_wait at stage.cuh:");
    EXPECT_TEXT(row.note, "short of 0 arrivals and 1536 bytes; warps 2-9: mbarrier.try_wait at");
    EXPECT_TEXT(row.note, "short of 1 arrivals and 0 bytes");
}

/* Bits 0 to 31 are the instruction's; then come 64 each of A, B and the scales. */
static int flip_bit(fp4_sm_op *op, const fp4_lane *lane) {
    (void)lane;
    int matrix = (bit + 32) / 64 - 1;
    if (op->opcode == (matrix == 2 ? FP4_SM_TENSOR_COPY : FP4_SM_TENSOR_MULTIPLY)) {
        if (matrix < 0)
            op->instruction ^= 1U << bit;
        else
            op->matrices[matrix % 2] ^= UINT64_C(1) << (bit + 32) % 64;
    }
    return 1;
}

Test(blackwell_planted, any_wrong_bit_of_a_descriptor_is_caught) {
    for (bit = 0; bit < 32 + 3 * 64; bit++) {
        int field_bit = bit < 32 ? 0 : (bit + 32) % 64;
        int is_leading_offset = field_bit >= 16 && field_bit < 30; /* which these matrices ignore */
        fp4_row row = check_sabotaged(bit % 2 ? TWO_STAGE : PIPELINED, "17x64x128", NULL, flip_bit);
        cr_expect_eq(row.verdict != FP4_FAIL, is_leading_offset, "bit %d: %s", bit, row.note);
    }
}

typedef struct change {
    const char *variant;
    fp4_sm_opcode opcode;
    size_t field; /* the offset of 32 bits in the instruction */
    int32_t added;
    uint32_t cleared;
    const char *words; /* NULL where only the result shows it */
} change;

static const change *planted;

static int change_operand(fp4_sm_op *op, const fp4_lane *lane) {
    (void)lane;
    uint32_t *field = (uint32_t *)((char *)op + planted->field);
    if (op->opcode == planted->opcode)
        *field = (*field + (uint32_t)planted->added) & ~planted->cleared;
    return 1;
}

#define IN(opcode, field) FP4_SM_##opcode, offsetof(fp4_sm_op, field)

Test(blackwell_planted, a_wrong_operand_is_caught) {
    static const change cases[] = {
        /* Scales: of the other half of the tile, the slice before, the first slice, other rows. */
        {PIPELINED, IN(TENSOR_MULTIPLY, scales[1]), 0, 2, NULL},
        {PIPELINED, IN(TENSOR_MULTIPLY, scales[0]), 0, 4, NULL},
        {TWO_STAGE, IN(TENSOR_MULTIPLY, instruction), 0, 0x60000030, NULL},
        {SM120, IN(WARP_MULTIPLY, scales[0]), 0, 0xFF00, NULL},
        {PIPELINED, IN(TENSOR_MULTIPLY, scales[1]), 1, 0, "whose alignment is unconfirmed"},
        {PIPELINED, IN(TENSOR_COPY, tensor), -128, 0, "tensor memory that nothing wrote"},
        {PIPELINED, IN(TENSOR_COPY, tensor), 128, 0, "which are not all allocated"},
        {PIPELINED, IN(TENSOR_COPY, tensor), 32 << 16, 0, "takes all lanes from 0"},
        {PIPELINED, IN(TENSOR_MULTIPLY, accumulates), 0, 1, NULL},
        {PIPELINED, IN(TENSOR_MULTIPLY, accumulates), 1, 0, "tensor memory that nothing wrote"},
        {PIPELINED, IN(TENSOR_LOAD, tensor), 0, 32 << 16,
         "names lane 0 of tensor memory, but warp"},
        {PIPELINED, IN(ALLOCATE, count), -64, 0, "asks for 192 columns"},
        {PIPELINED, IN(FREE, count), -128, 0, "not what the block has allocated"},
        {PIPELINED, IN(ARRIVE, count), 16, 0, "short of 0 arrivals and 16 bytes"},
        {SM120, IN(ARRIVE, count), -2048, 0, "that a copy that reports to the mbarrier"},
        {PIPELINED, IN(AWAIT, count), 0, 1, "deadlocks"},
        {PIPELINED, IN(INIT_BARRIER, barrier), 4, 0, "not a multiple of 8"},
        {FUSED, IN(INIT_BARRIER, count), 0, 256, "too many arrivals"},
        {PIPELINED, IN(COPY_BOX, shared), 128, 0, "not a multiple of 1024"},
        {PIPELINED, IN(COPY_BOX, place[1]), 1, 0, NULL},
        {PIPELINED, IN(COPY_BOX, global), 64, 0, "names no tensor map"},
        {PIPELINED, IN(COPY_BYTES, count), 8, 0, "not a multiple of 16 bytes"},
        {PIPELINED, IN(COPY_BYTES, count), 1 << 14, 0, "reads global memory out of bounds"},
        {PIPELINED, IN(COPY_BYTES, shared), 1 << 18, 0, "in shared memory"},
        {PIPELINED, IN(COPY_BYTES, shared), -1024, 0, "writes shared memory that a copy"},
        {PIPELINED, IN(PREFETCH, count), 1 << 14, 0, "reads global memory out of bounds"},
        {SM120, IN(LOAD_MATRICES, shared), 0, 0x70, NULL},
        {SM120, IN(LOAD_MATRICES, shared), 4, 0, "not a multiple of 16"},
    };
    for (planted = cases; planted < cases + FP4_COUNT(cases); planted++) {
        fp4_row row = check_sabotaged(planted->variant, "65x128x256", NULL, change_operand);
        cr_expect_eq(row.verdict, FP4_FAIL, "case %d", (int)(planted - cases));
        if (planted->words)
            EXPECT_TEXT(row.note, planted->words);
        else
            cr_expect_null(strstr(row.note, "block ("), "%s", row.note);
    }
}

static int spare_one_lane(fp4_sm_op *op, const fp4_lane *lane) {
    return op->opcode != FP4_SM_LOAD_MATRICES || lane->index != 5;
}

Test(blackwell_planted, a_lane_that_goes_its_own_way_is_caught) {
    fp4_row row = check_sabotaged(SM120, "1x16x64", NULL, spare_one_lane);
    EXPECT_TEXT(row.note, "diverges from thread");
}
