/* The inputs also hold, as operand A, what mx-even makes of `a_bf16`. No kernel is given that. */
#include <stdlib.h>

#include "experiments/harness/submission/contest.h"
#include "experiments/problems/parts/files.h"
#include "experiments/problems/parts/signatures.h"
#include "support/sizes.h"

static fp4_status allocate_codes_of_a(fp4_inputs *inputs, fp4_error *error) {
    fp4_shape shape = inputs->instance.task.shape;
    fp4_operand *a = &inputs->host.args.a;
    a->data = fp4_pool_alloc(&inputs->memory, shape.m, shape.k / 2, error);
    a->scales = fp4_pool_alloc(&inputs->memory, shape.m, shape.k / 32, error);
    return a->data && a->scales ? FP4_OK : FP4_NO_MEMORY;
}

static fp4_status generate(fp4_inputs *inputs, fp4_data kind, fp4_draw draw, fp4_error *error) {
    static const fp4_distribution kinds[FP4_DATA_COUNT][2] = {
        [FP4_DATA_CONTEST] = {FP4_NORMAL_VALUES, FP4_NORMAL_VALUES},
        [FP4_DATA_OUTLIERS] = {FP4_LAYER_ACTIVATIONS, FP4_LAYER_WEIGHTS},
        [FP4_DATA_WIDE] = {{.floats = fp4_draw_wide_floats}, {.codes = fp4_draw_wide}},
        [FP4_DATA_SPECIAL] = {{.floats = fp4_draw_special_floats},
                              {.codes = fp4_draw_special_weights}},
        [FP4_DATA_NARROW] = {FP4_NORMAL_VALUES, FP4_NORMAL_VALUES}};
    float unused[FP4_OPERAND_COUNT];
    FP4_TRY(allocate_codes_of_a(inputs, error));
    return fp4_product_draw(inputs, kinds[kind], draw, unused, error);
}

static fp4_status load(fp4_own_data *own, const fp4_own_files *files, fp4_error *error) {
    FP4_TRY(fp4_product_files_load(own, files, error));
    const fp4_product *product = &((const fp4_loaded_product *)own->operands)->product;
    int is_a = own->has_a && product->a.tensor_scale.scaling != FP4_UNSCALED;
    if (is_a || product->b[0].tensor_scale.scaling != FP4_UNSCALED)
        return fp4_fail(error, FP4_INVALID, "%s: MXFP4 kernels take no tensor scale",
                        files->product.operands[is_a ? FP4_OPERAND_A : FP4_OPERAND_B].name);
    return FP4_OK;
}

/* An A that comes in MXFP4 is dequantized, and keeps its values when the kernel quantizes it. */
static fp4_status fill(fp4_inputs *inputs, const fp4_own_data *own, fp4_draw draw,
                       fp4_error *error) {
    fp4_tensor_scale unused;
    FP4_TRY(allocate_codes_of_a(inputs, error));
    FP4_TRY(fp4_product_files_fill(inputs, own, draw, &unused, error));
    if (!own->has_a)
        return FP4_OK;
    const fp4_floats *floats = &((const fp4_loaded_product *)own->operands)->floats[FP4_OPERAND_A];
    fp4_drawn_operand a = fp4_inputs_operand(inputs, FP4_OPERAND_A);
    fp4_matrix codes = fp4_inputs_product(inputs, 0).a;
    if (floats->values)
        fp4_copy_activations(a.values, floats, draw);
    else
        FP4_TRY(fp4_dequantize(&codes, FP4_BF16, a.values, 0, error));
    return fp4_quantize_operand(&a, a.values, error);
}

static int64_t bf16_weight_bytes(const fp4_task *task) {
    return 2 * task->shape.n * task->shape.k;
}

/* `host` has room for B in bf16, then for its codes and scales. */
static fp4_status expand_through(uint8_t *host, fp4_device *device, fp4_shape shape,
                                 const fp4_args *args, fp4_error *error) {
    int64_t elements = shape.n * shape.k;
    uint8_t *data = host + 2 * elements, *scales = data + elements / 2;
    FP4_TRY(device->runtime->download(device, data, args->b->data, elements / 2, error));
    FP4_TRY(device->runtime->download(device, scales, args->b->scales, elements / 32, error));
    fp4_matrix b = {FP4_MXFP4, shape.n, shape.k, data, scales, {FP4_UNSCALED, 0}};
    FP4_TRY(fp4_dequantize(&b, FP4_BF16, host, 0, error));
    return device->runtime->upload(device, args->prepared, host, 2 * elements, error);
}

/* The tuple has B in bf16 too. B dequantized serves, since quantizing it gives the same values. */
static fp4_status expand_weights(fp4_device *device, const fp4_task *task, const fp4_args *args,
                                 fp4_error *error) {
    fp4_shape shape = task->shape;
    uint8_t *host = malloc((size_t)(3 * shape.n * shape.k));
    if (!host)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory on the host");
    fp4_status status = expand_through(host, device, shape, args, error);
    free(host);
    return status;
}

static fp4_tuple tuple(const fp4_task *task, const fp4_args *args) {
    fp4_shape shape = task->shape;
    const fp4_operand *b = args->b;
    return (fp4_tuple){
        5,
        {fp4_tuple_matrix(args->a_bf16, "bfloat16", 2, shape.m, shape.k),
         fp4_tuple_matrix(args->prepared, "bfloat16", 2, shape.n, shape.k),
         fp4_tuple_matrix(b->data, FP4_TORCH_CODES, 1, shape.n, shape.k / 2),
         fp4_tuple_matrix(b->shuffled_data, FP4_TORCH_CODES, 1, shape.n, shape.k / 2),
         fp4_tuple_matrix(b->shuffled_scales, "float8_e8m0fnu", 1,
                          256 * fp4_divide_up(shape.n, 256), 8 * fp4_divide_up(shape.k, 256))},
        fp4_tuple_matrix(args->c, "bfloat16", 2, shape.m, shape.n)};
}

static const fp4_contest contest = {"amd-mxfp4-mm", tuple, .prepared_bytes = bf16_weight_bytes,
                                    .prepare = expand_weights};

const fp4_testbench fp4_mxfp4_mm_testbench = {
    .problem = FP4_MXFP4_MM,
    .generate = generate,
    .judge = &fp4_product_judge,
    .signature = &fp4_product_signature,
    .load = load,
    .fill = fill,
    .contest = &contest,
};
