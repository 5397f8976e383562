// Half of the warpgroups run some steps behind the others. While one half is in the gate, the other
// has the tensor cores, for the end of this tile or the start of the next. That needs several tiles
// for each unit. Any shape, on sm_90.
#include "kernels/hopper/persistent.cuh"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/hopper/09_staggered",
    .idea = "stagger the warpgroups, so that one half's gate overlaps the other's multiplies",
    .parameters = {FP4_STAGGERED_PARAMETERS},
    .plan = fp4_plan_persistent,
    .launch = fp4::launch_persistent<fp4::NvDual>,
    .replay = fp4_schedule_replay,
};
