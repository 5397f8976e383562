#include "experiments/cli/findings.h"

#include <stdio.h>

void fp4_print_findings(const fp4_diagnosis *diagnosis, const char *indent) {
    const char *const lines[][2] = {{"finding", diagnosis->finding},
                                    {"evidence", diagnosis->evidence},
                                    {"fits as well", diagnosis->alternative},
                                    {"to fix it", diagnosis->advice}};
    for (int i = 0; i < FP4_COUNT(lines); i++)
        if (*lines[i][1])
            printf("%s%s: %s\n", indent, lines[i][0], lines[i][1]);
}
