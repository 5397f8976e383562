/* What `gemm` and `diagnose` share beyond the other commands' operands. */
#ifndef FP4_EXPERIMENTS_CLI_DENSE_OPTIONS_H
#define FP4_EXPERIMENTS_CLI_DENSE_OPTIONS_H

#include <string.h>

#include "experiments/cli/file_command.h"

#define FP4_OPTS_OF_DENSE (FP4_OPTS_OF_PRODUCT | FP4_OPT(BIAS))

#define FP4_HELP_DENSE                                                                             \
    FP4_HELP_PRODUCT                                                                               \
    "  --recipe none      weight-only: a float A stays as it is, and the output defaults to "      \
    "bf16\n"                                                                                       \
    "  --bias X           N floats, added to each row of C before it is rounded\n"

static inline int fp4_call_is_weight_only(const fp4_file_call *call) {
    return call->given[FP4_OPT_RECIPE] && strcmp(call->given[FP4_OPT_RECIPE], "none") == 0;
}

static inline fp4_status fp4_call_load_dense(fp4_file_call *call, fp4_loaded_dense *loaded,
                                             fp4_error *error) {
    return fp4_dense_load(&call->pool, &call->product, fp4_call_is_weight_only(call),
                          call->given[FP4_OPT_BIAS], loaded, error);
}

#endif
