/* Each producer's layers give its values, and a layer that might be something else is refused. */
#include "experiments/tensors/measure.h"
#include "tests/files/support.h"

#define PRODUCED SAMPLES "producers/"
#define CODES(rows)                                                                                \
    { "l.weight", "U8", {rows, 32}, NULL }
#define SCALES(rows)                                                                               \
    { "l.weight_scale", "F8_E4M3", {rows, 4}, NULL }
#define GLOBAL                                                                                     \
    {                                                                                              \
        "l.weight_scale_2", "F32", {0}, (float[]) {                                                \
            0.25F                                                                                  \
        }                                                                                          \
    }
#define BY_HAND ":codes=l.weight,scales=l.weight_scale,global=l.weight_scale_2"
#define COMFY(layers) "\"_quantization_metadata\": \"{\\\"layers\\\": {" layers "}}\""
#define COMFY_LAYER(name, format) COMFY("\\\"" name "\\\": {\\\"format\\\": \\\"" format "\\\"}")
#define MODELOPT "\"quantization_config\": \"{\\\"quant_method\\\": \\\"modelopt\\\"}\""

TestSuite(conventions, .init = shell_open, .fini = files_close, .disabled = NEEDS_JANSSON);

Test(conventions, the_producers_files_give_their_values) {
    static const char *const cases[][3] = {
        {"comfyui", "l", "ComfyUI"},
        {"deepseek-v4", "layers.0.ffn.experts.0.w1.weight", "DeepSeek"},
        {"mlx-mxfp4", "l.weight", "MLX"},
        {"torchao-nvfp4-swizzled", "fc.weight", "torchao"}};
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        const char *stem = expand(PRODUCED "%s", cases[i][0]);
        fp4_tensor got = load_tensor(expand("%s.safetensors:%s", stem, cases[i][1]), NULL);
        fp4_tensor expected = load_tensor(expand("%s.expected.npy", stem), NULL);
        cr_expect_str_eq(got.convention, cases[i][2]);
        /* The producers round block scale times tensor scale first, which moves a last bit. */
        fp4_loss loss;
        FP4_REQUIRE_OK(fp4_tensors_loss(&expected, &got, 1, &loss, &error));
        cr_expect(got.matrix.format == FP4_MXFP4 ? !loss.changed
                                                 : fp4_loss_relative(&loss) < 0x1p-23,
                  "%s", stem);
        SUCCEEDS("compare %s.safetensors %s.safetensors:%s", stem, stem, cases[i][1]);
    }
}

Test(conventions, comfyuis_mark_may_be_in_the_header_and_leave_out_a_prefix) {
    WRITE_PARTS("@plain.safetensors", NULL, CODES(128), SCALES(128), GLOBAL);
    WRITE_PARTS("@c.safetensors", "{" COMFY_LAYER("l", "nvfp4") "}", CODES(128), SCALES(128),
                GLOBAL);
    DIFFERS("compare @plain.safetensors @c.safetensors");
    SUCCEEDS("compare @c.safetensors @plain.safetensors --layout high-first,blocked");
    SUCCEEDS("compare @plain.safetensors @c.safetensors --layout low-first,plain");
    WRITE_PARTS("@p.safetensors", "{" COMFY_LAYER("l", "nvfp4") "}",
                {"model.l.weight", "U8", {128, 32}, NULL},
                {"model.l.weight_scale", "U8", {128, 4}, NULL},
                {"model.l.weight_scale_2", "F32", {0}, NULL});
    EXPECT_TEXT(SUCCEEDS("inspect @p.safetensors"), "ComfyUI, high-first, blocked");
    REFUSES("would be misread",
            "quantize " SAMPLES "f16.npy --recipe nv-modelopt -o @c.safetensors:l");
    REFUSES("order of its nibbles", "inspect @c.safetensors" BY_HAND);
}

