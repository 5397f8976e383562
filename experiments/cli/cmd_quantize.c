#include <inttypes.h>
#include <string.h>

#include "experiments/checkpoint/convert.h"
#include "experiments/checkpoint/difference.h"
#include "experiments/cli/file_command.h"
#include "experiments/cli/losses.h"
#include "experiments/tensors/save.h"
#include "experiments/tensors/source.h"

static void print_kept(const fp4_model_plan *plan) {
    int64_t counts[FP4_FATE_COUNT] = {0}, bytes[FP4_FATE_COUNT] = {0};
    for (const fp4_planned *tensor = plan->tensors; tensor < plan->tensors + plan->count;
         tensor++) {
        counts[tensor->fate]++;
        bytes[tensor->fate] += tensor->entry.bytes;
    }
    for (fp4_fate fate = FP4_QUANTIZED + 1; fate < FP4_FATE_COUNT; fate++)
        if (counts[fate])
            printf("kept: %s (%" PRId64 ", %s)\n", fp4_fate_name(fate), counts[fate],
                   fp4_size_text(bytes[fate]).text);
}

/* The checkpoint is valid, but the commonest loader gets these wrong. */
static void print_loader_limits(const fp4_model_plan *plan, fp4_recipe recipe) {
    int has_experts = 0, keeps_experts = 0, has_embeddings = 0;
    for (const fp4_planned *tensor = plan->tensors; tensor < plan->tensors + plan->count;
         tensor++) {
        int is_quantized = tensor->fate == FP4_QUANTIZED;
        int is_expert = tensor->layer && strstr(tensor->layer, ".experts.");
        has_experts |= is_expert && is_quantized;
        keeps_experts |= is_expert && !is_quantized;
        has_embeddings |= is_quantized && tensor->usual == FP4_KEPT_EMBEDDING;
    }
    if (has_experts && fp4_recipe_scaling(recipe) != FP4_UNSCALED)
        printf("warning: transformers 5.17 drops the tensor scales of experts; for it, use "
               "nv-torchao or an mx recipe\n");
    if (keeps_experts)
        printf("warning: transformers 5.17 does not read experts that are kept, and gives them "
               "random weights\n");
    if (has_embeddings)
        printf("warning: transformers 5.17 cannot load a quantized embedding\n");
}

static fp4_status quantize_model(fp4_file_call *call, fp4_error *error) {
    fp4_progress progress = fp4_progress_start(stderr, "tensors");
    fp4_conversion request = {call->operands[0],    call->given[FP4_OPT_OUTPUT],
                              call->product.recipe, &call->include,
                              &call->exclude,       &progress};
    if (call->single.calibrated)
        return fp4_fail(error, FP4_INVALID, "--tensor-scale is for one tensor, not a whole model");
    int is_inside = strchr(request.to, ':') && fp4_names_checkpoint(&call->pool, request.to);
    if (is_inside || fp4_ends_with(request.to, ".safetensors") ||
        strstr(request.to, ".safetensors:"))
        return fp4_fail(error, FP4_INVALID, "%s: a whole model is written to a folder of its own",
                        request.to);
    fp4_converted made;
    fp4_status status = fp4_model_quantize(&call->pool, &request, &made, error);
    fp4_progress_clear(&progress);
    FP4_TRY(status);
    fp4_print_name(request.to, 0);
    printf(": %" PRId64 " layers in %s by %s; %s from %s", made.losses.count,
           fp4_format_name(made.plan.scheme.format), fp4_recipe_name(request.recipe),
           fp4_size_text(made.bytes_after).text, fp4_size_text(made.bytes_before).text);
    if (made.shards > 1)
        printf(", in %" PRId64 " shards", made.shards);
    printf("\n");
    print_kept(&made.plan);
    print_loader_limits(&made.plan, request.recipe);
    fp4_print_losses(&made.losses, call->given[FP4_OPT_ALL] ? INT64_MAX : FP4_WORST_KEPT);
    return FP4_OK;
}

