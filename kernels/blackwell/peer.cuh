// A peer: a library's GEMM for each product and batch. It writes C itself where it can. For factors
// or a gate it writes f32 sums, and a kernel of ours finishes them.
#pragma once

#include <string.h>

#include "kernels/blackwell/call.cuh"
#include "kernels/blackwell/finish.cuh"
#include "kernels/blackwell/libraries.h"

namespace fp4::blackwell {

// In a plan's details.
struct PeerChoices {
    fp4_library_choice for_c, for_sums;
};

inline fp4_library_product product_of(const fp4_plan *plan, fp4_dtype out_type) {
    const fp4_shape &shape = plan->task.shape;
    return {fp4_problem_describe(plan->task.problem)->format, shape.m, shape.n, shape.k, out_type};
}

// The library's workspace, then the sums, come after the `offset` bytes that the variant uses.
inline fp4_status plan_peer(const fp4_gemm_library &library, fp4_plan *plan, int64_t offset,
                            fp4_error *error) {
    if (plan->device->is_model)
        return fp4_fail(error, FP4_UNSUPPORTED, "a library's kernels need a Blackwell card");
    if (!library.choose)
        return fp4_fail(error, FP4_UNSUPPORTED, "it is opt-in: build with CUTLASS=FOLDER");
    int products = fp4_problem_describe(plan->task.problem)->products;
    bool may_finish = plan->task.problem != FP4_MXFP4_MM;
    PeerChoices choices = {};
    fp4_library_product direct = product_of(plan, plan->task.out_type),
                        bare = product_of(plan, FP4_F32);
    if (products == 1)
        FP4_TRY(library.choose(plan, &direct, &choices.for_c, error));
    if (may_finish)
        FP4_TRY(library.choose(plan, &bare, &choices.for_sums, error));
    memcpy(plan->details, &choices, sizeof choices);
    plan->workspace_bytes =
        offset + FP4_LIBRARY_WORKSPACE_BYTES + (may_finish ? products * sums_count(plan) * 4 : 0);
    return FP4_OK;
}

// `finish` is null for a problem with neither factors nor a gate.
inline fp4_status queue_peer(const fp4_gemm_library &library, const Kernel<FinishCall> *finish,
                             const fp4_plan *plan, const fp4_args *args, const Operands &operands,
                             int64_t offset, fp4_error *error) {
    int products = fp4_problem_describe(plan->task.problem)->products;
    bool finishes = finish && (products == 2 || args->factors);
    PeerChoices choices;
    memcpy(&choices, plan->details, sizeof choices);
    fp4_library_product product = product_of(plan, finishes ? FP4_F32 : plan->task.out_type);
    product.workspace = static_cast<char *>(args->workspace) + offset;
    product.stream = args->stream;
    void *sums = static_cast<char *>(product.workspace) + FP4_LIBRARY_WORKSPACE_BYTES;
    product.c = finishes ? sums : args->c;
    int64_t strip = fp4_divide_up(product.k, tile_span(product.format)) * TILE_BYTES;
    for (int p = 0; p < products; p++) {
        for (int64_t batch = 0; batch < plan->task.shape.l; batch++) {
            for (int side = 0; side < 2; side++) {
                Operand operand = side ? operands.b[p] : operands.a;
                int64_t rows = side ? product.n : product.m;
                product.codes[side] = operand.codes + batch * rows * product.k / 2;
                product.scales[side] = operand.scales + batch * fp4_divide_up(rows, ROWS) * strip;
            }
            FP4_TRY(library.multiply(plan->device, &product,
                                     finishes ? &choices.for_sums : &choices.for_c, error));
            product.c = static_cast<char *>(product.c) +
                        product.m * product.n * fp4_dtype_size(product.out_type);
        }
    }
    return finishes ? queue_finish(*finish, plan, args, static_cast<float *>(sums), error) : FP4_OK;
}

} // namespace fp4::blackwell
