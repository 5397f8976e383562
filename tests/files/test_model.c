/* Quantizing and comparing whole checkpoints. python/tests/test_checkpoint.py loads the results. */
#include <math.h>

#include "experiments/tensors/names.h"
#include "tests/files/support.h"

#define MATRIX(layer, rows, cols)                                                                  \
    { layer ".weight", "BF16", {rows, cols}, NULL }
#define FIRST                                                                                      \
    MATRIX("model.embed_tokens", 40, 64), MATRIX("model.layers.0.attn.q_proj", 32, 64),            \
        {"model.norm.weight", "BF16", {63}, NULL}, {                                               \
        "a_flag", "U8", {1}, NULL                                                                  \
    }
#define SECOND                                                                                     \
    MATRIX("model.layers.0.attn.k_proj", 16, 64), MATRIX("model.layers.0.attn.o_proj", 64, 32),    \
        MATRIX("model.layers.0.mlp.gate", 4, 64), MATRIX("model.layers.0.mlp.odd", 4, 24)

static void write_model(void) {
    shell_open();
    cr_assert_eq(
        shell_run("mkdir m && echo words > m/tokenizer.json && echo old > m/pytorch_model.bin")
            .status,
        0);
    shell_write("m/config.json", "\xEF\xBB\xBF{\"vocab_size\": 40, \"model_type\": \"toy\"}\r\n");
    WRITE_PARTS("@m/model.safetensors", NULL, FIRST, SECOND);
}

static void shard_model(void) {
    cr_assert_eq(shell_run("cp -r m s && rm s/model.safetensors").status, 0);
    const stored_part shards[2][5] = {{FIRST}, {SECOND}};
    const char *map = "";
    for (int i = 0; i < 2; i++) {
        write_parts(expand("@s/%d.safetensors", i), NULL, shards[i]);
        for (const stored_part *part = shards[i]; part->name; part++)
            map = expand("%s,\"%s\":\"%d.safetensors\"", map, part->name, i);
    }
    shell_write("s/model.safetensors.index.json", expand("{\"weight_map\":{%s}}", map + 1));
}

TestSuite(whole_model, .init = write_model, .fini = files_close, .disabled = NEEDS_JANSSON);

Test(whole_model, quantizes_the_linear_layers_and_keeps_the_rest) {
    const char *said = SUCCEEDS("quantize @m --recipe mx-even -o @q");
    EXPECT_TEXT(said, "3 layers in mxfp4 by mx-even");
    EXPECT_TEXT(said, "kept: routers (1, 512 bytes)");
    EXPECT_TEXT(said, "no multiple of the block (1, ");
    EXPECT_TEXT(said, "worst layers");
    cr_expect_str_eq(shell_run("ls -A q | xargs").out,
                     "config.json model.safetensors tokenizer.json\n");
    EXPECT_TEXT(shell_read("q/config.json"), "\"re:(.*\\\\.)?gate$\"");
    SUCCEEDS("quantize @m:model.layers.0.attn.k_proj --recipe mx-even -o @k");
    SUCCEEDS("compare @k @q:model.layers.0.attn.k_proj");
    EXPECT_TEXT(DIFFERS("compare @m @q"), "tensors: 5 equal, 3 different, 0 not compared");
    fp4_catalog catalog;
    FP4_REQUIRE_OK(fp4_catalog_read(&files_pool, expand("@q"), NULL, &catalog, &error));
    for (const fp4_entry *entry = catalog.entries; entry < catalog.entries + catalog.count; entry++)
        cr_expect_eq(entry->offset % (entry->bytes / fp4_array_count(&entry->array)), 0, "%s",
                     entry->name);
}

Test(whole_model, fused_layers_share_the_scale_of_their_rows_together_across_shards) {
    shard_model();
    EXPECT_TEXT(SUCCEEDS("quantize @s --recipe nv-vllm -o @q"), "in 2 shards");
    SUCCEEDS("quantize @m:model.layers.0.attn.{q,k}_proj --recipe nv-vllm -o @qk");
    SUCCEEDS("compare @qk @q:model.layers.0.attn.{q,k}_proj");
    SUCCEEDS("quantize @m --recipe nv-vllm -o @single");
    EXPECT_TEXT(SUCCEEDS("compare @single @q"), "8 equal");
}

Test(whole_model, a_scale_that_multiplies_is_stored_as_its_reciprocal) {
    SUCCEEDS("quantize @m --recipe nv-modelopt -o @q");
    SUCCEEDS("quantize @m:model.layers.0.attn.o_proj --recipe nv-modelopt -o @o");
    fp4_matrix own = load_tensor("@o", NULL).matrix;
    fp4_matrix stored = load_tensor("@q:model.layers.0.attn.o_proj", NULL).matrix;
    fp4_code_comparison codes = fp4_compare_codes(&own, &stored);
    cr_expect(!codes.codes && !codes.scales && stored.tensor_scale.scaling == FP4_DIVIDES);
    cr_expect_eq(stored.tensor_scale.value, 1 / own.tensor_scale.value);
}

