/* The operators that quantize activations, and that shuffle weights. */
#include <inttypes.h>
#include <string.h>

#include "python/operators/view.h"
#include "support/sizes.h"
#include "variants/operators.h"

static int32_t scale_dtype(fp4_format format) {
    return format == FP4_MXFP4 ? fp4_torch.e8m0 : fp4_torch.e4m3;
}

/* Appends the sizes of one matrix of shuffled scales. */
static fp4_sizes with_shuffled(fp4_sizes sizes, fp4_layout layout, int64_t rows, int64_t cols) {
    if (layout == FP4_AITER_SCALES) {
        sizes.of[sizes.rank++] = fp4_round_up(rows, 256);
        sizes.of[sizes.rank++] = fp4_round_up(cols, 8);
    } else {
        sizes.of[sizes.rank++] = fp4_round_up(rows, 128) * fp4_round_up(cols, 4);
    }
    return sizes;
}

static fp4_status read_string(const fp4_call *call, int index, const char **text,
                              fp4_error *error) {
    return fp4_torch_status(fp4_torch.string_c_str(call->arguments[index].handle, text),
                            "reading a string", error);
}

/* The third result is the tensor scale if the recipe derived one, and otherwise empty. */
static fp4_status place_tensor_scale(fp4_call *call, int index, fp4_quantizer_args *args,
                                     fp4_error *error) {
    args->calibrated = call->arguments[index].handle != NULL;
    int derives = fp4_recipe_scaling(args->recipe) != FP4_UNSCALED && !args->calibrated;
    if (derives && args->rows == 0)
        return fp4_fail(error, FP4_INVALID, "an empty tensor has no tensor scale");
    fp4_view scale;
    FP4_TRY(fp4_view_new_result(call, (fp4_sizes){.rank = !derives}, fp4_torch.f32, &scale, error));
    if (args->calibrated) {
        FP4_TRY(fp4_view_argument(call, index, "tensor_scale", fp4_torch.f32, &scale, error));
        if (fp4_sizes_count(&scale.sizes) != 1)
            return fp4_view_refuse(&scale, "one value", error);
    }
    args->tensor_scale = scale.data;
    return FP4_OK;
}

static fp4_status quantize(fp4_call *call, fp4_error *error) {
    enum { X, RECIPE, LAYOUT, TENSOR_SCALE, VALUE_ALIGNMENT = 16 };
    const char *recipe = NULL, *layout_name = NULL;
    fp4_quantizer_args args = {.stream = call->stream};
    FP4_TRY(read_string(call, RECIPE, &recipe, error));
    FP4_TRY(read_string(call, LAYOUT, &layout_name, error));
    FP4_TRY(fp4_recipe_find(recipe, &args.recipe, error));
    fp4_layout layout = strcmp(layout_name, "blocked") == 0 ? FP4_BLOCKED : FP4_AITER_SCALES;
    if (strcmp(layout_name, fp4_layout_name(layout)) == 0)
        args.scale_layout = &layout;
    else if (strcmp(layout_name, "plain") != 0)
        return fp4_fail(error, FP4_INVALID,
                        "the layout is '%s', not plain, aiter-scales or blocked", layout_name);

    fp4_view x, data, scales;
    fp4_format format = fp4_recipe_format(args.recipe);
    int block = fp4_block_size(format);
    FP4_TRY(fp4_view_argument(call, X, "x", fp4_torch.bf16, &x, error));
    args.rows = fp4_sizes_rows(&x.sizes);
    args.cols = fp4_sizes_last(&x.sizes);
    if (args.cols % block != 0)
        return fp4_fail(error, FP4_INVALID, "K is %" PRId64 ", but must be a multiple of %d",
                        args.cols, block);
    fp4_sizes scale_sizes =
        args.scale_layout ? with_shuffled((fp4_sizes){0}, layout, args.rows, args.cols / block)
                          : fp4_sizes_with_last(x.sizes, args.cols / block);
    FP4_TRY(fp4_view_make_dense(call, &x, VALUE_ALIGNMENT, error));
    FP4_TRY(fp4_view_new_result(call, fp4_sizes_with_last(x.sizes, args.cols / 2), fp4_torch.e2m1x2,
                                &data, error));
    FP4_TRY(fp4_view_new_result(call, scale_sizes, scale_dtype(format), &scales, error));
    FP4_TRY(place_tensor_scale(call, TENSOR_SCALE, &args, error));
    args.values = x.data;
    args.data = data.data;
    args.scales = scales.data;
    return args.rows ? fp4_device_quantize(call->device, &args, error) : FP4_OK;
}

FP4_TORCH_OPERATOR(quantize, "Tss?",
                   "(Tensor x, str recipe='mx-even', str layout='plain', "
                   "Tensor? tensor_scale=None) -> (Tensor, Tensor, Tensor)");

/* The first result is empty for NVFP4, whose codes the kernels read plain. */
static fp4_status convert_weights(fp4_call *call, fp4_error *error) {
    enum { DATA, SCALES };
    fp4_view data, scales, shuffled_data, shuffled_scales;
    FP4_TRY(fp4_view_argument(call, DATA, "data", fp4_torch.e2m1x2, &data, error));
    int rank = data.sizes.rank;
    if (rank != 2 && rank != 3)
        return fp4_view_refuse(&data, "[N, K/2] or [L, N, K/2]", error);
    fp4_weights_shape shape = {FP4_MXFP4, data.sizes.of[rank - 2], 2 * data.sizes.of[rank - 1],
                               rank == 3 ? data.sizes.of[0] : 1};
    FP4_TRY(fp4_view_argument(call, SCALES, "scales", FP4_ANY_DTYPE, &scales, error));
    if (16 * fp4_sizes_last(&scales.sizes) == shape.k)
        shape.format = FP4_NVFP4;
    int64_t data_bytes = 0, scale_bytes = 0, cols = shape.k / fp4_block_size(shape.format);
    FP4_TRY(fp4_weights_bytes(shape, &data_bytes, &scale_bytes, error));
    fp4_sizes wanted = fp4_sizes_with_last(data.sizes, cols);
    FP4_TRY(fp4_view_expect(&scales, &wanted, error));
    FP4_TRY(fp4_view_argument(call, SCALES, "scales", scale_dtype(shape.format), &scales, error));

    if (data_bytes)
        FP4_TRY(fp4_view_make_dense(call, &data, 1, error));
    FP4_TRY(fp4_view_make_dense(call, &scales, 1, error));
    fp4_sizes sizes = with_shuffled((fp4_sizes){rank - 2, {shape.batches}},
                                    data_bytes ? FP4_AITER_SCALES : FP4_BLOCKED, shape.n, cols);
    FP4_TRY(fp4_view_new_result(call, data_bytes ? data.sizes : (fp4_sizes){.rank = 1}, data.dtype,
                                &shuffled_data, error));
    FP4_TRY(fp4_view_new_result(call, sizes, scales.dtype, &shuffled_scales, error));
    return fp4_weights_convert(call->device, shape, data.data, scales.data, shuffled_data.data,
                               shuffled_scales.data, call->stream, error);
}

FP4_TORCH_OPERATOR(convert_weights, "TT", "(Tensor data, Tensor scales) -> (Tensor, Tensor)");
