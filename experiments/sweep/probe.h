#ifndef FP4_EXPERIMENTS_SWEEP_PROBE_H
#define FP4_EXPERIMENTS_SWEEP_PROBE_H

#include "reference/status.h"

/* Finds out before the work, and without touching the file, that it cannot be written. */
fp4_status fp4_probe_output(const char *path, fp4_error *error);

#endif
