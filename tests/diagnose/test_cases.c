/* Small failing inputs after public bug reports, each with its command and its cause. */
#include "tests/files/support.h"

#define CASES "tests/diagnose/cases/"

TestSuite(diagnose_cases, .init = shell_open, .fini = files_close);

Test(diagnose_cases, each_ends_with_its_cause) {
    FILE *list = fopen(CASES "cases.tsv", "r");
    char line[256], folder[64], arguments[128], cause[32];
    int count = 0;
    cr_assert(list && fgets(line, sizeof line, list));
    for (; fgets(line, sizeof line, list); count++) {
        cr_assert_eq(sscanf(line, "%63[^\t]\t%127[^\t]\t%31s", folder, arguments, cause), 3);
        shell_result result =
            shell_run("cd \"$OLDPWD/" CASES "%s\" && fp4lab diagnose %s", folder, arguments);
        const char *last = strstr(result.out, "cause: ");
        cr_expect(last && strcmp(last, expand("cause: %s\n", cause)) == 0, "%s: %s%s", folder,
                  result.out, result.err);
        cr_expect_eq(result.status, strcmp(cause, "none") != 0, "%s", folder);
    }
    (void)fclose(list);
    cr_expect_eq(count, 20);
}

#define WEIGHT_ONLY                                                                                \
    "--a " CASES "weight-only-right/a.npy --b " CASES "weight-only-right/b --recipe none"
#define BIASED "--a " CASES "bias/a --b " CASES "bias/b --out-type bf16"
#define BIAS " --bias " CASES "bias/bias.npy"

Test(diagnose_cases, gemm_takes_a_float_a_and_a_bias) {
    SUCCEEDS("gemm " WEIGHT_ONLY " -o @c.npy");
    SUCCEEDS("compare @c.npy " CASES "weight-only-right/got.npy");
    SUCCEEDS("gemm " WEIGHT_ONLY " --model hopper --out-type f32 -o @c.npy");
    SUCCEEDS("diagnose " WEIGHT_ONLY " --got @c.npy");
    SUCCEEDS("gemm " BIASED BIAS " -o @c.npy");
    SUCCEEDS("compare @c.npy " CASES "bias/want.npy");
    const char *account = DIFFERS("diagnose " BIASED " --got @c.npy");
    EXPECT_TEXT(account, "cause: bias\n");
}

Test(diagnose_cases, bad_weight_only_operands_are_refused) {
    REFUSES("must be a vector of N = 16", "gemm " WEIGHT_ONLY BIAS " -o @c.npy");
    REFUSES("--recipe none is for a float A", "gemm " BIASED " --recipe none -o @c.npy");
    REFUSES("takes no --b2", "gemm " WEIGHT_ONLY " --b2 " CASES "bias/b -o @c.npy");
    REFUSES("takes no bias", "gemm " BIASED BIAS " --b2 " CASES "bias/b -o @c.npy");
    REFUSES("FP4 by FP4", "gemm " WEIGHT_ONLY " --model blackwell -o @c.npy");
    REFUSES("B is quantized already", "gemm --a " CASES "layout-8x4/a.npy --b " CASES
                                      "layout-8x4/a.npy --recipe none -o @c.npy");
    REFUSES("not none", "diagnose --input " CASES "layout-8x4/a.npy --recipe none --got " CASES
                        "layout-8x4/got");
}
