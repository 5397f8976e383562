/* The scripts that the makefiles call. Stand-ins take the place of apt-get and fp4lab. */
#include <stdlib.h>

#include "tests/support/shell.h"

static void open_with_root(void) {
    char *root = realpath(".", NULL);
    setenv("ROOT", root ? root : ".", 1);
    free(root);
    unsetenv("CI");
    shell_open();
}

TestSuite(build, .init = open_with_root, .fini = shell_close);

/* A machine with only the tools in bin/, a user of this id, and a list of two packages. */
static void make_bare_machine(int user) {
    shell_write("packages.txt", "test here true\ntest absent [ -f absent ]\nlint other false\n");
    shell_result result =
        shell_run("mkdir bin && cp \"$ROOT/mk/scripts/setup.sh\" bin && "
                  "for t in sh sed sort xargs dirname env echo; do ln -s $(which $t) bin; done && "
                  "printf '#!/bin/sh\\necho %d\\n' >bin/id && chmod +x bin/id",
                  user);
    cr_assert_eq(result.status, 0, "%s", result.err);
}

static void add_apt(void) {
    shell_write("bin/apt-get", "#!/bin/sh\nfor last; do :; done\n: >\"$last\"\n");
    cr_assert_eq(shell_run("chmod +x bin/apt-get").status, 0);
}

Test(build, setup_names_and_installs_only_what_the_goal_lacks) {
    make_bare_machine(0);
    add_apt();
    shell_result result = shell_run("PATH=$PWD/bin sh bin/setup.sh test");
    cr_expect_eq(result.status, 0);
    cr_expect_str_eq(result.out, "setup: installing with apt-get: absent\n");
    EXPECT_TEXT(shell_run("PATH=$PWD/bin sh bin/setup.sh test").out, "nothing is missing");
}

Test(build, setup_without_apt_or_root_lists_the_packages_and_fails_only_in_ci) {
    make_bare_machine(1000);
    shell_result result = shell_run("PATH=$PWD/bin sh bin/setup.sh test lint");
    cr_expect_eq(result.status, 0);
    EXPECT_TEXT(result.err, "no apt here");
    EXPECT_TEXT(result.err, ": absent other\n");
    add_apt();
    EXPECT_TEXT(shell_run("PATH=$PWD/bin sh bin/setup.sh test").err, "not root");
    cr_expect_eq(shell_run("CI=true PATH=$PWD/bin sh bin/setup.sh test").status, 1);
}

Test(build, the_stamp_is_dirty_for_changed_sources_but_not_for_new_results) {
    cr_expect_str_eq(shell_run("sh \"$ROOT/mk/scripts/stamp.sh\"").out, "unknown\n");
    if (shell_run("command -v git").status != 0)
        cr_skip_test("git is not installed");
    shell_result result = shell_run(
        "unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE && git init -q && mkdir results kernels && "
        "git -c user.name=t -c user.email=t -c commit.gpgsign=false commit -qm t --allow-empty && "
        ": >results/a.csv && sh \"$ROOT/mk/scripts/stamp.sh\" && "
        ": >kernels/a.c && sh \"$ROOT/mk/scripts/stamp.sh\"");
    cr_assert_eq(strlen(result.out), strlen("123456789abc\n123456789abc-dirty\n"), "%s",
                 result.err);
    cr_expect_str_eq(result.out + 25, "-dirty\n");
}

Test(build, includes_are_followed_through_headers_and_round_loops) {
    shell_write("a.cu", "#include \"b.h\"\n#include <stdio.h>\n#include \"gone.h\"\n");
    shell_write("b.h", "#include \"c.h\"\n");
    shell_write("c.h", "#include \"b.h\"\n");
    cr_expect_str_eq(shell_run("sh \"$ROOT/mk/scripts/includes.sh\" a.cu").out, "b.h\nc.h\n");
}

Test(build, an_embedded_file_keeps_any_text) {
    const char *text = "\"quotes\", \\n, ?\?/, %s, \xc3\xa9"
                       "1 and a second line of bytes\n";
    shell_write("a b.txt", text);
    shell_write("empty.txt", "");
    shell_result result = shell_run(
        "{ echo '#include <stdio.h>'; echo 'int main(void) {'; sh \"$ROOT/mk/scripts/embed.sh\" "
        "'fputs(\"NAME:\"' ', stdout);' *.txt *.none; echo '}'; } >a.c && "
        "${CC:-cc} -std=c11 a.c && ./a.out");
    cr_assert_eq(strncmp(result.out, "a b:", 4), 0, "%s", result.err);
    cr_expect_eq(strncmp(result.out + 4, text, strlen(text)), 0, "%s", result.out);
    cr_expect_str_eq(result.out + 4 + strlen(text), "empty:");
}

