/* The operators that multiply FP4 by FP4. */
#include <inttypes.h>
#include <stdio.h>

#include "python/operators/run.h"
#include "support/sizes.h"

static fp4_status run(fp4_call *call, const fp4_task *task, fp4_args *args, fp4_error *error) {
    return fp4_call_run(call, &(fp4_instance){.task = *task},
                        args->b[0].data ? FP4_READS_PLAIN_B : 0, args, error);
}

/* An A of no rows is PyTorch's way of asking for nothing. */
static fp4_status validate(fp4_task task, fp4_error *error) {
    task.shape.m = fp4_max(task.shape.m, 1);
    return fp4_task_validate(&task, error);
}

static fp4_status densify(fp4_call *call, fp4_view *view, const uint8_t **data, fp4_error *error) {
    FP4_TRY(fp4_view_make_dense(call, view, fp4_device_alignment(call->device), error));
    *data = view->data;
    return FP4_OK;
}

static fp4_status take_weights(fp4_call *call, int index, const char *name, int32_t dtype,
                               fp4_sizes sizes, const uint8_t **data, fp4_error *error) {
    fp4_view view;
    FP4_TRY(fp4_view_argument(call, index, name, dtype, &view, error));
    FP4_TRY(fp4_view_expect(&view, &sizes, error));
    return fp4_weights_in_place(call, &view, "convert_weights", data, error);
}

/* Libraries give shuffled scales various shapes, so only their size counts. */
static fp4_status take_shuffled_scales(fp4_call *call, int index, const char *name,
                                       fp4_weights_shape shape, const uint8_t **data,
                                       fp4_error *error) {
    int is_mx = shape.format == FP4_MXFP4;
    int64_t data_bytes = 0, bytes = 0;
    fp4_view view;
    FP4_TRY(fp4_weights_bytes(shape, &data_bytes, &bytes, error));
    FP4_TRY(fp4_view_argument(call, index, name, is_mx ? fp4_torch.e8m0 : fp4_torch.e4m3, &view,
                              error));
    if (fp4_sizes_count(&view.sizes) == bytes)
        return fp4_weights_in_place(call, &view, "convert_weights", data, error);
    char wanted[64];
    (void)snprintf(wanted, sizeof wanted, "%" PRId64 " bytes of the %s layout", bytes,
                   is_mx ? "aiter-scales" : "blocked");
    return fp4_view_refuse(&view, wanted, error);
}

/* aiter-scales is a strided view of the plain scales with their padding. */
static fp4_status unshuffle_scales(fp4_call *call, fp4_shape shape, fp4_operand *b,
                                   fp4_error *error) {
    int64_t cols = shape.k / 32, width = fp4_round_up(cols, 8);
    fp4_view padded, shuffled = {.data = (void *)b->shuffled_scales,
                                 .dtype = fp4_torch.uint8,
                                 .sizes = {6, {fp4_divide_up(shape.n, 32), 2, 16, width / 8, 2, 4}},
                                 .strides = {32 * width, 1, 4, 256, 2, 64}};
    FP4_TRY(fp4_view_new_scratch(call, shuffled.sizes, shuffled.dtype, &padded, error));
    FP4_TRY(fp4_view_copy(call, &padded, &shuffled, error));
    fp4_view plain = {"b_scales", padded.data, padded.dtype, {2, {shape.n, cols}}, {width, 1}};
    return densify(call, &plain, &b->scales, error);
}

enum { MX_A, MX_DATA, MX_SCALES, MX_SHUFFLED_DATA, MX_SHUFFLED_SCALES, MX_CONSTANT };

/* Takes the form that the device reads, and a whole plain one if it is there. The contest gives
 * plain codes without plain scales. */
