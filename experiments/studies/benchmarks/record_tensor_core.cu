// Records single steps of a Hopper card's matrix unit at the ends of f32's range, for
// tests/golden/hopper-steps. Usage: record_tensor_core FOLDER
// Built for sm_90a.
#include <algorithm>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/hopper/isa/wgmma.cuh"
#include "reference/formats.h"
extern "C" {
#include "experiments/harness/data/random.h"
#include "experiments/tensors/npy.h"
}

using namespace fp4;

constexpr int GROUP = 16, STEPS_OF_A_KIND = 320;

struct Operands {
    uint16_t a[GROUP], b[GROUP];
};

// The accumulator, and what each instruction made of it. For f16 the last two are mma.sync's.
struct Sums {
    float before, mma, wgmma;
};

static FP4_DEVICE uint32_t pair_at(const uint16_t *values, int pair) {
    return values[2 * pair] | uint32_t(values[2 * pair + 1]) << 16;
}

static FP4_DEVICE void mma_f16(float (&sums)[4], uint4 left, uint32_t right0, uint32_t right1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right0), "r"(right1));
}

static FP4_DEVICE float through_wgmma(float c, uint4 left, const uint16_t *b) {
    uint32_t panel = dynamic_shared();
    int row = int(threadIdx.x) / 8, pair = int(threadIdx.x) % 8;
    shared_at<uint32_t>(panel + panel_offset(row, pair / 4) + pair % 4 * 4) = pair_at(b, pair);
    publish_shared();
    __syncthreads();
    float sums[2][4] = {{c, c, c, c}, {c, c, c, c}};
    pin(sums);
    pin(left);
    wgmma_fence();
    wgmma(sums, left, PanelCursor::at(panel));
    wgmma_commit();
    wgmma_wait<0>();
    pin(sums);
    return sums[0][0];
}

// A block takes one step, with the same operands in every row and column.
static __global__ void take_steps(bool f16, const Operands *operands, Sums *results) {
    const Operands &step = operands[blockIdx.x];
    float c = results[blockIdx.x].before, sums[4] = {c, c, c, c};
    int low = quad_lane(), high = low + 4;
    uint4 left = {pair_at(step.a, low), pair_at(step.a, low), pair_at(step.a, high),
                  pair_at(step.a, high)};
    if (f16)
        mma_f16(sums, left, pair_at(step.b, low), pair_at(step.b, high));
    else
        mma(sums, left, pair_at(step.b, low), pair_at(step.b, high));
    float last = f16 ? sums[3] : through_wgmma(c, left, step.b);
    if (threadIdx.x == 0) {
        results[blockIdx.x].mma = sums[0];
        results[blockIdx.x].wgmma = last;
    }
}

enum Shape {
    SCATTERED,  // terms of any sign, up to `spread` binades under the top
    ONE_SIGN,   // the same, adding up
    CANCELLING, // two of them are at the top and cancel
    LADDER,     // a power of two less one term, `spread` or more binades lower: is that kept?
    BRIM,       // a sum near FLT_MAX, and products around its last bit
    ZEROS,      // of either sign, also against large operands
    SPECIAL     // Inf and NaN among scattered terms
};

struct Kind {
    Shape shape;
    int least_top, most_top, spread;
};

static const Kind BF16_KINDS[] = {
    {SCATTERED, 124, 130, 4},    {ONE_SIGN, 122, 128, 3},   {CANCELLING, 126, 156, 28},
    {CANCELLING, 150, 254, 30},  {BRIM, 98, 106, 3},        {SCATTERED, -134, -120, 12},
    {SCATTERED, -156, -134, 10}, {ONE_SIGN, -160, -146, 3}, {CANCELLING, -135, -105, 30},
    {LADDER, -149, -124, 12},    {LADDER, -138, -124, 20},  {LADDER, -20, 20, 20},
    {ZEROS, -266, -140, 4},      {SPECIAL, 100, 200, 8}};
static const Kind F16_KINDS[] = {{SCATTERED, -48, -24, 10}, {SCATTERED, -10, 30, 28},
                                 {LADDER, -24, 0, 20},      {BRIM, 20, 30, 3},
                                 {ZEROS, -48, 0, 4},        {SPECIAL, 0, 30, 8}};

struct Drawing {
    fp4_dtype type;
    fp4_random random;

    int between(int least, int most) { return least + fp4_random_below(&random, most - least + 1); }
    bool one_in(int count) { return between(1, count) == 1; }
    float sign() { return one_in(2) ? 1.0F : -1.0F; }

    float significand(int bits) {
        int all = (1 << bits) - 1, fraction = one_in(4) ? all * between(0, 1) : between(0, all);
        return 1 + ldexpf(float(fraction), -bits);
    }
    float sum(int exponent) { return ldexpf(significand(23), exponent < 127 ? exponent : 127); }

    void set(Operands &step, int i, float a, float b) const {
        fp4_store(type, step.a, i, a);
        fp4_store(type, step.b, i, b);
    }
    // The exponent is split at random, so that operands are subnormal at times.
    void product(Operands &step, int i, int exponent, float a, float b) {
        int least = type == FP4_F16 ? -24 : -133, most = type == FP4_F16 ? 15 : 127;
        exponent = std::max(exponent, 2 * least);
        int first = between(std::max(least, exponent - most), std::min(most, exponent - least));
        set(step, i, ldexpf(a, first), ldexpf(b, exponent - first));
    }
    void any_product(Operands &step, int i, int exponent, float with_sign) {
        int bits = type == FP4_F16 ? 10 : 7;
        float a = with_sign * significand(bits);
        product(step, i, exponent, a, significand(bits));
    }
};

