// CUTLASS's NVFP4 GEMM for sm_100, with f32 output, as its builders make it for the tile that our
// first steps have. It takes minutes to compile, so it is there only when the build names CUTLASS.
#include "kernels/blackwell/libraries.h"

#ifndef FP4_CUTLASS
const fp4_gemm_library fp4_cutlass_library = {};
#else

#include <cuda.h>

// CUTLASS's one direct call to the driver, which the command must start without.
static CUresult ask_runtime_for_version(int *version) {
    return cudaDriverGetVersion(version) == cudaSuccess ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}
#define cuDriverGetVersion ask_runtime_for_version

#include <cutlass/cutlass.h>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
#include <cutlass/version.h>
#include <stdio.h>

namespace {

namespace gemm = cutlass::gemm;
namespace epilogue = cutlass::epilogue::collective;
using cutlass::arch::OpClassBlockScaledTensorOp, cutlass::arch::Sm100;
using cutlass::layout::ColumnMajor, cutlass::layout::RowMajor;

using Nvfp4 = cutlass::nv_float4_t<cutlass::float_e2m1_t>;
using Tile = cute::Shape<cute::_128, cute::_128, cute::_256>;
using Cluster = cute::Shape<cute::_1, cute::_1, cute::_1>;
constexpr int CODES = 32, FLOATS = 4; // in 16 bytes

using Epilogue = epilogue::CollectiveBuilder<
    Sm100, OpClassBlockScaledTensorOp, Tile, Cluster, epilogue::EpilogueTileAuto, float, float,
    void, RowMajor, FLOATS, float, RowMajor, FLOATS, epilogue::EpilogueScheduleAuto>::CollectiveOp;
using Stages = gemm::collective::StageCountAutoCarveout<sizeof(Epilogue::SharedStorage)>;
using Loop =
    gemm::collective::CollectiveBuilder<Sm100, OpClassBlockScaledTensorOp, Nvfp4, RowMajor, CODES,
                                        Nvfp4, ColumnMajor, CODES, float, Tile, Cluster, Stages,
                                        gemm::collective::KernelScheduleAuto>::CollectiveOp;
using Kernel = gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Loop, Epilogue>;
using Gemm = gemm::device::GemmUniversalAdapter<Kernel>;

template <class Stride>
Stride dense_rows(int64_t length) {
    Stride stride = {};
    cute::get<0>(stride) = length;
    return stride;
}

Gemm::Arguments arguments_of(const fp4_library_product &product) {
    Gemm::Arguments arguments = {};
    arguments.mode = gemm::GemmUniversalMode::kGemm;
    arguments.problem_shape = {int(product.m), int(product.n), int(product.k), 1};
    auto &loop = arguments.mainloop;
    loop.ptr_A = reinterpret_cast<decltype(loop.ptr_A)>(product.codes[0]);
    loop.ptr_B = reinterpret_cast<decltype(loop.ptr_B)>(product.codes[1]);
    loop.dA = dense_rows<Kernel::StrideA>(product.k);
    loop.dB = dense_rows<Kernel::StrideB>(product.k);
    loop.ptr_SFA = reinterpret_cast<decltype(loop.ptr_SFA)>(product.scales[0]);
    loop.ptr_SFB = reinterpret_cast<decltype(loop.ptr_SFB)>(product.scales[1]);
    loop.layout_SFA = Loop::Sm1xxBlkScaledConfig::tile_atom_to_shape_SFA(arguments.problem_shape);
    loop.layout_SFB = Loop::Sm1xxBlkScaledConfig::tile_atom_to_shape_SFB(arguments.problem_shape);
    arguments.epilogue.ptr_D = static_cast<float *>(product.c);
    arguments.epilogue.dD = dense_rows<Kernel::StrideD>(product.n);
    return arguments;
}

fp4_status choose(fp4_plan *plan, const fp4_library_product *product, fp4_library_choice *,
                  fp4_error *error) {
    (void)snprintf(plan->note, sizeof plan->note, "CUTLASS %d.%d.%d", CUTLASS_MAJOR, CUTLASS_MINOR,
                   CUTLASS_PATCH);
    Gemm::Arguments arguments = arguments_of(*product);
    if (plan->device->architecture != 100 || product->format != FP4_NVFP4 ||
        product->out_type != FP4_F32)
        return fp4_fail(error, FP4_UNSUPPORTED, "it is built for NVFP4 into f32, on sm_100");
    if (Gemm::can_implement(arguments) != cutlass::Status::kSuccess ||
        Gemm::get_workspace_size(arguments) > FP4_LIBRARY_WORKSPACE_BYTES)
        return fp4_fail(error, FP4_UNSUPPORTED, "%s declines this shape", plan->note);
    return FP4_OK;
}

fp4_status multiply(fp4_device *, const fp4_library_product *product, const fp4_library_choice *,
                    fp4_error *error) {
    cutlass::Status status = Gemm().run(arguments_of(*product), product->workspace,
                                        static_cast<cudaStream_t>(product->stream));
    if (status != cutlass::Status::kSuccess)
        return fp4_fail(error, FP4_DEVICE_ERROR, "CUTLASS: %s", cutlassGetStatusString(status));
    return FP4_OK;
}

} // namespace

const fp4_gemm_library fp4_cutlass_library = {choose, multiply};

#endif