static fp4_status take_mxfp4_weights(fp4_call *call, fp4_shape shape, fp4_operand *b,
                                     fp4_error *error) {
    int reads_plain = fp4_device_reads_plain(call->device);
    int has_scales = call->arguments[MX_SCALES].handle != NULL;
    fp4_sizes sizes = {2, {shape.n, shape.k / 2}};
    if (reads_plain || has_scales)
        FP4_TRY(take_weights(call, MX_DATA, "b", fp4_torch.e2m1x2, sizes, &b->data, error));
    if (has_scales)
        FP4_TRY(take_weights(call, MX_SCALES, "b_scales", fp4_torch.e8m0,
                             fp4_sizes_with_last(sizes, shape.k / 32), &b->scales, error));
    if (reads_plain && has_scales)
        return FP4_OK;
    FP4_TRY(take_shuffled_scales(call, MX_SHUFFLED_SCALES, "b_shuffled_scales",
                                 (fp4_weights_shape){FP4_MXFP4, shape.n, shape.k, 1},
                                 &b->shuffled_scales, error));
    return reads_plain ? unshuffle_scales(call, shape, b, error)
                       : take_weights(call, MX_SHUFFLED_DATA, "b_shuffled", fp4_torch.e2m1x2, sizes,
                                      &b->shuffled_data, error);
}

static fp4_status mxfp4_mm(fp4_call *call, fp4_error *error) {
    int plain = fp4_device_reads_plain(call->device);
    fp4_view a, b, c;
    FP4_TRY(fp4_view_argument(call, MX_A, "a", fp4_torch.bf16, &a, error));
    FP4_TRY(fp4_view_argument(call, plain ? MX_DATA : MX_SHUFFLED_DATA, plain ? "b" : "b_shuffled",
                              fp4_torch.e2m1x2, &b, error));
    if (b.sizes.rank != 2)
        return fp4_view_refuse(&b, "[N, K/2]", error);
    fp4_shape shape = {fp4_sizes_rows(&a.sizes), b.sizes.of[0], 2 * b.sizes.of[1], 1};
    fp4_task task = {FP4_MXFP4_MM, shape, FP4_BF16, call->arguments[MX_CONSTANT].flag};
    fp4_sizes wanted = fp4_sizes_with_last(a.sizes, shape.k);
    FP4_TRY(fp4_view_expect(&a, &wanted, error));
    FP4_TRY(validate(task, error));

    fp4_args args = {0};
    FP4_TRY(take_mxfp4_weights(call, shape, &args.b[0], error));
    if (plain && !call->arguments[MX_SCALES].handle)
        task.constant_weights = 0; /* their scales have just been written */
    FP4_TRY(fp4_view_make_dense(call, &a, fp4_device_alignment(call->device), error));
    FP4_TRY(fp4_view_new_result(call, fp4_sizes_with_last(a.sizes, shape.n), fp4_torch.bf16, &c,
                                error));
    args.a_bf16 = a.data;
    args.c = c.data;
    return shape.m ? run(call, &task, &args, error) : FP4_OK;
}

FP4_TORCH_OPERATOR(mxfp4_mm, "T????v",
                   "(Tensor a, Tensor? b, Tensor? b_scales, Tensor? b_shuffled=None, "
                   "Tensor? b_shuffled_scales=None, bool constant_weights=False) -> Tensor");

static fp4_status find_out_type(int32_t dtype, fp4_dtype *type, fp4_error *error) {
    *type = dtype == fp4_torch.f16 ? FP4_F16 : FP4_BF16;
    if (dtype != fp4_torch.f16 && dtype != fp4_torch.bf16)
        return fp4_fail(error, FP4_INVALID, "the output is float16 or bfloat16");
    return FP4_OK;
}

static fp4_status take_factors(fp4_call *call, int index, int count, fp4_args *args,
                               fp4_error *error) {
    fp4_view factors;
    if (!call->arguments[index].handle)
        return FP4_OK;
    FP4_TRY(fp4_view_argument(call, index, count == 1 ? "factor" : "factors", fp4_torch.f32,
                              &factors, error));
    if (fp4_sizes_count(&factors.sizes) != count)
        return fp4_view_refuse(&factors, count == 1 ? "one value" : "two values", error);
    FP4_TRY(fp4_view_make_dense(call, &factors, sizeof(float), error));
    args->factors = factors.data;
    return FP4_OK;
}

