/* The quantizer's speed on one core, as CSV: quantize [LIBGGML_BASE]
 * Given ggml's shared library, it also times that one's MXFP4 quantizer on the same values. */
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "experiments/harness/data/random.h"
#include "experiments/results/stamp.h"
#include "kernels/cpu/host.h"
#include "reference/fp4lab.h"
#include "reference/simd.h"
#include "support/csv.h"

enum { SIDE = 4096, COUNT = SIDE * SIDE, RUNS = 15 };

typedef struct buffers {
    uint16_t bf16[COUNT], f16[COUNT];
    float f32[COUNT];
    uint8_t output[COUNT];
    fp4_bell normal;
} buffers;

/* Of this thread, so that other work on the machine counts for little. */
static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void fill(buffers *b) {
    fp4_random random = {1};
    fp4_bell_init(&b->normal, 0, 1);
    fp4_bell_draw(&b->normal, &random, b->bf16, COUNT);
    for (int64_t i = 0; i < COUNT; i++) {
        /* The wider types get bits that bf16 lacks. */
        float extra = 1 + (float)fp4_random_below(&random, 1 << 16) * 0x1p-24F;
        b->f32[i] = fp4_bf16_value(b->bf16[i]) * extra;
        b->f16[i] = fp4_f16_round(b->f32[i]);
    }
}

static void print_rate(fp4_dtype type, double best) {
    printf("%.2f,", COUNT * (double)fp4_dtype_size(type) / best / 1e9);
}

static void print_conditions(void) {
    fp4_device cpu = {0};
    char text[1024];
    fp4_cpu_describe(&cpu);
    (void)snprintf(
        text, sizeof text,
        "GB/s of input on one core of %s (%s, %s, commit %s): %dx%d normal values, best of %d.",
        cpu.name, fp4_isa_name(fp4_isa_best()), cpu.compiler, fp4_build_commit(), SIDE, SIDE, RUNS);
    fp4_csv_write_text(stdout, text);
}

/* The recipes take turns, so that a busy spell on the machine cannot spoil all the runs of one. */
static fp4_status time_recipes(buffers *b, fp4_error *error) {
    const void *values[] = {[FP4_BF16] = b->bf16, [FP4_F16] = b->f16, [FP4_F32] = b->f32};
    enum { TYPES = FP4_COUNT(values), CASES = FP4_RECIPE_COUNT * TYPES };
    double best[CASES];
    for (int i = 0; i < CASES; i++)
        best[i] = INFINITY;
    for (int run = 0; run < RUNS * CASES; run++) {
        int i = run % CASES;
        fp4_floats input = {(fp4_dtype)(i % TYPES), SIDE, SIDE, values[i % TYPES]};
        fp4_matrix result;
        double start = seconds();
        FP4_TRY(fp4_quantize((fp4_recipe)(i / TYPES), &input, NULL, b->output,
                             b->output + COUNT / 2, &result, 1, error));
        best[i] = fmin(best[i], seconds() - start);
    }
    for (int recipe = 0; recipe < FP4_RECIPE_COUNT; recipe++) {
        printf("%s,", fp4_recipe_name((fp4_recipe)recipe));
        for (int type = 0; type < TYPES; type++)
            print_rate((fp4_dtype)type, best[recipe * TYPES + type]);
        if (recipe == 0)
            print_conditions();
        printf("\n");
    }
    return FP4_OK;
}

static fp4_status time_ggml(buffers *b, const char *path, fp4_error *error) {
    typedef void (*quantizer)(const float *values, void *blocks, int64_t count);
    void *library = dlopen(path, RTLD_NOW);
    quantizer quantize = library ? (quantizer)dlsym(library, "quantize_row_mxfp4_ref") : NULL;
    if (!quantize)
        return fp4_fail(error, FP4_IO_ERROR, "%s", dlerror());
    double best = INFINITY;
    for (int run = 0; run < RUNS; run++) {
        double start = seconds();
        quantize(b->f32, b->output, COUNT);
        best = fmin(best, seconds() - start);
    }
    printf("ggml MXFP4,,,");
    print_rate(FP4_F32, best);
    printf("\n");
    return FP4_OK;
}

static fp4_status time_all(buffers *b, const char *ggml, fp4_error *error) {
    fill(b);
    printf("quantizer,bf16,f16,f32,conditions\n");
    FP4_TRY(time_recipes(b, error));
    return ggml ? time_ggml(b, ggml, error) : FP4_OK;
}

int main(int argc, char **argv) {
    fp4_error error = {"out of memory"};
    buffers *b = malloc(sizeof *b);
    fp4_status status = b ? time_all(b, argc > 1 ? argv[1] : NULL, &error) : FP4_NO_MEMORY;
    free(b);
    if (status != FP4_OK)
        (void)fprintf(stderr, "quantize: %s\n", error.text);
    return status == FP4_OK ? 0 : 2;
}
