#include "experiments/tensors/safetensors.h"
#include "tests/files/support.h"

#define LAYERS SAMPLES "layers.safetensors"

TestSuite(safetensors, .init = shell_open, .fini = files_close, .disabled = NEEDS_JANSSON);

Test(safetensors, reads_the_four_conventions_by_layer_or_by_codes) {
    static const struct {
        const char *name, *convention;
        fp4_format format;
        fp4_tensor_scale scale;
    } cases[] = {
        {"modelopt", "ModelOpt", FP4_NVFP4, {FP4_MULTIPLIES, 0.25F}},
        {"modelopt.weight", "ModelOpt", FP4_NVFP4, {FP4_MULTIPLIES, 0.25F}},
        {"ct-nv", "compressed-tensors", FP4_NVFP4, {FP4_DIVIDES, 4}},
        {"ct-nv.weight_packed", "compressed-tensors", FP4_NVFP4, {FP4_DIVIDES, 4}},
        {"ct-mx.weight", "compressed-tensors", FP4_MXFP4, {0}},
        {"quark", "Quark", FP4_MXFP4, {0}},
        {"typed", "Quark", FP4_MXFP4, {0}},
        {"oss", "gpt-oss", FP4_MXFP4, {0}},
        {"oss.blocks[0]", "gpt-oss", FP4_MXFP4, {0}},
        {"experts_blocks", "gpt-oss", FP4_MXFP4, {0}},
    };
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        fp4_tensor tensor = load_tensor(expand(LAYERS ":%s", cases[i].name), NULL);
        expect_sample_codes(&tensor, cases[i].format);
        cr_expect_str_eq(tensor.convention, cases[i].convention);
        cr_expect_eq(tensor.matrix.tensor_scale.scaling, cases[i].scale.scaling);
        cr_expect_eq(tensor.matrix.tensor_scale.value, cases[i].scale.value);
    }
    fp4_tensor floats = load_tensor(LAYERS ":float.weight", NULL);
    expect_sample_floats(&floats);
}

Test(safetensors, an_fp8_layer_is_not_fp4) {
    REFUSES("fp8.weight: its type is F8_E4M3", "dequantize " LAYERS ":fp8.weight -o @x.npy");
    EXPECT_TEXT(SUCCEEDS("inspect " LAYERS), "19 tensors, 7 with FP4 codes");
}

Test(safetensors, an_index_picks_one_expert) {
    fp4_tensor all = load_tensor(LAYERS ":experts", NULL);
    fp4_tensor last = load_tensor(LAYERS ":experts[2]", NULL);
    cr_assert(last.matrix.rows == 1 && last.stored.rank == 2);
    cr_expect_arr_eq(last.matrix.data, all.matrix.data + 64, 32);
    cr_expect_eq(last.matrix.scales[0], 124);
    REFUSES("no such index", "dequantize " LAYERS ":experts[3] -o @x.npy");
    REFUSES("not a stack", "dequantize " LAYERS ":quark[0] -o @x.npy");
    REFUSES("experts[0]'", "gemm --a " LAYERS ":quark --b " LAYERS ":experts -o @c.npy");
}

Test(safetensors, a_layer_spans_shards_and_needs_no_others) {
    static const char *const paths[] = {SAMPLES, SAMPLES "model.safetensors.index.json",
                                        SAMPLES "model-00001-of-00004.safetensors"};
    for (int i = 0; i < FP4_COUNT(paths); i++) {
        fp4_tensor tensor = load_tensor(expand("%s:modelopt.weight", paths[i]), NULL);
        expect_sample_codes(&tensor, FP4_NVFP4);
        cr_expect_eq(tensor.matrix.tensor_scale.value, 0.25F);
    }
    REFUSES("00004-of-00004.safetensors: cannot read", "inspect " SAMPLES ":absent");
}

Test(safetensors, a_lone_shard_does_not_drop_a_tensor_scale) {
    write_safetensors_header(
        "@m-00001-of-00002.safetensors",
        "{\"w.weight\":{\"dtype\":\"U8\",\"shape\":[1,8],\"data_offsets\":[0,8]},"
        "\"w.weight_scale\":{\"dtype\":\"F8_E4M3\",\"shape\":[1,1],\"data_offsets\":[8,9]}}",
        9);
    REFUSES("weight_scale_2 is in another shard",
            "dequantize @m-00001-of-00002.safetensors:w -o @x");
}

Test(safetensors, an_index_must_name_files_beside_it_that_hold_its_tensors) {
    write_safetensors_header("@s", "{}", 0);
    shell_write("i.json", "{\"weight_map\": {\"w\": \"sub/s\"}}");
    REFUSES("not a plain file name", "inspect @i.json");
    shell_write("i.json", "{\"weight_map\": {\"w\": \"s\"}}");
    REFUSES("which lacks it", "inspect @i.json");
    shell_write("i.json", "{\"architectures\": []}");
    REFUSES("no weight_map", "inspect @i.json");
}