Test(conventions, a_replaced_layer_loses_its_mark) {
    fp4_mapping comfy = file_bytes(PRODUCED "comfyui.safetensors");
    write_bytes("@m.safetensors", comfy.bytes, comfy.size);
    SUCCEEDS("quantize " GOLDEN "gauss-f32/input.npy --recipe nv-modelopt -o @m.safetensors:l");
    SUCCEEDS("compare " GOLDEN "gauss-f32/nv-modelopt @m.safetensors");
}

Test(conventions, only_the_shapes_or_the_user_tell_whether_modelopt_swizzled) {
    WRITE_PARTS("@m.safetensors", "{" MODELOPT "}", CODES(16), SCALES(16), GLOBAL);
    cr_expect_eq(load_tensor("@m.safetensors", NULL).layouts, FP4_PLAIN_SCALES);
    WRITE_PARTS("@m.safetensors", "{" MODELOPT "}", CODES(16), SCALES(128), GLOBAL);
    cr_expect_eq(load_tensor("@m.safetensors", NULL).layouts, 1 << FP4_BLOCKED);
    WRITE_PARTS("@m.safetensors", "{" MODELOPT "}", CODES(128), SCALES(128), GLOBAL);
    REFUSES("whether its scales are swizzled", "dequantize @m.safetensors -o @x.npy");
    SUCCEEDS("dequantize @m.safetensors --layout blocked -o @x.npy");
}

Test(conventions, a_layer_that_might_be_something_else_is_refused) {
    const struct {
        const char *words, *metadata;
        stored_part parts[5];
    } cases[] = {
        {"weight_scale_2 is missing", NULL, {CODES(4), SCALES(4)}},
        {"weight_global_scale is missing",
         NULL,
         {{"l.weight_packed", "U8", {4, 32}, NULL}, SCALES(4)}},
        {"has a weight_global_scale",
         NULL,
         {CODES(4), SCALES(4), {"l.weight_global_scale", "F32", {1}, NULL}}},
        {"has a weight_zero_point",
         NULL,
         {CODES(4), SCALES(4), GLOBAL, {"l.weight_zero_point", "U8", {4, 4}, NULL}}},
        {"do not make an nvfp4", NULL, {CODES(4), {"l.weight_scale", "U8", {4, 2}, NULL}, GLOBAL}},
        {"do not make an mxfp4 or",
         NULL,
         {{"l.weight", "U32", {4, 16}, NULL}, {"l.scales", "U8", {4, 2}, NULL}}},
        {"marks it as 'int4'", "{" COMFY_LAYER("l", "int4") "}", {CODES(128), SCALES(128), GLOBAL}},
        {"does not give its format",
         "{" COMFY_LAYER("other", "nvfp4") "}",
         {CODES(128), SCALES(128), GLOBAL}},
        {"does not give its format",
         NULL,
         {CODES(128), SCALES(128), GLOBAL, {"l.comfy_quant", "U8", {3}, "{\"f"}}},
        {"order of its nibbles",
         "{" MODELOPT "," COMFY_LAYER("l", "nvfp4") "}",
         {CODES(128), SCALES(128), GLOBAL}},
        {"another type",
         "{\"l.weight\": \"{\\\"_type\\\": \\\"MXTensor\\\"}\"}",
         {{"l._weight_qdata", "U8", {4, 32}, NULL}, {"l._weight_scale", "F8_E8M0", {4, 2}, NULL}}},
        {"whether its scales are swizzled",
         NULL,
         {{"l._weight_qdata", "U8", {128, 32}, NULL},
          {"l._weight_scale", "F8_E4M3", {128, 4}, NULL}}},
    };
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        write_parts("@m.safetensors", cases[i].metadata, cases[i].parts);
        REFUSES(cases[i].words, "dequantize @m.safetensors:l -o @x.npy");
        EXPECT_TEXT(SUCCEEDS("inspect @m.safetensors"), "1 that cannot be read");
    }
}

