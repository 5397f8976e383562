// The sm_100 kernels' layouts and descriptors, and the model's reading of descriptors, against
// those of the main loop that CUTLASS builds for the same tile.
#include "tests/crosscheck/cute/tally.hpp"

#include <cutlass/cutlass.h>
#include <cutlass/gemm/collective/collective_builder.hpp>

#include "kernels/blackwell/layouts.hpp"
#include "kernels/blackwell/model/decode.h"
#include "reference/layouts.h"

using namespace cute;
namespace ours = fp4::blackwell;
namespace collective = cutlass::gemm::collective;
using E2m1 = cutlass::float_e2m1_t;

alignas(1024) static uint8_t memory[1 << 17];

template <class Element, class Layout>
static auto in_shared(Layout layout) {
    return make_tensor(make_smem_ptr<Element>(memory), layout);
}

// Of the byte that holds a 4-bit element.
template <class Tensor, class Coordinate>
static uint64_t byte_of(Tensor tensor, Coordinate coordinate) {
    return as_position_independent_swizzle_tensor(tensor).layout()(coordinate) / 2;
}

// The model must find each chunk of CuTe's layout from CuTe's descriptor, whatever the swizzle.
template <class Atom>
static void compare_decoding(Tally &tally) {
    auto tile = in_shared<uint8_t>(tile_to_shape(Atom{}, Shape<_128, _128>{}));
    auto slice = local_tile(tile, Shape<_128, _32>{}, make_coord(0, 0));
    fp4_sm_matrix matrix;
    tally(fp4_sm_decode_matrix(UMMA::make_umma_desc<UMMA::Major::K>(slice), &matrix) == nullptr, 1);
    for (int row = 0; row < 128; row++)
        for (int chunk = 0; chunk < 2; chunk++)
            tally(fp4_sm_chunk_address(&matrix, row, chunk), &tile(row, 16 * chunk) - memory);
}

template <fp4_format FORMAT, int COLS>
struct Comparison {
    using Element = std::conditional_t<FORMAT == FP4_NVFP4, cutlass::nv_float4_t<E2m1>,
                                       cutlass::mx_float4_t<E2m1>>;
    using Schedule =
        std::conditional_t<FORMAT == FP4_NVFP4, cutlass::gemm::KernelTmaWarpSpecialized1SmNvf4Sm100,
                           cutlass::gemm::KernelTmaWarpSpecialized1SmMxf4Sm100>;
    using Loop = typename collective::CollectiveBuilder<
        cutlass::arch::Sm100, cutlass::arch::OpClassBlockScaledTensorOp, Element,
        cutlass::layout::RowMajor, 32, Element, cutlass::layout::ColumnMajor, 32, float,
        Shape<_128, Int<COLS>, _256>, Shape<_1, _1, _1>, collective::StageCount<2>,
        Schedule>::CollectiveOp;
    using Mma = typename Loop::TiledMma;
    using Scale = typename Loop::ElementSF;
    static constexpr int SPAN = ours::tile_span(FORMAT), BLOCK = SPAN / 4,
                         SLICES = ours::STEP / ours::SLICE;

    template <class Tensor, class Descriptors>
    static void codes(Tensor shared, Descriptors descriptors, int rows, Tally &tally) {
        for (int slice = 0; slice < SLICES; slice++) {
            tally(ours::codes_descriptor(0, slice), descriptors(0, 0, slice, 0));
            for (int row = 0; row < rows; row++)
                for (int half = 0; half < 2; half++)
                    tally(ours::swizzled_offset(row, 2 * slice + half),
                          byte_of(shared, make_coord(make_coord(row, 32 * half), 0, slice, 0)));
        }
    }

    // Each scale's byte in a stage, each tile's copy, and where each multiply finds its scales.
    template <class Shared, class Fragment>
    static void scales(Shared shared, Fragment fragment, Tally &tally) {
        using Copy = SM100_UTCCP_4x32dp128bit_1cta;
        for (int row = 0; row < ours::ROWS; row++) {
            for (int k = 0; k < ours::STEP; k += BLOCK) {
                auto in_slice = make_coord(row, k % ours::SLICE);
                tally(k / SPAN * ours::TILE_BYTES + ours::scales_offset(row) + k / BLOCK % 4,
                      shared.layout()(in_slice, 0, k / ours::SLICE, 0));
                // In bytes: CuTe gives a lane 2^18 addresses, and a column four.
                uint64_t column = k / SPAN * ours::TILE_COLUMNS + ours::scales_column(row);
                tally((uint64_t(row % 32) << 18) + 4 * column + k / BLOCK % 4,
                      fragment.layout()(in_slice, 0, k / ours::SLICE));
            }
        }
        auto from = make_tensor(shared.data(), filter_zeros(shared.layout()));
        auto to = make_tensor(fragment.data(), filter_zeros(fragment.layout()));
        auto copier = make_utccp_copy(Copy{}, to).get_slice(0);
        auto sources = group_modes<1, 4>(
            get_utccp_smem_desc_tensor<Copy>(copier.partition_S(from))(_, _, _, _, 0));
        auto targets = group_modes<1, 4>(copier.partition_D(to));
        tally(ours::STEP / SPAN, size<1>(targets));
        for (int tile = 0; tile < ours::STEP / SPAN; tile++) {
            tally(ours::scales_descriptor(tile * ours::TILE_BYTES), sources(_, tile)[0]);
            tally(uint64_t(tile) * ours::TILE_COLUMNS, raw_pointer_cast(targets(_, tile).data()));
        }
    }