Test(whole_model, patterns_choose_other_layers) {
    SUCCEEDS(
        "quantize @m --recipe mx-even --include lm_head --include gate --exclude attn.[qk]* -o @q");
    SUCCEEDS("quantize @m:model.embed_tokens --recipe mx-even -o @e");
    SUCCEEDS("compare @e @q:lm_head");
    EXPECT_TEXT(shell_read("q/config.json"), "\"tie_word_embeddings\": false");
    const char *said = DIFFERS("compare @m @q");
    EXPECT_TEXT(said, "6 equal, 2 different, 1 not compared");
    EXPECT_TEXT(said, "lm_head: only in ");
    REFUSES("'proj' matches no layer", "quantize @m --recipe mx-even --exclude proj -o @r");
    REFUSES("no layer left", "quantize @m --recipe mx-even --exclude * -o @r");
}

Test(whole_model, warns_of_what_transformers_gets_wrong) {
    WRITE_PARTS("@m/model.safetensors", NULL, FIRST, MATRIX("mlp.experts.0.w1", 4, 32));
    const char *said = SUCCEEDS("quantize @m --recipe nv-vllm --include embed_tokens -o @q");
    EXPECT_TEXT(said, "drops the tensor scales of experts");
    EXPECT_TEXT(said, "cannot load a quantized embedding");
    said = SUCCEEDS("quantize @m --recipe nv-torchao -o @r");
    EXPECT_LACKS(said, "warning");
    said = SUCCEEDS("quantize @m --recipe mx-even --exclude w1 -o @s");
    EXPECT_TEXT(said, "does not read experts that are kept");
}

Test(whole_model, stacks_of_experts_are_quantized_as_their_matrices_are) {
    static float gate_up[2][2][32][64], down[2][64][32];
    for (int i = 0; i < 2 * 2 * 32 * 64; i++)
        gate_up[i >> 12][i >> 11 & 1][i >> 6 & 31][i & 63] =
            down[i >> 11 & 1][i >> 5 & 63][i & 31] = sinf((float)i) * (float)(1 + (i >> 11));
    cr_assert_eq(shell_run("cp -r m stacked").status, 0);
    WRITE_PARTS("@stacked/model.safetensors", NULL, FIRST,
                {"mlp.experts.gate_up_proj", "F32", {2, 64, 64}, gate_up},
                {"mlp.experts.down_proj", "F32", {2, 64, 32}, down});
    WRITE_PARTS("@m/model.safetensors", NULL, FIRST,
                {"mlp.experts.0.gate_proj.weight", "F32", {32, 64}, gate_up[0][0]},
                {"mlp.experts.0.up_proj.weight", "F32", {32, 64}, gate_up[0][1]},
                {"mlp.experts.0.down_proj.weight", "F32", {64, 32}, down[0]},
                {"mlp.experts.1.gate_proj.weight", "F32", {32, 64}, gate_up[1][0]},
                {"mlp.experts.1.up_proj.weight", "F32", {32, 64}, gate_up[1][1]},
                {"mlp.experts.1.down_proj.weight", "F32", {64, 32}, down[1]});
    EXPECT_TEXT(SUCCEEDS("quantize @stacked --recipe nv-vllm -o @kept"), "kept: stacks of experts");
    shell_write("stacked/config.json", "{\"vocab_size\": 40, \"model_type\": \"qwen3_5_moe\"}");
    SUCCEEDS("quantize @stacked --recipe nv-vllm -o @split");
    SUCCEEDS("quantize @m --recipe nv-vllm -o @q");
    EXPECT_TEXT(SUCCEEDS("compare @q @split"), "10 equal");
    EXPECT_TEXT(DIFFERS("compare @stacked @split"), "3 equal, 7 different, 0 not compared");
}

Test(whole_model, a_run_that_fails_leaves_nothing) {
    REFUSES("a folder of its own", "quantize @m --recipe mx-even -o @m:lm_head");
    REFUSES("not empty", "quantize @m --recipe mx-even -o @m/");
    shell_expect_refusal("ulimit -f 4; fp4lab quantize m --recipe mx-even -o q", "File too large");
    cr_expect_not(fp4_is_directory(shell_path("q")));
    WRITE_PARTS("@m/model.safetensors", NULL, FIRST,
                {"z.weight", "F32", {1, 16}, (float[16]){NAN}});
    REFUSES("z.weight: nv-vllm has no tensor scale", "quantize @m --recipe nv-vllm -o @q");
    shell_write("m/config.json", "{\"quantization_config\": {}}");
    REFUSES("already quantized", "quantize @m --recipe mx-even -o @q");
    shell_write("m/config.json", "{\"model_type\": \"gpt2\"}");
    REFUSES("Conv1D", "quantize @m --recipe mx-even -o @q");
    REFUSES("a folder with a config.json", "quantize @m/model.safetensors --recipe mx-even -o @q");
}

Test(whole_model, inspect_groups_the_tensors_of_a_large_checkpoint) {
    const char *header = "";
    for (int i = 0; i < 101; i++)
        header = fp4_pool_format(
            &files_pool, NULL,
            "%s,\"layers.%d.w2\":{\"dtype\":\"F16\",\"shape\":[1],\"data_offsets\":[%d,%d]}",
            header, i, 2 * i, 2 * i + 2);
    write_safetensors_header("@x", fp4_pool_format(&files_pool, NULL, "{%s}", header + 1), 202);
    cr_expect_str_eq(SUCCEEDS("inspect @x"), "layers.*.w2 (101)  F16  [1]\n101 tensors, 0 with FP4 "
                                             "codes\n202 bytes; --all lists every tensor\n");
    EXPECT_TEXT(SUCCEEDS("inspect @x --all"), "layers.57.w2");
}