Test(conventions, the_parts_can_be_named_by_hand) {
    WRITE_PARTS("@m.safetensors", NULL, CODES(4), SCALES(4), GLOBAL,
                {"four", "F32", {1}, (float[]){4}});
    SUCCEEDS("compare @m.safetensors:l @m.safetensors" BY_HAND);
    SUCCEEDS("compare @m.safetensors:l "
             "@m.safetensors:codes=l.weight,scales=l.weight_scale,divisor=four");
    DIFFERS("compare @m.safetensors:l @m.safetensors:codes=l.weight,scales=l.weight_scale");
    REFUSES("no tensor 's'", "inspect @m.safetensors:codes=l.weight,scales=s");
    REFUSES("each once", "inspect @m.safetensors:codes=l.weight,zero=s");
    REFUSES("are not FP4's", "inspect @m.safetensors:codes=four,scales=l.weight_scale");
    REFUSES("two orders", "inspect @m.safetensors:l --layout low-first,high-first");
}

Test(conventions, a_tensor_scale_in_the_next_shard_is_found_at_any_width_of_the_numbers) {
    WRITE_PARTS("@model-00007-of-000163.safetensors", NULL, CODES(4), SCALES(4));
    REFUSES("in another shard", "dequantize @model-00007-of-000163.safetensors:l -o @x.npy");
    WRITE_PARTS("@model-00008-of-000163.safetensors", NULL, GLOBAL);
    cr_expect_eq(
        load_tensor("@model-00007-of-000163.safetensors:l", NULL).matrix.tensor_scale.value, 0.25F);
}

#define EXPERT(number, name, rows, scale)                                                          \
    {"e." #number "." name ".weight", "U8", {rows, 32}, NULL},                                     \
        {"e." #number "." name ".weight_scale", "F8_E4M3", {rows, 4}, NULL},                       \
        {"e." #number "." name ".weight_scale_2", "F32", {0}, (float[]){scale}}, {                 \
        "e." #number "." name ".bias", "BF16", {rows}, NULL                                        \
    }

Test(conventions, experts_load_as_one_stack_with_their_own_tensor_scales) {
    WRITE_PARTS("@m.safetensors", NULL, EXPERT(0, "gate", 2, 1), EXPERT(0, "up", 4, 2),
                EXPERT(1, "gate", 2, 3), EXPERT(1, "up", 4, 4));
    fp4_tensor stack = load_tensor("@m.safetensors:e.*.{gate,up}", NULL);
    fp4_shape_text shape = fp4_array_shape_text(&stack.stored);
    cr_assert_str_eq(shape.text, "[2, 6, 64]");
    cr_assert_eq(stack.bands, 3);
    float all[2 * 6 * 64], last[4 * 64];
    cr_expect_arr_eq(stack.stack_scales, ((float[]){1, 2, 2, 3, 4, 4}), 6 * sizeof(float));
    fp4_tensor up = load_tensor("@m.safetensors:e.1.up", NULL);
    FP4_REQUIRE_OK(fp4_tensor_dequantize(&stack, 0, FP4_COUNT(all), FP4_F32, all, 1, &error));
    FP4_REQUIRE_OK(fp4_tensor_dequantize(&up, 0, FP4_COUNT(last), FP4_F32, last, 1, &error));
    cr_expect_arr_eq(all + 8 * 64, last, sizeof last);
    SUCCEEDS("compare @m.safetensors:e.*.{gate,up}[1] @m.safetensors:e.1.{gate,up}");
    EXPECT_TEXT(SUCCEEDS("inspect @m.safetensors:e.*.{gate,up}.bias"), "BF16  [2, 6]");
    REFUSES("different tensor scales",
            "gemm --a @m.safetensors:e.0.up --b @m.safetensors:e.0.{gate,up} -o @c.npy");
    REFUSES("differ in shape, type", "inspect @m.safetensors:e.0.{up,up.bias}");
    WRITE_PARTS("@m.safetensors", NULL, EXPERT(0, "up", 4, 1), EXPERT(2, "up", 4, 1));
    REFUSES("e.1.up: no such tensor", "inspect @m.safetensors:e.*.up");
}