Test(safetensors, says_what_is_wrong_with_a_header) {
    static const char *const cases[][4] = {
        /* the second tensor's name, shape and offsets; the words */
        {"b", "4", "2,6", "overlaps"},       {"b", "3", "5,8", "hole"},
        {"b", "3", "4,7", "1 bytes follow"}, {"b", "5", "4,9", "truncated"},
        {"b", "5", "4,8", "does not take"},  {"b", "-4,-1", "4,8", "negative"},
        {"b", "4.0", "4,8", "integers"},     {"b", "4", "8,4", "data_offsets"},
        {"a", "4", "4,8", "duplicate"},      {"b", "4611686018427387905,4", "4,8", "2^48"},
    };
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        write_safetensors_header(
            "@x",
            expand("{\"a\":{\"dtype\":\"U8\",\"shape\":[4],\"data_offsets\":[0,4]},"
                   "\"%s\":{\"dtype\":\"U8\",\"shape\":[%s],\"data_offsets\":[%s]}}",
                   cases[i][0], cases[i][1], cases[i][2]),
            8);
        REFUSES(cases[i][3], "inspect @x");
    }
    write_bytes("@x", "\0\0\0\0\1\0\0\0{}", 10);
    REFUSES("the limit is 100000000", "inspect @x");
}

Test(safetensors, refuses_a_file_cut_anywhere) {
    fp4_mapping whole = file_bytes(LAYERS);
    for (int64_t size = 0; size < whole.size; size += size < 16 ? 1 : 13) {
        fp4_mapping cut = {memcpy(scratch_memory(size), whole.bytes, (size_t)size), size};
        fp4_catalog catalog;
        FP4_REQUIRE(fp4_safetensors_parse(&files_pool, cut, &catalog, NULL) == FP4_INVALID, "%d",
                    (int)size);
    }
}

Test(safetensors, every_kind_of_recipe_survives_a_round_trip_in_one_name) {
    static const char *const recipes[] = {"nv-vllm", "nv-modelopt", "mx-even", "nv-torchao"};
    for (int i = 0; i < FP4_COUNT(recipes); i++) {
        SUCCEEDS("quantize " GOLDEN "gauss-f32/input.npy --recipe %s -o @q.safetensors:w",
                 recipes[i]);
        SUCCEEDS("compare " GOLDEN "gauss-f32/%s @q.safetensors:w", recipes[i]);
        SUCCEEDS("compare " GOLDEN "gauss-f32/%s @q.safetensors", recipes[i]);
    }
}

Test(safetensors, writing_keeps_the_other_tensors_and_the_metadata) {
    fp4_mapping layers = file_bytes(LAYERS);
    write_bytes("@m.safetensors", layers.bytes, layers.size);
    SUCCEEDS("quantize @m.safetensors:float --recipe mx-even -o @m.safetensors:new");
    SUCCEEDS("dequantize @m.safetensors:new --out-type bf16 -o @m.safetensors:a:b[0]");
    SUCCEEDS("compare @m.safetensors:new @m.safetensors:a:b[0]");
    SUCCEEDS("compare " LAYERS ":modelopt @m.safetensors:modelopt");
    fp4_catalog catalog;
    FP4_REQUIRE_OK(fp4_catalog_read(&files_pool, expand("@m.safetensors"), NULL, &catalog, &error));
    cr_expect_eq(catalog.count, 19 + 3);
    cr_expect_str_eq(catalog.metadata, "{\"format\":\"pt\"}");
}

Test(safetensors, a_damaged_file_is_not_overwritten) {
    shell_write("m.safetensors", "half a download");
    REFUSES("m.safetensors", "dequantize " LAYERS ":quark -o @m.safetensors:w");
    cr_expect_str_eq(shell_read("m.safetensors"), "half a download");
}

Test(safetensors, inspect_says_why_a_layer_cannot_be_loaded_and_prints_no_control_codes) {
    write_safetensors_header(
        "@x",
        "{\"\\u001b.weight\":{\"dtype\":\"U8\",\"shape\":[1,8],\"data_offsets\":[0,8]},"
        "\"\\u001b.weight_scale\":{\"dtype\":\"F8_E8M0\",\"shape\":[1,2],\"data_offsets\":[8,10]}}",
        10);
    const char *listing = SUCCEEDS("inspect @x");
    EXPECT_TEXT(listing, "do not make an mxfp4 tensor");
    EXPECT_LACKS(listing, "\x1b");
}

Test(no_jansson, says_what_the_build_lacks, .init = shell_open, .fini = files_close,
     .disabled = !NEEDS_JANSSON) {
    REFUSES("lacks jansson", "inspect " LAYERS);
    REFUSES("lacks jansson", "dequantize " SAMPLES "unpacked -o @x.safetensors");
}
