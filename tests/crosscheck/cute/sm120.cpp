// The model's mma.sync and ldmatrix, fed and read by CuTe's layouts of those instructions.
#include "tests/crosscheck/cute/tally.hpp"

#include <bit>
#include <cute/atom/mma_traits_sm120.hpp>
#include <cute/tensor.hpp>

#include "kernels/blackwell/blackwell.h"
#include "kernels/blackwell/model/interface.h"
#include "reference/tensor_core.h"

// CuTe's headers make it an error.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

using namespace cute;
using E2m1 = cutlass::float_e2m1_t;

static fp4_sm_op ops[FP4_SM_WARP];
static uint32_t registers[FP4_SM_WARP][4];

// Shared memory holds its own word numbers.
static void enter(fp4_lane *lane, const void *) {
    auto execute = static_cast<const fp4_sm_services *>(lane->services)->execute;
    for (uint32_t i = 0; i < 128; i++) {
        uint32_t *word = static_cast<uint32_t *>(lane->shared) + i;
        lane->access(lane, uintptr_t(word), 4, FP4_WRITES, nullptr);
        *word = i;
    }
    ops[lane->index].site = {__FILE__, __LINE__};
    ops[lane->index].registers[0] = registers[lane->index];
    execute(lane, &ops[lane->index]);
}

static bool run_warp() {
    fp4_device model;
    fp4_blackwell_kernel kernel = {FP4_BLACKWELL_KERNEL_MARK, 0, enter};
    fp4_launch launch = {.kernel = &kernel, .threads = FP4_SM_WARP, .shared_bytes = 512};
    memset(registers, 0, sizeof registers);
    if (fp4_blackwell_model_runtime.open(&model, nullptr) != FP4_OK)
        return false;
    bool ran =
        !model.runtime->launch(&model, &launch, nullptr) && !model.runtime->finish(&model, nullptr);
    model.runtime->close(&model);
    return ran;
}

// CuTe's layouts give a row + rows * k.
template <int ROWS, int BLOCK>
struct Operand {
    uint8_t codes[ROWS * 32], scales[ROWS * 64 / BLOCK];
    fp4_matrix matrix = {BLOCK == 16 ? FP4_NVFP4 : FP4_MXFP4, ROWS, 64, codes, scales};

    explicit Operand(uint32_t seed) {
        auto next = [&] { return (seed = seed * 1664525 + 1013904223) >> 24; };
        for (uint8_t &byte : codes)
            byte = next();
        for (uint8_t &byte : scales)
            byte = 110 + next() % 16;
    }

    template <class Layout, class ScaleLayout>
    void deal(int lane, uint32_t *words, uint32_t *own_scales) const {
        for (int i = 0; i < size<1>(Layout{}); i++) {
            int row = Layout{}(lane, i) % ROWS, k = Layout{}(lane, i) / ROWS;
            words[i / 8] |= uint32_t(codes[row * 32 + k / 2] >> k % 2 * 4 & 15) << i % 8 * 4;
        }
        for (int i = 0; i < 64 / BLOCK; i++) {
            int place = ScaleLayout{}(lane, i * BLOCK);
            *own_scales |= uint32_t(scales[(place % ROWS * 64 + place / ROWS) / BLOCK]) << 8 * i;
        }
    }
};

template <class Scale, int BLOCK>
static bool compare_multiply() {
    using Traits =
        MMA_Traits<SM120::BLOCKSCALED::SM120_16x8x64_TN_VS<E2m1, E2m1, float, Scale, BLOCK>>;
    Operand<16, BLOCK> a(1);
    Operand<8, BLOCK> b(2);
    Tally tally{std::string(fp4_format_name(a.matrix.format)) + ": mma.sync's sums"};
    for (int lane = 0; lane < FP4_SM_WARP; lane++) {
        fp4_sm_op &op = ops[lane] =
            fp4_sm_op{.opcode = FP4_SM_WARP_MULTIPLY, .format = a.matrix.format};
        a.template deal<typename Traits::ALayout, typename Traits::SFALayout>(lane, op.fragments,
                                                                              &op.scales[0]);
        b.template deal<typename Traits::BLayout, typename Traits::SFBLayout>(
            lane, op.fragments + 4, &op.scales[1]);
    }
    tally(run_warp(), true);
    for (int lane = 0; lane < FP4_SM_WARP; lane++) {
        for (int i = 0; i < 4; i++) {
            int place = typename Traits::CLayout{}(lane, i);
            tally(registers[lane][i], std::bit_cast<uint32_t>(fp4_blackwell_dot(
                                          &a.matrix, place % 16, &b.matrix, place / 16)));
        }
    }
    return tally.report();
}

// These layouts count bits.
static bool compare_load() {
    using Traits = Copy_Traits<SM75_U32x4_LDSM_N>;
    Tally tally{"ldmatrix's registers"};
    for (int lane = 0; lane < FP4_SM_WARP; lane++)
        ops[lane] = {.opcode = FP4_SM_LOAD_MATRICES,
                     .shared = uint32_t(FP4_SM_SHARED_START + Traits::SrcLayout{}(lane, 0) / 8)};
    tally(run_warp(), true);
    for (int lane = 0; lane < FP4_SM_WARP; lane++)
        for (int i = 0; i < 4; i++)
            tally(registers[lane][i], Traits::DstLayout{}(lane, 32 * i) / 32);
    return tally.report();
}

int main() {
    int passes = compare_multiply<cutlass::float_ue4m3_t, 16>();
    passes += compare_multiply<cutlass::float_ue8m0_t, 32>();
    return passes + compare_load() != 3;
}
