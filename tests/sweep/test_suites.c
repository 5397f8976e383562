#include <stdio.h>

#include "experiments/suites/suite.h"
#include "tests/support/shell.h"

TestSuite(suites, .init = shell_open, .fini = shell_close);

static fp4_suite suite;
static fp4_error error;

/* The shapes as "problem shape;" one after another, or the message. */
static const char *read_suite(const char *text) {
    static char listing[512];
    listing[0] = '\0';
    suite.count = 0;
    if (fp4_suite_add(&suite, shell_write("suite.txt", text), &error) != FP4_OK)
        return error.text;
    for (int i = 0; i < suite.count; i++)
        (void)snprintf(listing + strlen(listing), sizeof listing - strlen(listing), "%s %s;",
                       fp4_problem_describe(suite.items[i].problem)->name,
                       fp4_name_shape(suite.items[i].shape).text);
    return listing;
}

Test(suites, the_built_in_ones_have_their_shapes_for_each_problem) {
    static const struct {
        const char *name;
        int counts[FP4_PROBLEM_COUNT];
    } expected[] = {{"contest", {6, 4, 3}},
                    {"contest-small", {3, 2, 2}},
                    {"contest-tests", {4, 9, 10}},
                    {"large", {1, 1, 1, 1, 1}},
                    {"LLM", {5, 3, 2}},
                    {"edges", {9, 11, 11, 12, 15, 8, 23}},
                    {"tokens", {8, 0, 0, 36}},
                    {"layers", {0, 0, 0, 12, 12}}};
    for (int i = 0; i < FP4_COUNT(expected); i++) {
        int counts[FP4_PROBLEM_COUNT] = {0};
        suite.count = 0;
        cr_assert_eq(fp4_suite_add(&suite, expected[i].name, &error), FP4_OK, "%s", error.text);
        for (int j = 0; j < suite.count; j++)
            counts[suite.items[j].problem]++;
        cr_expect_arr_eq(counts, expected[i].counts, sizeof counts, "%s", expected[i].name);
    }
}

Test(suites, a_shape_without_a_problem_is_for_all_that_take_it_and_counts_once) {
    cr_expect_str_eq(read_suite("1x16x64x2\nall 2x16x64\nnvfp4-dual 2x16x64x1\n"),
                     "nvfp4-dual 1x16x64x2;nvfp4-gemm 1x16x64x2;nvfp4-moe 1x16x64x2;"
                     "mxfp4-mm 2x16x64;mxfp4-w4a16 2x16x64;nvfp4-dual 2x16x64;"
                     "nvfp4-gemm 2x16x64;nvfp4-moe 2x16x64;nvfp4-w4a16 2x16x64;");
}

Test(suites, spelling_does_not_matter) {
    static const char *const spellings[] = {
        "nvfp4-dual 4x2880x512",
        "\xEF\xBB\xBF# mine\r\n\r\nNVFP4-Dual\t4X2880X512  # decode\r\n",
        "  nvfp4_dual   4 x 2880 x 512 \r",
        "nvfp4-dual\302\2404\303\2272880\303\227512\n", /* a no-break space and times signs */
        "nvfp4-dual 4\3272880\327512\n",                /* in Windows-1252 */
        "nvfp4-dual 4*2880*512\n",
        "Problem,M,N,K,L\n\"nvfp4-dual\",\"4\",\"2880\",\"512\",\"1\"\n,,,,\n",
        "My layers\n\nK;layer;N;M;Problem\n512;up;2880;4,0;nvfp4-dual\n# end\n",
        "problem,m,n,k\nnvfp4-dual,4.0,\"2,880\",512\n",
        "#,problem,m,n,k,note\n1,nvfp4-dual,4,2880,512",
        "sep=;\nproblem;shape\nnvfp4-dual;4x2880x512;;\n",
    };
    for (int i = 0; i < FP4_COUNT(spellings); i++)
        cr_expect_str_eq(read_suite(spellings[i]), "nvfp4-dual 4x2880x512;");
}

Test(suites, a_bad_line_is_refused_by_file_line_and_cause) {
    static const char *const cases[][2] = {
        {"1x16x64\n\nfp8-mm 1x16x64", "suite.txt: line 3: unknown problem 'fp8-mm'"},
        {"mxfp4-mm 1x16x64x2", "line 1: 1x16x64x2: mxfp4-mm has no batches"},
        {"1x16x100", "K is 100, but must be a multiple of 64"},
        {"4x16,384x512", "is not a shape"},
        {"4x16x64.5", "is not a shape"},
        {"-4x16x64", "is not a shape"},
        {"4x16x64x1x1", "is not a shape"},
        {"4x16x", "is not a shape"},
        {"mxfp4-mm", "is not a shape"},
        {"n m k\n16 32 64", "line 1"},
        {"\"8,192\",512,512", "is not a shape"},
        {"m,n,k\n8,192,512,512", "line 2: 4 cells under a header of 3"},
        {"m,n,k,l\n,2880,512,64", "line 2: m: is empty"},
        {"A title\n1x16x64", "line 1: unknown problem 'a'"},
        {"# nothing\n", "suite.txt: the suite has no shapes"},
    };
    for (int i = 0; i < FP4_COUNT(cases); i++)
        EXPECT_TEXT(read_suite(cases[i][0]), cases[i][1]);
    char line[400] = "";
    EXPECT_TEXT(read_suite(memset(line, '1', sizeof line - 1)), "over 255 characters");
}