/* B is [N, K/2] for all the rows of A, or [L, N, K/2] for the batches of an A of [L, M, K/2]. */
static fp4_status find_nvfp4_shape(const fp4_view *a, const fp4_view *b, fp4_shape *shape,
                                   fp4_error *error) {
    int rank = b->sizes.rank;
    if (rank != 2 && rank != 3)
        return fp4_view_refuse(b, "[N, K/2] or [L, N, K/2]", error);
    if (rank == 3 && a->sizes.rank != 3)
        return fp4_view_refuse(a, "[L, M, K/2], since the weights have batches", error);
    int64_t half = fp4_sizes_last(&b->sizes);
    *shape = (fp4_shape){rank == 2 ? fp4_sizes_rows(&a->sizes) : a->sizes.of[1],
                         b->sizes.of[rank - 2], 2 * half, rank == 2 ? 1 : b->sizes.of[0]};
    fp4_sizes wanted = rank == 2 ? fp4_sizes_with_last(a->sizes, half)
                                 : (fp4_sizes){3, {shape->l, shape->m, half}};
    return fp4_view_expect(a, &wanted, error);
}

/* The arguments are A's two, three for each B, and then the factors, the dtype and the flag. */
static fp4_status nvfp4(fp4_call *call, fp4_problem problem, fp4_error *error) {
    static const char *const names[][3] = {{"b", "b_scales", "b_blocked_scales"},
                                           {"b1", "b1_scales", "b1_blocked_scales"},
                                           {"b2", "b2_scales", "b2_blocked_scales"}};
    int products = fp4_problem_describe(problem)->products, rest = 2 + 3 * products;
    int32_t out_dtype = call->arguments[rest + 1].dtype;
    fp4_task task = {.problem = problem, .constant_weights = call->arguments[rest + 2].flag};
    fp4_view a, a_scales, b, c;
    FP4_TRY(find_out_type(out_dtype, &task.out_type, error));
    FP4_TRY(fp4_view_argument(call, 0, "a", fp4_torch.e2m1x2, &a, error));
    FP4_TRY(fp4_view_argument(call, 1, "a_scales", fp4_torch.e4m3, &a_scales, error));
    FP4_TRY(fp4_view_argument(call, 2, names[products - 1][0], fp4_torch.e2m1x2, &b, error));
    FP4_TRY(find_nvfp4_shape(&a, &b, &task.shape, error));
    FP4_TRY(validate(task, error));
    fp4_shape shape = task.shape;
    fp4_sizes wanted = fp4_sizes_with_last(a.sizes, shape.k / 16);
    FP4_TRY(fp4_view_expect(&a_scales, &wanted, error));

    fp4_args args = {0};
    for (int i = 0, at = 2; i < products; i++, at += 3) {
        const char *const *name = names[products - 1 + i];
        FP4_TRY(take_weights(call, at, name[0], fp4_torch.e2m1x2, b.sizes, &args.b[i].data, error));
        FP4_TRY(take_weights(call, at + 1, name[1], fp4_torch.e4m3,
                             fp4_sizes_with_last(b.sizes, shape.k / 16), &args.b[i].scales, error));
        FP4_TRY(take_shuffled_scales(call, at + 2, name[2],
                                     (fp4_weights_shape){FP4_NVFP4, shape.n, shape.k, shape.l},
                                     &args.b[i].shuffled_scales, error));
    }
    FP4_TRY(take_factors(call, rest, products, &args, error));
    FP4_TRY(densify(call, &a, &args.a.data, error));
    FP4_TRY(densify(call, &a_scales, &args.a.scales, error));
    FP4_TRY(fp4_view_new_result(call, fp4_sizes_with_last(a.sizes, shape.n), out_dtype, &c, error));
    args.c = c.data;
    return shape.m ? run(call, &task, &args, error) : FP4_OK;
}

static fp4_status nvfp4_gemm(fp4_call *call, fp4_error *error) {
    return nvfp4(call, FP4_NVFP4_GEMM, error);
}

static fp4_status nvfp4_dual(fp4_call *call, fp4_error *error) {
    return nvfp4(call, FP4_NVFP4_DUAL, error);
}

FP4_TORCH_OPERATOR(nvfp4_gemm, "TTTTT?vv",
                   "(Tensor a, Tensor a_scales, Tensor b, Tensor b_scales, "
                   "Tensor b_blocked_scales, Tensor? factor=None, ScalarType out_dtype=float16, "
                   "bool constant_weights=False) -> Tensor");

