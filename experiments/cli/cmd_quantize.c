#include <inttypes.h>
#include <math.h>

#include "experiments/cli/file_command.h"
#include "experiments/files/measure.h"
#include "experiments/files/save.h"

static void print_loss(const fp4_loss *loss) {
    double relative = fp4_loss_relative(loss);
    if (loss->count > 0 && relative == 0)
        printf("error: none\n");
    else if (loss->count > 0)
        printf(
            "error: relative RMS %.3g%% (SQNR %.2f dB), RMS %.3g, largest %.3g; %.3g%% of values "
            "became 0\n",
            100 * relative, 0 - 20 * log10(relative),
            sqrt(loss->squared_errors / (double)loss->count), loss->largest_error,
            100.0 * (double)loss->flushed / (double)loss->count);
    if (loss->not_finite)
        printf("error: %" PRId64 " values are NaN or Inf before or after, and are not counted\n",
               loss->not_finite);
}

static fp4_status quantize(fp4_file_call *call, fp4_error *error) {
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
    print_loss(&loss);
    return FP4_OK;
}

static int run(int argc, char **argv, fp4_error *error) {
    static const fp4_file_command command = {.allowed = FP4_OPT(TENSOR_SCALE),
                                             .required = FP4_OPT(RECIPE) | FP4_OPT(OUTPUT),
                                             .operand_count = 1,
                                             .operand_names = "a tensor X",
                                             .body = quantize};
    return fp4_file_command_run(&command, argc, argv, error);
}

/* clang-format off */
static const char help[] =
    "usage: fp4lab quantize X --recipe NAME [--tensor-scale V] -o Q\n\n"
    FP4_HELP_NAMES
    "Leading dimensions become rows. Q may be FILE.safetensors:NAME, whose other tensors stay.\n"
    "\n"
    "  --recipe NAME      mx-even, mx-floor, mx-rceil, mx-ceil, mx-aiter, mx-openai, mx-ggml,\n"
    "                     nv-torchao, nv-torchao-global, nv-torchao-global-cuda, nv-modelopt or\n"
    "                     nv-vllm\n"
    "  --tensor-scale V   a calibrated scale for a two-level recipe, in that recipe's direction:\n"
    "                     nv-vllm's divides, and the others multiply\n\n"
    "example: fp4lab quantize model.safetensors:lm_head.weight --recipe nv-modelopt -o head\n";
/* clang-format on */

const fp4_command fp4_cmd_quantize = {
    "quantize", "quantize a tensor by a named recipe, and print the error", help, run};
