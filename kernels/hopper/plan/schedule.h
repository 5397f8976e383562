/* Which block of the persistent kernel takes what.
 *
 * Each batch has its own blocks. Tiles are counted down each strip of columns. The steps of the
 * first `dealt_tiles` are laid end to end and cut into runs, one for each block (stream-K). The
 * other tiles go to the blocks in turn, whole. The block that has a tile's last step adds the other
 * parts to its own, in descending order of K, and stores the tile. */
#ifndef FP4_KERNELS_HOPPER_PLAN_SCHEDULE_H
#define FP4_KERNELS_HOPPER_PLAN_SCHEDULE_H

#include "kernels/hopper/plan/tiling.h"

FP4_BEGIN_C

/* After the panels, the workspace has a flag for each warp, and then each warp's f32 sums. */
#define FP4_MOST_FLAGS 4096

#define FP4_SHORTEST_RUN 4 /* steps */

/* Sets `blocks`, `dealt_tiles` and `run_steps`. Unless it `deals`, all tiles are whole. */
fp4_status fp4_schedule(const fp4_plan *plan, int deals, fp4_tiling *tiling, fp4_error *error);

int64_t fp4_handover_bytes(const fp4_plan *plan, const fp4_tiling *tiling);

float fp4_schedule_replay(const fp4_plan *plan, const fp4_product *product, int64_t row,
                          int64_t col);

FP4_END_C
#endif