static fp4_status quantize_tensor(fp4_file_call *call, fp4_error *error) {
    const char *output = call->given[FP4_OPT_OUTPUT];
    const float *calibrated = call->single.calibrated ? &call->single.tensor_scale : NULL;
    fp4_tensor tensor;
    fp4_loss loss;
    FP4_TRY(fp4_tensor_load(&call->pool, call->operands[0], NULL, &tensor, error));
    FP4_TRY(fp4_tensor_quantize(&call->pool, &tensor, call->product.recipe, calibrated, 0, error));
    FP4_TRY(fp4_save_quantized(&call->outputs, output, &tensor.matrix, error));
    FP4_TRY(fp4_tensor_loss(&tensor, 0, &loss, error));
    FP4_TRY(fp4_outputs_finish(&call->outputs, FP4_OK, error));
    fp4_print_name(output, 0);
    printf(": %s [%" PRId64 ", %" PRId64 "] from %s by %s", fp4_format_name(tensor.matrix.format),
           tensor.matrix.rows, tensor.matrix.cols, fp4_dtype_name(tensor.floats.type),
           fp4_recipe_name(call->product.recipe));
    fp4_print_tensor_scale(tensor.matrix.tensor_scale);
    printf("\n");
    fp4_print_loss(&loss);
    return FP4_OK;
}

static fp4_status quantize(fp4_file_call *call, fp4_error *error) {
    const char *name = call->operands[0];
    if (fp4_is_model_folder(&call->pool, name))
        return quantize_model(call, error);
    if (call->include.count || call->exclude.count || fp4_holds_several(name))
        return fp4_fail(error, FP4_INVALID,
                        "%s: a whole model is a folder with a " FP4_CONFIG_FILE
                        "; name one tensor as FILE:NAME ('fp4lab inspect' lists them)",
                        name);
    return quantize_tensor(call, error);
}

static int run(int argc, char **argv, fp4_error *error) {
    static const fp4_file_command command = {.allowed = FP4_OPT(TENSOR_SCALE) | FP4_OPT(INCLUDE) |
                                                        FP4_OPT(EXCLUDE) | FP4_OPT(ALL),
                                             .required = FP4_OPT(RECIPE) | FP4_OPT(OUTPUT),
                                             .operand_count = 1,
                                             .operand_names = "a tensor X or a model's FOLDER",
                                             .body = quantize};
    return fp4_file_command_run(&command, argc, argv, error);
}

/* clang-format off */
static const char help[] =
    "usage: fp4lab quantize X --recipe NAME [--tensor-scale V] -o Q\n"
    "       fp4lab quantize FOLDER --recipe NAME [--include P] [--exclude P] [--all] -o FOLDER\n\n"
    FP4_HELP_NAMES
    "Leading dimensions become rows. Q may be FILE.safetensors:NAME, whose other tensors stay.\n"
    "A FOLDER with a config.json is a whole model, which is written for compressed-tensors.\n"
    "\n"
    "  --recipe NAME      mx-even, mx-floor, mx-rceil, mx-ceil, mx-aiter, mx-openai, mx-ggml,\n"
    "                     nv-torchao, nv-torchao-global, nv-torchao-global-cuda, nv-modelopt,\n"
    "                     nv-vllm or nv-llmcompressor\n"
    "  --tensor-scale V   a calibrated scale for a two-level recipe, in that recipe's direction:\n"
    "                     those of the last two divide, and the others multiply\n"
    "  --include P        also quantize the embeddings, routers or output layers whose names end\n"
    "                     in the shell pattern P, such as lm_head; it may be repeated\n"
    "  --exclude P        keep such layers as they are, such as 'layers.0.*'\n"
    "  --all              list every layer's error, not only the worst\n\n"
    "example: fp4lab quantize model.safetensors:lm_head.weight --recipe nv-modelopt -o head\n";
/* clang-format on */

const fp4_command fp4_cmd_quantize = {
    "quantize", "quantize a tensor or a whole model by a named recipe", help, run};