/* A stand-in for python3 makes environments whose pip notes each call, and fails if told to. */
Test(build, an_environment_is_made_again_only_if_it_is_unfinished_or_its_requirements_differ) {
    shell_write("pip", "#!/bin/sh\necho pip >>calls\n[ ! -f offline ]\n");
    shell_write("python3", "#!/bin/sh\n[ $1 = -c ] || { mkdir -p $4/bin && cp pip $4/bin; }\n");
    const char *make =
        "chmod +x pip python3 && PATH=$PWD:$PATH sh \"$ROOT/mk/scripts/venv.sh\" a/venv wanted";
    cr_expect_eq(shell_run("echo one==1 >wanted && %s && %s", make, make).status, 0);
    cr_expect_str_eq(shell_read("calls"), "pip\n");
    cr_expect_neq(shell_run("echo one==2 >wanted && : >offline && %s", make).status, 0);
    cr_expect_eq(shell_run("echo one==1 >wanted && rm offline && %s", make).status, 0);
    cr_expect_str_eq(shell_read("calls"), "pip\npip\npip\n");
}

/* Two wgmma in a row. Reading the accumulator between them makes ptxas wait for each. */
static shell_result assemble_wgmma(const char *between) {
    shell_write("k.ptx", ".version 8.0\n.target sm_90a\n.address_size 64\n"
                         ".visible .entry k(.param .u64 p) {\n"
                         ".reg .b64 a; .reg .f32 d<4>; ld.param.u64 a, [p];\n"
                         "ld.global.v4.f32 {d0, d1, d2, d3}, [a];\n"
                         "wgmma.fence.sync.aligned;\n"
                         "WGMMA\nBETWEEN\nWGMMA\n"
                         "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;\n"
                         "st.global.v4.f32 [a], {d0, d1, d2, d3};\n}\n");
    return shell_run("sed -i 's/BETWEEN/%s/; s/WGMMA/wgmma.mma_async.sync.aligned.m64n8k16.f32.f16"
                     ".f16 {d0, d1, d2, d3}, a, a, 1, 1, 1, 0, 0;/' k.ptx && "
                     "sh \"$ROOT/mk/scripts/no-serial-wgmma.sh\" ptxas -arch=sm_90a k.ptx",
                     between);
}

Test(build, a_serialized_wgmma_is_an_error) {
    if (shell_run("ptxas --help | grep -q sm_90a").status != 0)
        cr_skip_test("there is no ptxas for sm_90a on the path");
    shell_result result = assemble_wgmma("");
    cr_expect_eq(result.status, 0, "%s", result.err);
    result = assemble_wgmma("st.global.f32 [a+16], d0;");
    cr_expect_eq(result.status, 1);
    EXPECT_TEXT(result.err, "error: ptxas serialized a wgmma");
    cr_expect_neq(assemble_wgmma("no instruction").status, 0);
}

Test(build, an_interrupted_measurement_goes_on_and_gives_one_file_for_the_device) {
    shell_write("fake", "#!/bin/sh\n"
                        "[ $1 != list ] || exec echo '  hopper: a card'\n"
                        "for last; do :; done\n"
                        "[ $1 != check ] || [ -f go ] || exit 2\n"
                        "echo $1 >>calls\n"
                        "printf 'protocol,device\\n%s,Card(R) 80GB\\n' $1 >$last\n");
    const char *measure = "chmod +x fake && FP4LAB=./fake sh \"$ROOT/experiments/measure.sh\"";
    cr_expect_eq(shell_run("%s --quick cdna4 out", measure).status, 3);
    cr_expect_eq(shell_run("%s --quick hopper out", measure).status, 2);
    cr_expect_str_empty(shell_run("ls out").out);
    cr_expect_eq(shell_run(": >go && %s --quick hopper out", measure).status, 0);
    cr_expect_str_eq(shell_read("calls"), "bench\ncheck\n");
    cr_expect_str_eq(shell_read("out/card-80gb.csv"),
                     "protocol,device\nbench,Card(R) 80GB\ncheck,Card(R) 80GB\n");
}
