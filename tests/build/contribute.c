/* 'make contribute' and 'make accept', on the CPU and on the stand-ins for cards. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/shell.h"

/* The command, with one problem and one small shape, and with $FAULT run before a check. */
static void open_with_small_command(void) {
    char *root = realpath(".", NULL);
    setenv("ROOT", root ? root : ".", 1);
    free(root);
    shell_open();
    shell_write("small", "#!/bin/bash\n"
                         "[ \"$1 $2\" != 'list --variant' ] || exec echo '  mxfp4-mm/any/auto'\n"
                         "[ $1 != check ] || eval \"$FAULT\"\n"
                         "set -- \"${@/#--suite/--shape}\"\n"
                         "set -- \"${@/#edges/1x16x64}\"\n"
                         "exec \"${COMMAND:-fp4lab}\" \"${@/#contest/1x16x64}\"\n");
    cr_assert_eq(shell_run("chmod +x small").status, 0);
}

TestSuite(contribute, .init = open_with_small_command, .fini = shell_close);

static shell_result contribute(const char *environment) {
    return shell_run(
        "TIME_LIMIT=60 FP4LAB=./small %s sh \"$ROOT/experiments/contribute.sh\" 'my out'",
        environment);
}

static shell_result accept_archive(const char *archive) {
    return shell_run("FP4LAB=fp4lab sh \"$ROOT/experiments/accept.sh\" %s", archive);
}

static void expect_whole_path(const char *environment, int status, const char *model) {
    shell_result result = contribute(environment);
    cr_assert_eq(result.status, status, "%s%s", result.out, result.err);
    EXPECT_TEXT(result.out, "== 3 of 3: bench mxfp4-mm");
    result = accept_archive("'my out'/*");
    cr_expect_eq(result.status, strstr(model, "none") != NULL, "%s", result.err);
    EXPECT_TEXT(result.out, model);
    EXPECT_TEXT(shell_run("cat results/*.csv").out, "by your table");
    EXPECT_TEXT(shell_run("cat results/tuning/*.csv").out, ",1,16,64,1,");
    EXPECT_TEXT(shell_run("ls results/sums/*/mxfp4").out, "c.npy");
}

Test(contribute, a_wrong_kernel_is_recorded_and_no_name_of_the_user_is) {
    expect_whole_path(
        "TARGET=cpu HOME=$PWD FAULT='echo $HOME/secret; "
        "cp $PLUGINS/broken-example.so . && set -- \"$@\" --plugin ./broken-example.so'",
        1, "model: exact");
    EXPECT_TEXT(shell_run("cat results/*.csv").out, ",FAIL,");
    EXPECT_TEXT(shell_run("tar -xOf 'my out'/* --wildcards '*/log.txt'").out, "\n~/secret");
    cr_expect_eq(shell_run("gzip -dc 'my out'/* | grep -aF -e \"$PWD\" -e \"$ROOT\"").status, 1);
    cr_expect_str_empty(shell_run("tar -tvf 'my out'/* | grep -v ' 0/0 '").out);
    shell_result again = accept_archive("'my out'/*");
    cr_expect_eq(again.status, 2);
    EXPECT_TEXT(again.err, "is there already");
}

Test(contribute, the_sums_that_an_h100_gave_follow_the_hopper_model) {
    static const char *const formats[] = {"mxfp4", "nvfp4"};
    for (int i = 0; i < 2; i++)
        EXPECT_TEXT(
            shell_run("fp4lab sums --got \"$ROOT\"/results/sums/nvidia-h100-*/%s", formats[i]).out,
            "model: hopper\n");
}

Test(contribute, goes_on_after_a_command_that_dies) {
    expect_whole_path("TARGET=cpu FAULT='kill -KILL $$'", 1, "model: exact");
}

Test(contribute, keeps_what_it_has_when_it_is_stopped) {
    shell_result result =
        contribute("TARGET=cpu FAULT='read -r _ _ _ script _ </proc/$PPID/stat; kill $script'");
    EXPECT_TEXT(result.out, "bench mxfp4-mm is left out");
    cr_expect_eq(accept_archive("'my out'/*").status, 0);
    EXPECT_TEXT(shell_run("cat results/*.csv").out, ",check,exact,");
}

