// The arithmetic floor on sm_100: the widest multiply, again and again on one stage of zeros.
// Built for sm_100a.
#include "kernels/blackwell/accumulators.cuh"
#include "kernels/blackwell/burn.h"

using namespace fp4::blackwell;

using Stage = StageOf<FP4_NVFP4, 256, 1>;
constexpr int THREADS = 2 * WARP;

static FP4_DEVICE void multiply_zeros(const int &rounds) {
    int warp = warp_index();
    Ring<Stage> ring(1);
    Stage stage = {ring.start};
    uint32_t zeros[4] = {};
    for (int offset = 16 * thread_index(); offset < Stage::BYTES; offset += 16 * THREADS)
        store_words(shared_pointer(stage.start + offset), zeros);
    publish_shared();
    Accumulators<Stage> sums(ring, warp, 1);
    if (warp == 0 && elect()) {
        for (int tile = 0; tile < 3; tile++) // one for A's rows, and two for B's
            copy_scales(sums.scales(0, tile), scales_descriptor(stage.scales(0, tile)));
        for (int round = 0; round < rounds; round++)
            tensor_multiply<FP4_NVFP4>(sums.start, codes_descriptor(stage.codes(0), 0),
                                       codes_descriptor(stage.codes(1), 0),
                                       instruction_descriptor(FP4_NVFP4, Stage::COLS, 0),
                                       sums.scales(0, 0), sums.scales(0, 1), round > 0);
        commit(ring.done());
    }
    sums.await_sums(ring);
    sums.release(warp);
}

FP4_KERNEL(burn, THREADS, int, multiply_zeros);

#ifndef __CUDACC__
const void *fp4_burn_tensor_kernel() {
    return burn.on_card ? *burn.on_card : nullptr;
}

fp4_status fp4_burn_tensor(fp4_device *device, int rounds, double *operations, fp4_error *error) {
    *operations = 2.0 * ROWS * Stage::COLS * SLICE * rounds * device->units;
    // With all of the shared memory, each SM gets one block.
    return burn.queue(device, rounds,
                      {.grid = {device->units},
                       .shared_bytes = int(device->shared_bytes),
                       .stream = device->stream},
                      error);
}
#endif
