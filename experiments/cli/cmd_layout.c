#include <ctype.h>
#include <stdlib.h>

#include "experiments/cli/file_command.h"
#include "experiments/tensors/npy.h"
#include "experiments/tensors/save.h"
#include "experiments/tensors/shuffle.h"

static fp4_status parse_shape(const char *text, fp4_array *plain, fp4_error *error) {
    *plain = (fp4_array){0};
    for (const char *at = text; plain->rank < 3 && isdigit((unsigned char)*at);) {
        char *end = NULL;
        plain->shape[plain->rank++] = strtoll(at, &end, 10);
        if (!*end && plain->rank > 1)
            return FP4_OK;
        at = end + (*end == 'x');
    }
    return fp4_fail(error, FP4_INVALID, "--shape: '%s' is not RxC or RxCxL", text);
}

static fp4_status layout(fp4_file_call *call, fp4_error *error) {
    const char *to = call->given[FP4_OPT_TO];
    const char *from = call->given[FP4_OPT_FROM];
    const char *shape = call->given[FP4_OPT_SHAPE];
    if (!to == !from || !from != !shape)
        return fp4_fail(error, FP4_INVALID,
                        "layout needs either --to LAYOUT, or --from LAYOUT with --shape RxC[xL]");
    fp4_layout which;
    fp4_array in;
    fp4_array out;
    FP4_TRY(fp4_layout_find(to ? to : from, &which, error));
    if (shape)
        FP4_TRY(parse_shape(shape, &out, error));
    FP4_TRY(fp4_npy_read_bytes(&call->pool, call->operands[0], &in, error));
    fp4_status status = to ? fp4_array_shuffle(&call->pool, which, &in, &out, error)
                           : fp4_array_unshuffle(&call->pool, which, &in, &out, error);
    FP4_TRY(fp4_about(call->operands[0], status, error));
    return fp4_save_array(&call->outputs, call->given[FP4_OPT_OUTPUT], &out, error);
}

static int run(int argc, char **argv, fp4_error *error) {
    static const fp4_file_command command = {.allowed =
                                                 FP4_OPT(TO) | FP4_OPT(FROM) | FP4_OPT(SHAPE),
                                             .required = FP4_OPT(OUTPUT),
                                             .operand_count = 1,
                                             .operand_names = "IN.npy",
                                             .body = layout};
    return fp4_file_command_run(&command, argc, argv, error);
}

const fp4_command fp4_cmd_layout = {
    "layout", "shuffle codes or scales into a kernel's layout, or back",
    "usage: fp4lab layout IN.npy (--to LAYOUT | --from LAYOUT --shape RxC[xL]) -o OUT.npy\n\n"
    "The plain array is [R, C] or [R, C, L] bytes. Padding is written as 0.\n\n"
    "  aiter-weight       codes; R is a multiple of 16 and C of 32\n"
    "  aiter-scales       scales, padded to 256 rows and 8 columns\n"
    "  blocked            scales for cuBLAS and CUTLASS, padded to 128 rows and 4 columns\n"
    "  gpumode-6d         the same as [32, 4, R/128, 4, C/4, L]\n"
    "  8x4                scales for FlashInfer, padded to 8 rows and 4 columns\n\n"
    "example: fp4lab layout w.scales.npy --to blocked -o blocked.npy\n",
    run};
