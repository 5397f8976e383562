#include "experiments/cli/file_command.h"
#include "experiments/tensors/save.h"

static fp4_status dequantize(fp4_file_call *call, fp4_error *error) {
    fp4_tensor tensor;
    FP4_TRY(fp4_tensor_load(&call->pool, call->operands[0], &call->single.options, &tensor, error));
    if (!tensor.quantized)
        return fp4_fail(error, FP4_INVALID, "%s: it holds floats, not FP4 codes", tensor.name);
    fp4_dtype type = call->product.out_type_given ? call->product.out_type : FP4_F32;
    return fp4_save_dequantized(&call->outputs, call->given[FP4_OPT_OUTPUT], &tensor, type, error);
}

static int run(int argc, char **argv, fp4_error *error) {
    static const fp4_file_command command = {.allowed = FP4_OPT(OUT_TYPE) | FP4_OPT(FORMAT) |
                                                        FP4_OPT(LAYOUT),
                                             .required = FP4_OPT(OUTPUT),
                                             .operand_count = 1,
                                             .operand_names = "a tensor Q",
                                             .body = dequantize};
    return fp4_file_command_run(&command, argc, argv, error);
}

/* clang-format off */
static const char help[] =
    "usage: fp4lab dequantize Q [OPTIONS] -o X.npy\n\n"
    FP4_HELP_NAMES
    "The output may be FILE.safetensors:NAME, whose other tensors stay.\n\n"
    "  --out-type T       f32 (default), bf16 or f16\n"
    FP4_HELP_LAYOUT
    FP4_HELP_FORMAT
    "\n"
    "example: fp4lab dequantize 'model.gguf:blk.0.ffn_up_exps.weight[3]' -o expert.npy\n";
/* clang-format on */

const fp4_command fp4_cmd_dequantize = {"dequantize", "write the values of a quantized tensor",
                                        help, run};
