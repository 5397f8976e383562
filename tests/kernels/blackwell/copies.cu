// Built for sm_90a sm_100a sm_120a.
#include "tests/kernels/blackwell/copies.h"

#include "kernels/blackwell/device.cuh"

using namespace fp4::blackwell;

namespace {

struct Job {
    fp4_tensor_map_bytes map;
    const void *run;
    copies_result *result;
    int place[3];
    uint32_t box_bytes;
};

FP4_DEVICE uint32_t state_of(uint32_t barrier) {
    return has_passed(barrier, 0) | has_passed(barrier, 1) << 1;
}

FP4_DEVICE void copy_and_watch(const Job &job) {
    if (thread_index() != 0)
        return;
    constexpr uint32_t RUN_BYTES = 4 * COPIES_RUN_WORDS;
    uint32_t start = (dynamic_shared() + 1023) & ~1023U, barrier = start + 4 * COPIES_WORDS;
    uint32_t *states = job.result->states;
    for (int i = 0; i < COPIES_WORDS; i++)
        shared_at<uint32_t>(start + 4 * i) = COPIES_FILLER;
    init_barrier(barrier, 2);
    publish_barriers();
    states[0] = state_of(barrier);
    arrive(barrier);
    states[1] = state_of(barrier);
    arrive(barrier);
    states[2] = state_of(barrier);

    // All have arrived, but the bytes hold the phase open.
    arrive_expecting(barrier, job.box_bytes);
    arrive_expecting(barrier, RUN_BYTES);
    states[3] = state_of(barrier);
    copy_box(start, job.map, job.place[0], job.place[1], job.place[2], barrier);
    states[4] = state_of(barrier);
    copy_bytes(barrier - RUN_BYTES, job.run, RUN_BYTES, barrier);
    states[7] = state_of(barrier);
    await(barrier, 1);
    states[5] = state_of(barrier);
    arrive(barrier);
    arrive(barrier);
    states[6] = state_of(barrier);
    for (int i = 0; i < COPIES_WORDS; i++)
        job.result->shared[i] = shared_at<uint32_t>(start + 4 * i);
}

} // namespace

FP4_KERNEL(watch, WARP, Job, copy_and_watch);

#ifndef __CUDACC__
fp4_status copies_launch(fp4_device *device, const fp4_boxed_array *array, const int *place,
                         copies_result *result, fp4_error *error) {
    Job job = {.run = array->start,
               .result = result,
               .place = {place[0], place[1], place[2]},
               .box_bytes = uint32_t(4 * array->box[0] * array->box[1] * array->box[2])};
    FP4_TRY(fp4_blackwell_map(device, array, &job.map, error));
    return watch.queue(device, job,
                       {.shared_bytes = 4 * COPIES_WORDS + 2048, .stream = device->stream}, error);
}
#endif