    static bool run() {
        std::string name =
            std::string(fp4_format_name(FORMAT)) + " 128x" + std::to_string(COLS) + ": ";
        Tally of_codes{name + "codes and their descriptors"},
            of_scales{name + "scales and their copies"};
        Tally of_multiplies{name + "instruction descriptors"}, of_global{name + "blocked scales"};
        auto a = in_shared<typename Loop::SmemAllocTypeA>(typename Loop::SmemLayoutA{});
        auto b = in_shared<typename Loop::SmemAllocTypeB>(typename Loop::SmemLayoutB{});
        codes(a, Mma::make_fragment_A(a), ours::ROWS, of_codes);
        codes(b, Mma::make_fragment_B(b), COLS, of_codes);

        auto a_scales =
            make_tensor<typename Mma::FrgTypeSFA>(shape(typename Loop::SmemLayoutAtomSFA{}));
        auto b_scales =
            make_tensor<typename Mma::FrgTypeSFB>(shape(typename Loop::SmemLayoutAtomSFB{}));
        scales(in_shared<Scale>(typename Loop::SmemLayoutSFA{}), a_scales, of_scales);
        scales(in_shared<Scale>(typename Loop::SmemLayoutSFB{}), b_scales, of_scales);

        for (int slice = 0; slice < SLICES; slice++) {
            uint32_t from_a = raw_pointer_cast(a_scales(_, _, slice).data());
            uint32_t from_b = raw_pointer_cast(b_scales(_, _, slice).data());
            uint32_t theirs =
                UMMA::make_runtime_instr_desc_block_scaled<>(Mma{}.idesc_, from_a, from_b) >> 32;
            of_multiplies(ours::instruction_descriptor(FORMAT, COLS, slice), theirs);
            of_multiplies(uint64_t(slice * ours::SLICE / SPAN) * ours::TILE_COLUMNS,
                          from_b & 0xFFFF);
            fp4_sm_instruction decoded;
            of_multiplies(fp4_sm_decode_instruction(theirs, FORMAT, &decoded) == nullptr, 1);
            of_multiplies(decoded.n, COLS);
            of_multiplies(decoded.scale_ids[0], from_a >> 30);
        }

        fp4_extent extent = {200, 320 / BLOCK, 2};
        auto global =
            Loop::Sm1xxBlkScaledConfig::tile_atom_to_shape_SFA(make_shape(200, 16, 320, 2));
        for (int i = 0; i < extent.rows * extent.cols * 2; i++) {
            int row = i % 200, col = i / 200 % int(extent.cols), batch = i / 200 / int(extent.cols);
            of_global(fp4_layout_offset(FP4_BLOCKED, extent, row, col, batch),
                      global(row, col * BLOCK, batch));
        }
        return of_codes.report() + of_scales.report() + of_multiplies.report() +
                   of_global.report() ==
               4;
    }
};

int main() {
    Tally decoding{"the model's reading of descriptors, with no swizzle and with all three"};
    compare_decoding<UMMA::Layout_K_INTER_Atom<uint8_t>>(decoding);
    compare_decoding<UMMA::Layout_K_SW32_Atom<uint8_t>>(decoding);
    compare_decoding<UMMA::Layout_K_SW64_Atom<uint8_t>>(decoding);
    compare_decoding<UMMA::Layout_K_SW128_Atom<uint8_t>>(decoding);
    Tally narrow{"mxfp4 128x32: the instruction descriptor"};
    narrow(ours::instruction_descriptor(FP4_MXFP4, 32, 0),
           uint32_t(UMMA::make_instr_desc_block_scaled<E2m1, E2m1, float, cutlass::float_ue8m0_t,
                                                       128, 32, UMMA::Major::K, UMMA::Major::K>()));
    int passes = decoding.report() + narrow.report();
    passes += Comparison<FP4_NVFP4, 64>::run() + Comparison<FP4_NVFP4, 128>::run();
    passes += Comparison<FP4_MXFP4, 64>::run() + Comparison<FP4_MXFP4, 128>::run();
    return passes != 6;
}
