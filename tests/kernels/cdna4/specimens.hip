#include "tests/kernels/cdna4/specimens.h"

#include "kernels/cdna4/quantize.hpp"

static __device__ void cross_lanes(uint32_t *words) {
    __shared__ unsigned total;
    unsigned self = threadIdx.x;
    if (self == 0)
        total = 0;
    __syncthreads();
    atomicAdd(&total, self);
    __syncthreads();
    uint32_t *mine = words + 8 * self;
    mine[0] = total;
    mine[1] = __shfl(self, 3, 16);
    mine[2] = __shfl_xor(self, 5);
    mine[3] = __shfl_down(self, 2, 8);
    mine[4] = __shfl_up(self, 1);
    mine[5] = uint32_t(__ballot(self % 64 >= 60) >> 32);
    mine[6] = __any(self == 70) + 2 * __all(self < 100);
    mine[7] = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(0x11223344, 5, -100, 3, 2);
}

static __global__ void run(specimen which, uint32_t *words) {
    HIP_DYNAMIC_SHARED(uint32_t, lds)
    unsigned self = threadIdx.x;
    switch (which) {
    case CROSSES_LANES:
        cross_lanes(words);
        break;
    case RACES_IN_MEMORY:
        words[0] = self / 64;
        break;
    case READS_PAST_THE_END:
        words[self] = words[SPECIMEN_WORDS - 100 + self];
        break;
    case WRITES_PAST_LDS:
        lds[self + 1] = self;
        break;
    case READS_FRESH_LDS:
        words[self] = lds[self];
        break;
    case OVERWRITES_READ_LDS:
        lds[self] = self;
        __syncthreads();
        words[self] = lds[self ^ 64];
        lds[self] = 0;
        break;
    case SHARES_A_WORD_OF_LDS:
        lds[self % 64] = self;
        break;
    case SPLITS_AT_A_SHUFFLE:
        if (self % 2)
            words[self] = __shfl_xor(self, 1);
        else
            words[self] = __shfl_xor(self, 2);
        break;
    case SKIPS_A_SHUFFLE:
        if (self != 77)
            words[self] = __shfl_xor(self, 1);
        break;
    case SKIPS_A_BARRIER:
        if (self < 64)
            __syncthreads();
        break;
    case CONVERTS_WITHOUT_SCALE:
        words[self] = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(0, 1, 1, 0, 0);
        break;
    }
}

void specimen_launch(fp4_device *device, specimen which, uint32_t *words) {
    hipLaunchKernelGGL(run, 1, SPECIMEN_THREADS, 4 * SPECIMEN_THREADS,
                       static_cast<hipStream_t>(device->stream), which, words);
}

static __global__ void quantize_row(fp4::Call call, uint8_t *codes, uint8_t *scales) {
    int block = int(blockIdx.x * 64 + threadIdx.x);
    fp4::Block result = fp4::quantize(call, 0, block);
    reinterpret_cast<fp4::Words *>(codes)[block] = result.codes;
    scales[block] = uint8_t(result.scale);
}

void specimen_quantize(fp4_device *device, const uint16_t *values, int blocks, uint8_t *codes,
                       uint8_t *scales) {
    fp4::Call call = {.args = {.a_bf16 = values}, .m = 1, .k = 32 * blocks};
    hipLaunchKernelGGL(quantize_row, blocks / 64, 64, 0, static_cast<hipStream_t>(device->stream),
                       call, codes, scales);
}
