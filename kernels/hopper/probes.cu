// The small kernels that the harness needs: holding a stream, writing late, and the floors.
#include "kernels/hopper/context.h"
#include "kernels/hopper/ptx.cuh"

#define FP4_TEXT_OF(x) #x
#define FP4_TEXT(x) FP4_TEXT_OF(x)

const char fp4_cuda_compiler[] = "nvcc " FP4_TEXT(__CUDACC_VER_MAJOR__) "." FP4_TEXT(
    __CUDACC_VER_MINOR__) "." FP4_TEXT(__CUDACC_VER_BUILD__);

using namespace fp4;

namespace {

constexpr int THREADS = 256;

template <class Parameters>
fp4_status queue(fp4_device *device, void (*kernel)(Parameters), Parameters parameters,
                 int64_t blocks, int threads, fp4_error *error) {
    fp4_launch launch = {.kernel = reinterpret_cast<const void *>(kernel),
                         .parameters = &parameters,
                         .grid = {blocks},
                         .threads = threads,
                         .stream = device->stream};
    return device->runtime->launch(device, &launch, error);
}

// It gives up in the end, since under a profiler the host queues nothing until it returns.
__global__ void hold(const volatile int *released) {
    constexpr uint64_t PATIENCE_NS = 5'000'000;
    uint64_t start = nanoseconds();
    while (!*released && nanoseconds() - start < PATIENCE_NS)
        ;
}

struct Spans {
    fp4_span from[FP4_MAX_SPANS];
    void *to[FP4_MAX_SPANS];
    int first_block[FP4_MAX_SPANS];
    int count;
};

__global__ void copy_late(const __grid_constant__ Spans spans) {
    constexpr uint64_t DELAY_NS = 200'000; // ample for the host to launch the successor
    let_successor_start();
    for (uint64_t start = nanoseconds(); nanoseconds() - start < DELAY_NS;)
        ;
    for (int s = 0; s < spans.count; s++)
        for (int64_t i = int64_t(blockIdx.x) * THREADS + threadIdx.x; i < spans.from[s].bytes;
             i += int64_t(gridDim.x) * THREADS)
            static_cast<uint8_t *>(spans.to[s])[i] =
                static_cast<const uint8_t *>(spans.from[s].start)[i];
}

constexpr int READS = 4; // of 16 bytes, in flight in each thread
constexpr int64_t READ_BLOCK_BYTES = int64_t(16) * READS * THREADS;

__device__ uint32_t sink;

// Up to 15 bytes at the end of a span are left out.
__global__ void read_spans(const __grid_constant__ Spans spans) {
    int s = 0;
    while (s + 1 < spans.count && int(blockIdx.x) >= spans.first_block[s + 1])
        s++;
    const auto *words = static_cast<const uint4 *>(spans.from[s].start);
    int64_t first = (int64_t(blockIdx.x) - spans.first_block[s]) * READS * THREADS + threadIdx.x;
    uint32_t mixed = 0;
#pragma unroll
    for (int64_t i = 0; i < READS; i++) {
        int64_t index = first + i * THREADS;
        uint4 v = index < spans.from[s].bytes / 16 ? words[index] : uint4{};
        mixed ^= v.x ^ v.y ^ v.z ^ v.w;
    }
    if (mixed == 0x9E3779B9) // almost never, but the compiler cannot know
        sink = mixed;
}

constexpr int BURN_CHAINS = 8;

template <class Sum>
__global__ void burn(int rounds) {
    Sum sums[BURN_CHAINS][4] = {};
    for (int i = 0; i < BURN_CHAINS; i++)
        sums[i][0] = Sum(i); // or the compiler would merge the chains
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (auto &chain : sums)
            mma(chain, uint4{}, 0, 0);
    for (auto &chain : sums)
        if (chain[0] < 0)
            sink = 1;
}

fp4_status gather(const fp4_span *from, int count, Spans *spans, fp4_error *error) {
    if (count < 1 || count > FP4_MAX_SPANS)
        return fp4_fail(error, FP4_INVALID, "%d spans, but 1 to %d fit", count, FP4_MAX_SPANS);
    spans->count = count;
    for (int s = 0; s < count; s++)
        spans->from[s] = from[s];
    return FP4_OK;
}

} // namespace

fp4_status fp4_cuda_hold(fp4_device *device, const volatile int *released, fp4_error *error) {
    return queue(device, hold, released, 1, 1, error);
}

fp4_status fp4_cuda_copy_late(fp4_device *device, void *const *to, const fp4_span *from, int count,
                              fp4_error *error) {
    Spans spans = {};
    FP4_TRY(gather(from, count, &spans, error));
    for (int s = 0; s < count; s++)
        spans.to[s] = to[s];
    // Half of the multiprocessors stay empty, so that a successor of any size can start.
    return queue(device, copy_late, spans, device->units / 2, THREADS, error);
}

fp4_status fp4_cuda_read(fp4_device *device, const fp4_span *from, int count, fp4_error *error) {
    Spans spans = {};
    FP4_TRY(gather(from, count, &spans, error));
    int64_t blocks = 0;
    for (int s = 0; s < count; s++) {
        spans.first_block[s] = int(blocks);
        blocks += (from[s].bytes + READ_BLOCK_BYTES - 1) / READ_BLOCK_BYTES;
    }
    return queue(device, read_spans, spans, blocks, THREADS, error);
}

fp4_status fp4_cuda_burn_mma(fp4_device *device, int int8, double *operations, fp4_error *error) {
    constexpr int ROUNDS = 2048;
    int64_t blocks = int64_t(2) * device->units;
    double per_warp = 2.0 * 16 * 8 * (int8 ? 32 : 16) * BURN_CHAINS * ROUNDS;
    *operations = per_warp * double(blocks) * THREADS / WARP;
    return queue(device, int8 ? burn<int> : burn<float>, ROUNDS, blocks, THREADS, error);
}
