#include <inttypes.h>

#include "experiments/checkpoint/difference.h"
#include "experiments/cli/comparison.h"
#include "experiments/cli/file_command.h"
#include "experiments/cli/losses.h"

static fp4_status compare_checkpoints(fp4_file_call *call, fp4_error *error) {
    fp4_checkpoint_difference found;
    fp4_progress progress = fp4_progress_start(stderr, "tensors");
    fp4_status status = fp4_checkpoints_compare(&call->pool, call->operands[0], call->operands[1],
                                                &call->single.options, &progress, &found, error);
    fp4_progress_clear(&progress);
    FP4_TRY(status);
    int64_t most = call->given[FP4_OPT_ALL] ? INT64_MAX : FP4_WORST_KEPT;
    printf("tensors: %" PRId64 " equal, %" PRId64 " different, %" PRId64 " not compared\n",
           found.equal, found.losses.count, found.unmatched_count);
    if (found.losses.count)
        fp4_print_losses(&found.losses, most);
    for (int64_t i = 0; i < found.unmatched_count && i < most; i++) {
        printf("%s  ", i ? "" : "\nnot compared\n");
        fp4_print_name(found.unmatched[i].layer, 0);
        printf(": %s\n", found.unmatched[i].reason);
    }
    call->mismatch = found.losses.count || found.unmatched_count;
    return FP4_OK;
}

static fp4_status compare(fp4_file_call *call, fp4_error *error) {
    if (fp4_holds_several(call->operands[0]) && fp4_holds_several(call->operands[1]))
        return compare_checkpoints(call, error);
    fp4_load_options plain = call->single.options;
    plain.layouts = 0;
    fp4_tensor expected;
    fp4_tensor got;
    FP4_TRY(fp4_tensor_load(&call->pool, call->operands[0], &plain, &expected, error));
    FP4_TRY(fp4_tensor_load(&call->pool, call->operands[1], &call->single.options, &got, error));
    const fp4_dtype *out_type = call->product.out_type_given ? &call->product.out_type : NULL;
    fp4_tensor_comparison comparison;
    fp4_status status = fp4_tensors_compare(&expected, &got, out_type, &comparison, error);
    if (status == FP4_OK)
        call->mismatch = fp4_print_comparison(&comparison);
    fp4_comparison_free(&comparison.values);
    return status;
}

static int run(int argc, char **argv, fp4_error *error) {
    static const fp4_file_command command = {.allowed = FP4_OPT(OUT_TYPE) | FP4_OPT(FORMAT) |
                                                        FP4_OPT(LAYOUT) | FP4_OPT(ALL),
                                             .operand_count = 2,
                                             .operand_names = "EXPECTED and GOT",
                                             .body = compare};
    return fp4_file_command_run(&command, argc, argv, error);
}

/* clang-format off */
static const char help[] =
    "usage: fp4lab compare EXPECTED GOT [OPTIONS]\n\n"
    "Each is an X or a Q. It exits 1 if they differ; +0 equals -0, and NaN equals only NaN.\n"
    "Two whole files or checkpoints are compared layer by layer, whatever their conventions.\n"
    FP4_HELP_NAMES
    "\n"
    "  --out-type T       what 16-bit integers hold (default: the other file's type, or bf16)\n"
    "  --layout L[,L]     GOT is stored as " FP4_HELP_LAYOUTS
    FP4_HELP_FORMAT
    "  --all              list every layer that differs, not only the worst\n"
    "\n"
    "example: fp4lab compare c.npy kernel_output.npy\n";
/* clang-format on */

const fp4_command fp4_cmd_compare = {
    "compare", "say how far one tensor or checkpoint is from another, and where", help, run};
