#include <string.h>

#include "kernels/cdna4/card/probes.h"
#include "tests/plugins/cdna4/stand_in.h"
#include "variants/registry.h"

static fp4_device model;
static fp4_cdna4_kernel kernels[64];
static int kernel_count;
static double now_us;

static fp4_status note_kernel(fp4_device *device, const fp4_launch *launch, fp4_error *error) {
    (void)device;
    if (kernel_count == FP4_COUNT(kernels))
        return fp4_fail(error, FP4_INVALID, "too many kernels");
    kernels[kernel_count++] = *(const fp4_cdna4_kernel *)launch->kernel;
    return FP4_OK;
}

/* This library has its own copy of the variants, and learns their kernels by launching them. */
__attribute__((constructor)) static void open_card(void) {
    (void)fp4_cdna4_model_runtime.open(&model, NULL);
    fp4_probes probes = fp4_cdna4_probes();
    memcpy(kernels, &probes, sizeof probes);
    kernel_count = sizeof probes / sizeof *kernels;
    fp4_device listener = model;
    listener.runtime = &(fp4_runtime){.target = "cdna4", .launch = note_kernel};
    for (const fp4_variant *const *variant = fp4_variants; *variant; variant++) {
        for (fp4_problem problem = 0; problem < FP4_PROBLEM_COUNT; problem++) {
            fp4_task task = {problem, {1, 16, 64, 1}, FP4_BF16, 0};
            fp4_config config = fp4_config_preset(*variant);
            fp4_plan plan;
            if (strstr((*variant)->name, fp4_problem_describe(problem)->name) &&
                fp4_plan_create(*variant, &listener, &task, &config, &plan, NULL) == FP4_OK)
                (void)plan.variant->launch(&plan, &(fp4_args){0}, NULL);
        }
    }
}

void *card_allocate(size_t bytes) {
    void *memory = NULL;
    if (bytes < (size_t)1 << 32)
        (void)model.runtime->allocate(&model, (int64_t)bytes, &memory, NULL);
    return memory;
}

void card_release(void *memory) {
    model.runtime->release(&model, memory);
}

/* The third word of the descriptor NAME.kd, or -1. */
static int64_t argument_bytes(const Elf64_Ehdr *image, const char *name) {
    const char *file = (const char *)image;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(file + image->e_shoff), *table = sections;
    while (table->sh_type != SHT_DYNSYM)
        table++;
    const Elf64_Sym *symbols = (const Elf64_Sym *)(file + table->sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        const char *symbol = file + sections[table->sh_link].sh_offset + symbols[i].st_name;
        if (strncmp(symbol, name, strlen(name)) != 0 || strcmp(symbol + strlen(name), ".kd") != 0)
            continue;
        const Elf64_Shdr *home = &sections[symbols[i].st_shndx];
        return (
            (const uint32_t *)(file + home->sh_offset + symbols[i].st_value - home->sh_addr))[2];
    }
    return -1;
}

const fp4_cdna4_kernel *card_find_kernel(const Elf64_Ehdr *image, const char *name) {
    for (const fp4_cdna4_kernel *one = kernels; one < kernels + kernel_count; one++) {
        const Elf64_Ehdr *own = one->code_object;
        if (strcmp(one->name, name) == 0 && own->e_shoff == image->e_shoff &&
            memcmp(one->code_object, (const char *)image, own->e_shoff) == 0)
            return argument_bytes(image, name) == one->parameter_bytes ? one : NULL;
    }
    return NULL;
}

static int is_kernel(const command *what, const char *prefix) {
    const fp4_cdna4_kernel *kernel = what->launch.kernel;
    return what->kind == KERNEL && strncmp(kernel->name, prefix, strlen(prefix)) == 0;
}

int card_would_hold(const command *what) {
    return is_kernel(what, "hold") && !*((const fp4_probe_call *)what->parameters)->flag;
}

static int run_kernel(command *what) {
    const int64_t *grid = what->launch.grid;
    now_us += STAND_IN_KERNEL_US + STAND_IN_BLOCK_US * (double)(grid[0] * grid[1] * grid[2]);
    if (card_would_hold(what))
        return LAUNCH_TIME_OUT;
    if (is_kernel(what, "burn")) /* it would take the model hours */
        return 0;
    what->launch.parameters = what->parameters;
    (void)model.runtime->launch(&model, &what->launch, NULL);
    return model.runtime->finish(&model, NULL) == FP4_OK ? 0 : ILLEGAL_ADDRESS;
}

int card_execute(command *what) {
    enum { FLUSH_BYTES = 256 << 20 }; /* nothing reads a fill of this size */
    switch (what->kind) {
    case FILL:
        now_us += STAND_IN_FILL_US;
        memset(what->to, what->byte, what->bytes < FLUSH_BYTES ? what->bytes : 0);
        return 0;
    case COPY:
        memcpy(what->to, what->from, what->bytes);
        return 0;
    case EVENT:
        *(double *)what->to = now_us;
        return 0;
    default:
        return run_kernel(what);
    }
}
