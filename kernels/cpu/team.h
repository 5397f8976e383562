/* Threads that outlive a launch, since starting them takes longer than a small kernel does. */
#ifndef FP4_KERNELS_CPU_TEAM_H
#define FP4_KERNELS_CPU_TEAM_H

#include "kernels/runtime.h"

typedef struct fp4_team fp4_team;

/* `size` counts the caller. NULL without memory; smaller than asked if threads cannot start. */
fp4_team *fp4_team_create(int size);
void fp4_team_destroy(fp4_team *team);
int fp4_team_size(const fp4_team *team);

/* Returns when every block is done. Callers on several threads take turns. */
void fp4_team_run(fp4_team *team, fp4_cpu_kernel kernel, const void *parameters, int64_t blocks);

#endif