FP4_TORCH_OPERATOR(nvfp4_dual, "TTTTTTTT?vv",
                   "(Tensor a, Tensor a_scales, Tensor b1, Tensor b1_scales, "
                   "Tensor b1_blocked_scales, Tensor b2, Tensor b2_scales, "
                   "Tensor b2_blocked_scales, Tensor? factors=None, ScalarType out_dtype=float16, "
                   "bool constant_weights=False) -> Tensor");

/* The contest has L last in every shape, though it is usually first in memory. */
static const int batches_first[] = {2, 0, 1};

static fp4_status take_gpumode_operand(fp4_call *call, int index, const char *const *names,
                                       int64_t rows, fp4_shape shape, fp4_operand *operand,
                                       fp4_error *error) {
    static const int as_blocked[] = {5, 2, 4, 0, 1, 3};
    const fp4_sizes sizes[] = {{3, {rows, shape.k / 2, shape.l}},
                               {3, {rows, shape.k / 16, shape.l}},
                               {6, {32, 4, fp4_divide_up(rows, 128), 4, shape.k / 64, shape.l}}};
    const uint8_t **places[] = {&operand->data, &operand->scales, &operand->shuffled_scales};
    for (int i = 0; i < FP4_COUNT(sizes); i++) {
        fp4_view view;
        FP4_TRY(fp4_view_argument(call, index + i, names[i], i ? fp4_torch.e4m3 : fp4_torch.e2m1x2,
                                  &view, error));
        FP4_TRY(fp4_view_expect(&view, &sizes[i], error));
        fp4_view_permute(&view, i < 2 ? batches_first : as_blocked);
        FP4_TRY(densify(call, &view, places[i], error));
    }
    return FP4_OK;
}

/* It copies what is not laid out as the contest usually has it. */
static fp4_status gpumode_nvfp4(fp4_call *call, fp4_error *error) {
    enum { C, A, B1 = A + 3, B2 = B1 + 3 };
    static const char *const names[][3] = {
        {"a", "sfa", "sfa_6d"}, {"b1", "sfb1", "sfb1_6d"}, {"b2", "sfb2", "sfb2_6d"}};
    fp4_view a, c;
    FP4_TRY(fp4_view_argument(call, C, "c", fp4_torch.f16, &c, error));
    FP4_TRY(fp4_view_argument(call, A, "a", fp4_torch.e2m1x2, &a, error));
    if (c.sizes.rank != 3)
        return fp4_view_refuse(&c, "[M, N, L]", error);
    if (a.sizes.rank != 3)
        return fp4_view_refuse(&a, "[M, K/2, L]", error);
    int gated = call->arguments[B2].handle != NULL;
    fp4_shape shape = {c.sizes.of[0], c.sizes.of[1], 2 * a.sizes.of[1], c.sizes.of[2]};
    fp4_task task = {gated ? FP4_NVFP4_DUAL : FP4_NVFP4_GEMM, shape, FP4_F16, 0};
    FP4_TRY(fp4_task_validate(&task, error));

    fp4_args args = {0};
    FP4_TRY(take_gpumode_operand(call, A, names[0], shape.m, shape, &args.a, error));
    for (int i = 0; i <= gated; i++)
        FP4_TRY(take_gpumode_operand(call, i ? B2 : B1, names[1 + i], shape.n, shape, &args.b[i],
                                     error));
    fp4_view_permute(&c, batches_first);
    fp4_view written = c;
    if (!fp4_view_is_dense(&c, fp4_device_alignment(call->device)))
        FP4_TRY(fp4_view_new_scratch(call, c.sizes, c.dtype, &written, error));
    args.c = written.data;
    FP4_TRY(run(call, &task, &args, error));
    return written.data == c.data ? FP4_OK : fp4_view_copy(call, &c, &written, error);
}

FP4_TORCH_OPERATOR(gpumode_nvfp4, "TTTTTTT???",
                   "(Tensor(a!) c, Tensor a, Tensor sfa, Tensor sfa_6d, Tensor b1, Tensor sfb1, "
                   "Tensor sfb1_6d, Tensor? b2=None, Tensor? sfb2=None, Tensor? sfb2_6d=None) "
                   "-> ()");
