// The small kernels that the harness needs: holding a stream, writing activations, and the read
// floor.
#include "kernels/cuda/context.h"
#include "kernels/cuda/isa/arithmetic.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/writer.h"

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
    return launch_kernel(device, kernel, parameters,
                         {.grid = {blocks}, .threads = threads, .stream = device->stream}, error);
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

__device__ int span_of_block(const Spans &spans) {
    int s = 0;
    while (s + 1 < spans.count && int(blockIdx.x) >= spans.first_block[s + 1])
        s++;
    return s;
}

constexpr int64_t WRITE_BLOCK_BYTES = int64_t(16) * THREADS;

__global__ void write_spans(const __grid_constant__ Spans spans) {
    int s = span_of_block(spans);
    int64_t at = (int64_t(blockIdx.x) - spans.first_block[s]) * WRITE_BLOCK_BYTES +
                 16 * int64_t(threadIdx.x);
    const auto *from = static_cast<const uint8_t *>(spans.from[s].start);
    auto *to = static_cast<uint8_t *>(spans.to[s]);
    if (at + 16 <= spans.from[s].bytes)
        *reinterpret_cast<uint4 *>(to + at) = *reinterpret_cast<const uint4 *>(from + at);
    else
        for (; at < spans.from[s].bytes; at++)
            to[at] = from[at];
}

// Up to 15 bytes at the end of a span are left out.
__global__ void read_spans(const __grid_constant__ Spans spans) {
    int s = span_of_block(spans);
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

fp4_status gather(void *const *to, const fp4_span *from, int count, Spans *spans,
                  fp4_error *error) {
    if (count < 1 || count > FP4_MAX_SPANS)
        return fp4_fail(error, FP4_INVALID, "%d spans, but 1 to %d fit", count, FP4_MAX_SPANS);
    spans->count = count;
    for (int s = 0; s < count; s++) {
        spans->from[s] = from[s];
        spans->to[s] = to ? to[s] : nullptr;
    }
    return FP4_OK;
}

// Gives each span its blocks, and returns how many there are in all.
int64_t assign_blocks(Spans *spans, int64_t block_bytes) {
    int64_t blocks = 0;
    for (int s = 0; s < spans->count; s++) {
        spans->first_block[s] = int(blocks);
        blocks += (spans->from[s].bytes + block_bytes - 1) / block_bytes;
    }
    return blocks;
}

} // namespace

fp4_status fp4_cuda_hold(fp4_device *device, const volatile int *released, fp4_error *error) {
    return queue(device, hold, released, 1, 1, error);
}

fp4_status fp4_cuda_copy_late(fp4_device *device, void *const *to, const fp4_span *from, int count,
                              fp4_error *error) {
    Spans spans = {};
    FP4_TRY(gather(to, from, count, &spans, error));
    // Half of the multiprocessors stay empty, so that a successor of any size can start.
    return queue(device, copy_late, spans, device->units / 2, THREADS, error);
}

fp4_status fp4_cuda_read(fp4_device *device, const fp4_span *from, int count, fp4_error *error) {
    Spans spans = {};
    FP4_TRY(gather(nullptr, from, count, &spans, error));
    int64_t blocks = assign_blocks(&spans, READ_BLOCK_BYTES);
    return queue(device, read_spans, spans, blocks, THREADS, error);
}

fp4_status fp4_cuda_write(fp4_device *device, void *const *to, const fp4_span *from, int count,
                          fp4_error *error) {
    if (device->runtime->read != fp4_cuda_read)
        return FP4_UNSUPPORTED;
    Spans spans = {};
    FP4_TRY(gather(to, from, count, &spans, error));
    int64_t blocks = assign_blocks(&spans, WRITE_BLOCK_BYTES);
    return queue(device, write_spans, spans, blocks, THREADS, error);
}
