#ifndef FP4_EXPERIMENTS_CLI_FINDINGS_H
#define FP4_EXPERIMENTS_CLI_FINDINGS_H

#include "reference/diagnose.h"

/* A labelled line for each of its sentences that is not empty. */
void fp4_print_findings(const fp4_diagnosis *diagnosis, const char *indent);

#endif
