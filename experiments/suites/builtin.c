/* The suite files of this folder, built into the library so that they work from any folder. */
#include <stddef.h>

#include "experiments/suites/suite.h"

#define EMBED(symbol, file)                                                                        \
    __asm__(".pushsection .rodata\n"                                                               \
            ".globl " #symbol "\n"                                                                 \
            ".hidden " #symbol "\n" #symbol ":\n"                                                  \
            ".incbin \"experiments/suites/" file "\"\n"                                            \
            ".byte 0\n"                                                                            \
            ".popsection\n");                                                                      \
    extern const char(symbol)[]

EMBED(fp4_suite_contest, "contest.txt");
EMBED(fp4_suite_contest_small, "contest-small.txt");
EMBED(fp4_suite_contest_tests, "contest-tests.txt");
EMBED(fp4_suite_edges, "edges.txt");
EMBED(fp4_suite_large, "large.txt");
EMBED(fp4_suite_llm, "llm.txt");

const fp4_builtin_suite fp4_builtin_suites[] = {
    {"contest", fp4_suite_contest},
    {"contest-small", fp4_suite_contest_small},
    {"contest-tests", fp4_suite_contest_tests},
    {"edges", fp4_suite_edges},
    {"large", fp4_suite_large},
    {"llm", fp4_suite_llm},
    {NULL, NULL},
};
