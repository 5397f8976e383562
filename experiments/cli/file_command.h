/* What the commands on tensor files share: their options, their memory and their outputs. */
#ifndef FP4_EXPERIMENTS_CLI_FILE_COMMAND_H
#define FP4_EXPERIMENTS_CLI_FILE_COMMAND_H

#include "experiments/cli/command.h"
#include "experiments/tensors/names.h"
#include "experiments/tensors/operands.h"
#include "support/line.h"
#include "support/output.h"

/* Options that exist for each operand are in the order of the operands. */
enum {
    FP4_OPT_A,
    FP4_OPT_B,
    FP4_OPT_B2,
    FP4_OPT_A_TENSOR_SCALE,
    FP4_OPT_B_TENSOR_SCALE,
    FP4_OPT_B2_TENSOR_SCALE,
    FP4_OPT_A_LAYOUT,
    FP4_OPT_B_LAYOUT,
    FP4_OPT_RECIPE,
    FP4_OPT_OUT_TYPE,
    FP4_OPT_FORMAT,
    FP4_OPT_LAYOUT,
    FP4_OPT_TENSOR_SCALE,
    FP4_OPT_OUTPUT,
    FP4_OPT_MODEL,
    FP4_OPT_TO,
    FP4_OPT_FROM,
    FP4_OPT_SHAPE,
    FP4_OPT_INPUT,
    FP4_OPT_GOT,
    FP4_OPT_PLOT,
    FP4_OPT_BIAS, /* a command that has it also takes --recipe none */
    FP4_OPT_INCLUDE,
    FP4_OPT_EXCLUDE,
    FP4_OPT_ALL,
    FP4_OPT_JSON,
    FP4_OPT_X,
    FP4_OPT_IDS,
    FP4_OPT_WEIGHTS,
    FP4_OPT_GATE_UP,
    FP4_OPT_DOWN,
    FP4_OPT_ACTIVATION,
    FP4_OPT_LIMIT,
    FP4_OPT_INTERLEAVED,
    FP4_OPT_GATE_UP_BIAS,
    FP4_OPT_DOWN_BIAS,
    FP4_OPT_COUNT
};

#define FP4_OPT(name) (INT64_C(1) << FP4_OPT_##name)
#define FP4_OPTS_OF_PRODUCT ((FP4_OPT(FORMAT) << 1) - 1) /* all up to --format */

/* Lines of help. */
#define FP4_HELP_NAMES                                                                             \
    "X is x.npy, or FILE:NAME in a safetensors or GGUF file. Q is FILE:NAME, or the prefix of\n"   \
    "Q.data.npy and Q.scales.npy. Either may end in [i], which picks a matrix from a stack.\n"     \
    "FILE may be a checkpoint's folder. In NAME, * stacks numbered experts and {a,b} joins "       \
    "rows.\n"                                                                                      \
    "NAME may also be codes=A,scales=B, with global=C or divisor=C for a tensor scale.\n"
#define FP4_HELP_FORMAT "  --format F         mxfp4 or nvfp4, where the shapes do not tell\n"
#define FP4_HELP_LAYOUTS                                                                           \
    "aiter-weight, aiter-scales, aiter (both), blocked,\n"                                         \
    "                     gpumode-6d, 8x4 or plain; the even element low-first or high-first\n"
#define FP4_HELP_LAYOUT "  --layout L[,L]     Q is stored as " FP4_HELP_LAYOUTS
#define FP4_HELP_PRODUCT                                                                           \
    "  --b2 X|Q           the second B, for silu(A B^T) * (A B2^T)\n"                              \
    "  --recipe NAME      quantizes float operands (default mx-even; needed beside NVFP4)\n"       \
    "  --out-type T       bf16, f16 or f32 (default bf16 for MXFP4, f16 for NVFP4)\n"              \
    "  --a-layout L[,L]   A is stored as " FP4_HELP_LAYOUTS                                        \
    "  --b-layout L[,L]   the same of B and B2\n"                                                  \
    "  --a-tensor-scale V a calibrated tensor scale for quantizing A; also --b- and "              \
    "--b2-\n" FP4_HELP_FORMAT

typedef struct fp4_file_call {
    const char *given[FP4_OPT_COUNT]; /* each option's text, "" for a flag, or NULL */
    const char *operands[2];
    fp4_operand_files product; /* also --recipe and --out-type of other commands */
    fp4_operand_file single;   /* --format, --layout and --tensor-scale */
    fp4_patterns include, exclude;
    fp4_pool pool;
    fp4_outputs outputs; /* put in place if the command succeeds */
    int mismatch;        /* for the exit status */
} fp4_file_call;

/* For a command that has these options among others. `value` must outlive the call. */
const char *fp4_file_option_name(int option);
fp4_status fp4_file_call_take(fp4_file_call *call, int option, const char *value, fp4_error *error);

typedef struct fp4_file_command {
    int64_t allowed, required; /* bits from FP4_OPT; what is required is allowed */
    int operand_count;
    const char *operand_names; /* for the message when some are missing */
    fp4_status (*body)(fp4_file_call *call, fp4_error *error);
} fp4_file_command;

/* Returns the exit status. */
int fp4_file_command_run(const fp4_file_command *command, int argc, char **argv, fp4_error *error);

/* Prints text from a file or a user, padded to `width`, with control characters as '?'. */
void fp4_print_name(const char *name, int width);

/* Such as "269 MB". */
fp4_line fp4_size_text(int64_t bytes);

/* Such as ", times 0.25"; nothing without a tensor scale. */
void fp4_print_tensor_scale(fp4_tensor_scale scale);

#endif