static float scatter(Drawing &draw, const Kind &kind, int top, Operands &step) {
    float sign = draw.sign();
    for (int left = draw.between(1, GROUP); left > 0; left--) {
        int exponent = top - draw.between(0, kind.spread), place = draw.between(0, GROUP - 1);
        draw.any_product(step, place, exponent, kind.shape == ONE_SIGN ? sign : draw.sign());
    }
    if (kind.shape != ONE_SIGN)
        sign = draw.sign();
    return sign * (draw.one_in(3) ? 0 : draw.sum(top - draw.between(0, kind.spread)));
}

static float ladder(Drawing &draw, const Kind &kind, int top, Operands &step) {
    float sign = draw.sign();
    draw.product(step, draw.between(0, 7), top - kind.spread - draw.between(0, 10), -sign, 1);
    if (draw.one_in(3))
        return ldexpf(sign, top);
    draw.product(step, draw.between(8, 15), top, sign, 1);
    return 0;
}

static float zeros(Drawing &draw, int top, Operands &step) {
    bool negative = draw.one_in(2);
    for (int i = 0; i < GROUP; i++)
        draw.set(step, i, negative ? -0.0F : draw.sign() * 0, draw.one_in(2) ? 0 : 0x1p15F);
    if (draw.one_in(2))
        draw.any_product(step, draw.between(0, GROUP - 1), top, draw.sign());
    float sign = draw.sign();
    return sign * (draw.one_in(4) ? draw.sum(draw.between(-149, -120)) : 0);
}

static float draw_step(Drawing &draw, const Kind &kind, Operands &step) {
    int top = draw.between(kind.least_top, kind.most_top), place = draw.between(0, GROUP - 1);
    if (kind.shape == LADDER)
        return ladder(draw, kind, top, step);
    if (kind.shape == ZEROS)
        return zeros(draw, top, step);
    float sum =
        scatter(draw, kind, kind.shape == CANCELLING ? top - draw.between(0, 26) : top, step);
    if (kind.shape == CANCELLING) {
        int other = (place + draw.between(1, GROUP - 1)) % GROUP;
        draw.any_product(step, place, top, 1);
        step.a[other] = step.a[place] ^ 0x8000;
        step.b[other] = step.b[place];
    }
    if (kind.shape == BRIM)
        return copysignf(0x1.fffffep127F - float(draw.between(0, 2)) * 0x1p104F, sum);
    if (kind.shape != SPECIAL)
        return sum;
    const float specials[] = {INFINITY, -INFINITY, INFINITY, -INFINITY, NAN, 0, 1, -1};
    for (int left = draw.between(0, 2); left > 0; left--) {
        float a = specials[draw.between(0, 7)], b = specials[draw.between(0, 7)];
        draw.set(step, draw.between(0, GROUP - 1), a, b);
    }
    return draw.one_in(2) ? specials[draw.between(0, 4)] : sum;
}

static void require(bool condition, const char *cause) {
    if (!condition) {
        (void)fprintf(stderr, "record_tensor_core: %s\n", cause);
        exit(1);
    }
}

static void require(cudaError_t status) {
    require(status == cudaSuccess, cudaGetErrorString(status));
}

static void save(const char *folder, fp4_dtype type, const char *part, fp4_array array) {
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/%s.%s.npy", folder, fp4_dtype_name(type), part);
    fp4_outputs outputs = {};
    fp4_error error = {};
    fp4_status status = fp4_make_directories(folder, &error);
    if (status == FP4_OK)
        status = fp4_npy_write(&outputs, path, &array, &error);
    require(fp4_outputs_finish(&outputs, status, &error) == FP4_OK, error.text);
}

template <int KINDS>
static void record(const char *folder, fp4_dtype type, const Kind (&kinds)[KINDS]) {
    constexpr int STEPS = KINDS * STEPS_OF_A_KIND;
    static Operands operands[STEPS];
    static Sums sums[STEPS];
    Drawing draw = {type, {1}};
    for (int i = 0; i < STEPS; i++)
        sums[i].before = draw_step(draw, kinds[i / STEPS_OF_A_KIND], operands[i]);

    Operands *card_operands = nullptr;
    Sums *card_sums = nullptr;
    require(cudaMalloc(&card_operands, sizeof operands));
    require(cudaMalloc(&card_sums, sizeof sums));
    require(cudaMemcpy(card_operands, operands, sizeof operands, cudaMemcpyHostToDevice));
    require(cudaMemcpy(card_sums, sums, sizeof sums, cudaMemcpyHostToDevice));
    take_steps<<<STEPS, WARPGROUP, 16 * PANEL_ROW_BYTES>>>(type == FP4_F16, card_operands,
                                                           card_sums);
    require(cudaGetLastError());
    require(cudaMemcpy(sums, card_sums, sizeof sums, cudaMemcpyDeviceToHost));
    require(cudaFree(card_operands));
    require(cudaFree(card_sums));

    save(folder, type, "operands", {fp4_element(type), 3, {STEPS, 2, GROUP}, operands, ""});
    save(folder, type, "sums", {FP4_ELEMENT_F32, 2, {STEPS, 3}, sums, ""});
    printf("%d steps of %s\n", STEPS, fp4_dtype_name(type));
}

int main(int argc, char **argv) {
    require(argc == 2, "give the folder to write to");
    cudaDeviceProp card;
    require(cudaGetDeviceProperties(&card, 0));
    printf("%s\n", card.name);
    record(argv[1], FP4_BF16, BF16_KINDS);
    record(argv[1], FP4_F16, F16_KINDS);
    return 0;
}
