/* What this build was made from. */
#ifndef FP4_EXPERIMENTS_RESULTS_STAMP_H
#define FP4_EXPERIMENTS_RESULTS_STAMP_H

#include "support/status.h"

FP4_BEGIN_C

/* Twelve hex digits, with "-dirty" if the sources differed from that commit; "unknown" for a
 * tree that came from neither git nor `make dist`. */
const char *fp4_build_commit(void);

const char *fp4_build_version(void); /* such as "0.1.0" */

FP4_END_C
#endif
