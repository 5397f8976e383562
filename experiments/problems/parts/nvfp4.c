#include "experiments/problems/parts/nvfp4.h"

#include "support/sizes.h"

/* The power of two that brings the root mean square of wide sums nearest to 2. */
static float wide_factor(int64_t k) {
    double codes = 0, scales = 0; /* mean squares */
    for (uint8_t code = 0; code < 8; code++)
        codes += fp4_e2m1_value(code) * fp4_e2m1_value(code) / 8.0;
    for (uint8_t byte = 1; byte <= 126; byte++)
        scales += fp4_e4m3_value(byte) * fp4_e4m3_value(byte) / 126.0;
    float factor = 1;
    while ((double)k * (codes * scales * factor) * (codes * scales * factor) > 8)
        factor /= 2;
    return factor;
}

/* The two factors always differ, so that a kernel cannot swap them unseen. */
static void set_factors(fp4_inputs *inputs, fp4_data kind, const float *tensor_scales) {
    float *factors = (float *)inputs->host.args.factors;
    for (int i = 0; i < fp4_inputs_operand_count(inputs) - 1; i++) {
        factors[i] = tensor_scales[FP4_OPERAND_A] * tensor_scales[FP4_OPERAND_B + i];
        if (kind == FP4_DATA_WIDE)
            factors[i] = wide_factor(inputs->instance.task.shape.k) / (float)(1 + i);
        if (kind == FP4_DATA_SPECIAL)
            factors[i] = i ? 1.25F : 0.75F;
    }
}

fp4_status fp4_nvfp4_generate(fp4_inputs *inputs, fp4_data kind, fp4_row_drawer contest,
                              fp4_draw draw, fp4_error *error) {
    const fp4_distribution kinds[FP4_DATA_COUNT][2] = {
        [FP4_DATA_CONTEST] = {{.codes = contest}, {.codes = contest}},
        [FP4_DATA_OUTLIERS] = {FP4_LAYER_ACTIVATIONS, FP4_LAYER_WEIGHTS},
        [FP4_DATA_WIDE] = {{.codes = fp4_draw_wide}, {.codes = fp4_draw_wide}},
        [FP4_DATA_SPECIAL] = {{.codes = fp4_draw_special}, {.codes = fp4_draw_special_weights}},
        [FP4_DATA_NARROW] = {{.codes = fp4_draw_narrow}, {.codes = fp4_draw_narrow}}};
    float tensor_scales[FP4_OPERAND_COUNT] = {1, 1, 1};
    FP4_TRY(fp4_product_draw(inputs, kinds[kind], draw, tensor_scales, error));
    if (FP4_NVFP4_DATA_WITH_FACTORS >> kind & 1)
        set_factors(inputs, kind, tensor_scales);
    else
        inputs->host.args.factors = NULL;
    return FP4_OK;
}

static double multiplier(fp4_tensor_scale scale) {
    if (scale.scaling == FP4_UNSCALED)
        return 1;
    return scale.scaling == FP4_MULTIPLIES ? scale.value : 1.0 / scale.value;
}

fp4_status fp4_nvfp4_fill(fp4_inputs *inputs, const fp4_own_data *own, fp4_draw draw,
                          fp4_error *error) {
    const fp4_matrix *b = ((const fp4_loaded_product *)own->operands)->product.b;
    float *factors = (float *)inputs->host.args.factors;
    fp4_tensor_scale a_scale;
    FP4_TRY(fp4_product_files_fill(inputs, own, draw, &a_scale, error));
    for (int i = 0; i < fp4_inputs_operand_count(inputs) - 1; i++)
        factors[i] = (float)(multiplier(a_scale) * multiplier(b[i].tensor_scale));
    return FP4_OK;
}

/* Each becomes its B's tensor scale. */
void fp4_nvfp4_save_factors(const fp4_inputs *inputs, fp4_saved_case *saved) {
    const float *factors = inputs->host.args.factors;
    for (int i = 0; factors && i < fp4_inputs_operand_count(inputs) - 1; i++)
        fp4_saved_case_add(saved, i ? "b2.global" : "b.global",
                           (fp4_array){.element = FP4_ELEMENT_F32, .values = &factors[i]});
}

/* [rows, cols, L], with L the slowest in memory. */
static fp4_tuple_item stack(fp4_tuple_item one, int64_t batches) {
    one.rank = 3;
    one.sizes[2] = batches;
    one.strides[2] = one.sizes[0] * one.sizes[1];
    one.bytes *= batches;
    return one;
}

/* The gpumode-6d view of L `blocked` buffers. */
static fp4_tuple_item tiles(const void *start, int64_t rows, int64_t cols, int64_t batches) {
    int64_t down = fp4_divide_up(rows, 128), across = fp4_divide_up(cols, 4);
    return (fp4_tuple_item){start,
                            "float8_e4m3fn",
                            512 * down * across * batches,
                            6,
                            {32, 4, down, 4, across, batches},
                            {16, 4, 512 * across, 1, 512, 512 * down * across}};
}

/* Each operand's codes, then each one's plain scales, then each one's tiled scales, then C. */
fp4_tuple fp4_nvfp4_tuple(const fp4_task *task, const fp4_args *args) {
    fp4_shape shape = task->shape;
    int operands = 1 + fp4_problem_describe(task->problem)->products;
    fp4_tuple tuple = {
        .count = 3 * operands + 1,
        .output = stack(fp4_tuple_matrix(args->c, "float16", 2, shape.m, shape.n), shape.l)};
    for (int i = 0; i < operands; i++) {
        const fp4_operand *operand = i ? &args->b[i - 1] : &args->a;
        int64_t rows = i ? shape.n : shape.m;
        tuple.items[i] =
            stack(fp4_tuple_matrix(operand->data, FP4_TORCH_CODES, 1, rows, shape.k / 2), shape.l);
        tuple.items[operands + i] = stack(
            fp4_tuple_matrix(operand->scales, "float8_e4m3fn", 1, rows, shape.k / 16), shape.l);
        tuple.items[2 * operands + i] =
            tiles(operand->shuffled_scales, rows, shape.k / 16, shape.l);
    }
    tuple.items[tuple.count - 1] = tuple.output;
    return tuple;
}
