#include "tests/kernels/cdna4/specimens.h"

#include <hip/hip_ext_ocp.h>
#include <hip/hip_fp16.h>
#include <initializer_list>

#include "kernels/cdna4/model/rewritten.hpp"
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

static __device__ void move_by_dpp(uint32_t *mine, int lane) {
    mine[0] = __builtin_amdgcn_update_dpp(99, lane, 0x1B, 15, 15, false);
    mine[1] = __builtin_amdgcn_update_dpp(99, lane, 0x103, 15, 15, false);
    mine[2] = __builtin_amdgcn_update_dpp(99, lane, 0x123, 5, 3, false);
    mine[3] = __builtin_amdgcn_mov_dpp(lane, 0x140, 15, 15, false);
    mine[4] = __builtin_amdgcn_mov_dpp(lane, 0x141, 15, 15, false);
    mine[5] = __builtin_amdgcn_update_dpp(99, lane, 0x138, 15, 15, true);
    mine[6] = __builtin_amdgcn_mov_dpp(lane, 0x155, 15, 15, false);
    int sum = lane; // the usual scan
    for (int control : {0x111, 0x112, 0x114, 0x118})
        sum += __builtin_amdgcn_update_dpp(0, sum, control, 15, 15, false);
    sum += __builtin_amdgcn_update_dpp(0, sum, 0x142, 0xA, 15, false);
    mine[7] = sum + __builtin_amdgcn_update_dpp(0, sum, 0x143, 0xC, 15, false);
}

static __device__ void swap_and_swizzle(uint32_t *mine, int lane) {
    auto rows = __builtin_amdgcn_permlane16_swap(lane, 100 + lane, false, false);
    auto halves = __builtin_amdgcn_permlane32_swap(lane, 100 + lane, false, false);
    mine[0] = rows[0], mine[1] = rows[1], mine[2] = halves[0], mine[3] = halves[1];
    mine[4] = __builtin_amdgcn_ds_swizzle(lane, 0x401F);
    mine[5] = __builtin_amdgcn_ds_swizzle(lane, 0x80B1);
    mine[6] = __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0));
    mine[7] = __builtin_amdgcn_perm(0x77665544, 0x33229100, 0x080C0502);
}

// Only the odd lanes load, and only the first of them gives the right address.
static __device__ void load_into_lds(uint32_t *words, uint32_t *lds, unsigned self) {
    uint32_t *mine = words + 8 * self;
    mine[1] = 1000 + self;
    lds[self] = 0;
    __builtin_amdgcn_wave_barrier();
    if (self % 2)
        __builtin_amdgcn_global_load_lds(mine, lds + self - 2, 4, 4, 0);
    __builtin_amdgcn_s_waitcnt(0);
    mine[0] = lds[self ^ 1];
}

static __device__ void update_and_pack(uint32_t *words, unsigned self) {
    atomicMax(words, self);
    atomicMin(words + 1, self + 5);
    atomicInc(words + 2, 49);
    atomicCAS(words + 3, self == 70 ? 9 : 8, self);
    atomicSub(words + 4, 1);
    if (self > 0)
        return;
    float2 sum = make_float2(1, 2) + __half22float2(__floats2half2_rn(2049, -0.5));
    words[5] = __float_as_uint(sum.x * sum.y);
    words[6] = __amd_create_fp4x2(__amd_extract_fp4(0xA7, 1), __amd_extract_fp4(0xA7, 0));
    auto buffer = __builtin_bit_cast(fp4::model::BufferWords,
                                     __builtin_amdgcn_make_buffer_rsrc(words, 0, 28, 0x20000));
    auto pair = fp4::model::load_v2i32(buffer, 24, 0, 0);
    words[7] = pair[0] + pair[1];
}

static __global__ void run(specimen which, uint32_t *words) {
    HIP_DYNAMIC_SHARED(uint32_t, lds)
    unsigned self = threadIdx.x;
    auto buffer = __builtin_amdgcn_make_buffer_rsrc(words, 0, 8, 0x20000);
    switch (which) {
    case MOVES_BY_DPP:
        move_by_dpp(words + 8 * self, __lane_id());
        break;
    case SWAPS_AND_SWIZZLES:
        swap_and_swizzle(words + 8 * self, __lane_id());
        break;
    case UPDATES_AND_PACKS:
        update_and_pack(words, self);
        break;
    case USES_BUFFERS:
        __builtin_amdgcn_raw_buffer_store_b128(fp4::Words{1, 2, 3, 4}, buffer, 0, 32 * self, 0);
        reinterpret_cast<fp4::Words *>(words)[2 * self + 1] =
            __builtin_amdgcn_raw_buffer_load_b128(buffer, 4, 32 * self, 0);
        break;
    case LOADS_INTO_LDS:
        load_into_lds(words, lds, self);
        break;
    case LOADS_PAST_A_BUFFER:
        words[self] = __builtin_amdgcn_raw_buffer_load_b32(buffer, 0, 4 * SPECIMEN_WORDS, 0);
        break;
    case LOADS_FROM_AN_UNBOUND_BUFFER:
        buffer.flags = 0;
        words[self] = __builtin_amdgcn_raw_buffer_load_b16(buffer, 0, 0, 0);
        break;
    case LOADS_PAST_LDS:
        __builtin_amdgcn_raw_ptr_buffer_load_lds(buffer, lds + self * 4, 16, 0, 0, 0, 0);
        break;
    case ONLY_WAITS_FOR_ANOTHER_WAVEFRONT:
        lds[self] = self;
        __builtin_amdgcn_s_waitcnt(0);
        words[self] = lds[127 - self];
        break;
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