Test(contribute, works_on_the_stand_in_for_an_mi355x) {
    const char *environment = "FP4LAB_CDNA4=card ROCM_PATH=$PLUGINS/cdna4 TARGET=cdna4";
    if (shell_run("%s fp4lab list | grep 'cdna4: .*multiprocessors'", environment).status)
        cr_skip_test("this build has no kernels for gfx950");
    expect_whole_path(environment, 0, "model: cdna4");
}

static void expect_on_blackwell(const char *environment, const char *model) {
    if (shell_run("[ -x \"$PLUGINS/blackwell/fp4lab\" ]").status)
        cr_skip_test("this build has no kernels for Blackwell cards");
    setenv("FP4LAB_BLACKWELL", "card", 1);
    char all[128];
    (void)snprintf(all, sizeof all, "TARGET=blackwell COMMAND=$PLUGINS/blackwell/fp4lab %s",
                   environment);
    expect_whole_path(all, 0, model);
}

Test(contribute, works_on_the_stand_in_for_an_rtx_5090) {
    expect_on_blackwell("STAND_IN_SM=120",
                        "of 4096 outputs\nmodel: blackwell\n== the sums of nvfp4");
}

Test(contribute, shows_a_b200_that_sums_otherwise_than_published) {
    expect_on_blackwell("STAND_IN_SM=100 STAND_IN_ROUNDS=1", "model: none");
}

Test(contribute, says_what_is_missing_or_wrong) {
    shell_result result = contribute("TARGET=tpu");
    cr_expect_eq(result.status, 3);
    EXPECT_TEXT(result.err, "no card that this build serves: cpu: ");
    EXPECT_TEXT(contribute("TIME_LIMIT=15m").err, "TIME_LIMIT is '15m'");
    shell_run("mkdir card && echo words >card/results.csv && tar -czf words.tgz card && "
              "head -c 90 words.tgz >cut.tgz && tar -cf other.tar small");
    EXPECT_TEXT(accept_archive("absent.tgz").err, "is no file");
    EXPECT_TEXT(accept_archive("cut.tgz").err, "no whole tar archive");
    EXPECT_TEXT(accept_archive("other.tar").err, "has no results.csv");
    EXPECT_TEXT(accept_archive("words.tgz").err, "its results.csv is not taken");
    cr_expect_neq(access(shell_path("results"), F_OK), 0);
    shell_expect_refusal("fp4lab sums", "either -o or --got");
    shell_run("fp4lab run --variant mxfp4-mm/cpu/auto --shape 1x16x64 -o case");
    shell_expect_refusal("fp4lab run --variant '*/cpu/auto' --b case/b -o case", "it is the input");
    shell_expect_refusal("fp4lab sums --got case", "not those of 'fp4lab sums -o'");
}

/* The goal, with a stand-in for nvidia-smi and a make that only prints its arguments. */
Test(contribute, builds_only_for_the_card_at_hand) {
    static const char *const cards[][3] = {
        {"8.9", "CUDA_ARCHS=80 LEFT_OUT=variants/", "02_two_stage"},
        {"9.0", "MODEL_CXX= CUDA_ARCHS=90a", "LEFT_OUT"},
        {"12.1", "BLACKWELL_ARCHS=121a", "/blackwell/"}};
    shell_write("nvidia-smi", "#!/bin/sh\necho $CARD\n");
    for (int i = 0; i < 3; i++) {
        shell_result result = shell_run(
            "chmod +x nvidia-smi && CARD=%s PATH=$PWD:$PATH MAKEFLAGS= FP4LAB= make -n -C "
            "\"$ROOT\" contribute MAKE=echo NVCC= MODEL_CXX= | grep ^all",
            cards[i][0]);
        EXPECT_TEXT(result.out, cards[i][1]);
        cr_expect_null(strstr(result.out, cards[i][2]), "%s", result.out);
    }
}
