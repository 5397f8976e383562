/* How many SMs a grid of clusters can use. */
#ifndef FP4_KERNELS_HOPPER_PLAN_CLUSTERS_H
#define FP4_KERNELS_HOPPER_PLAN_CLUSTERS_H

#include "kernels/variant.h"
#include "support/sizes.h"

/* A cluster of up to 8 blocks stays within one GPC, and leaves some of its SMs over. One cluster
 * too many costs a whole wave. The counts are for an H100's 132 SMs. */
static inline int64_t fp4_usable_sms(const fp4_device *device, int cluster) {
    static const int clusters[] = {132, 66, 39, 30, 22, 17, 15, 15};
    int64_t fitting = (int64_t)clusters[fp4_min(cluster, 8) - 1] * device->units / 132;
    return fp4_max(fitting, 1) * cluster;
}

#endif
