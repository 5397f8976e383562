/* The stand-in's launches: from nvcc's function for a kernel to the same kernel on the model. */
#include <cuda_runtime_api.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/blackwell/blackwell.h"
#include "reference/tensor_core.h"
#include "tests/plugins/blackwell/card/stand_in.h"

/* As a Kernel of kernels/blackwell/device.cuh begins. */
typedef struct both_forms {
    fp4_blackwell_kernel on_model;
    const void *const *on_card;
} both_forms;

typedef struct job {
    char parameters[768];
    fp4_launch launch;
} job;

/* Looks through the program's data for the kernel whose card form is launch->kernel. */
__attribute__((no_sanitize("address", "undefined"))) static int
find_kernel(struct dl_phdr_info *program, size_t size, void *launch) {
    (void)size;
    const void **kernel = &((fp4_launch *)launch)->kernel, *function = *kernel;
    *kernel = NULL;
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &program->dlpi_phdr[i];
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_W))
            continue;
        uintptr_t start = program->dlpi_addr + part->p_vaddr, end = start + part->p_filesz;
        for (uintptr_t at = (start + 7) & ~(uintptr_t)7; at + sizeof(both_forms) <= end; at += 8) {
            const both_forms *forms = (const both_forms *)at; // NOLINT(performance-no-int-to-ptr)
            if (forms->on_model.mark == FP4_BLACKWELL_KERNEL_MARK && *forms->on_card == function)
                *kernel = forms;
        }
    }
    return 1;
}

/* The floors' kernels take only a count, and far too long on the model. */
static void run_kernel(void *state) {
    job *one = state;
    const fp4_blackwell_kernel *kernel = one->launch.kernel;
    one->launch.parameters = one->parameters;
    if (kernel && kernel->parameter_bytes > (int64_t)sizeof(int) &&
        stand_in_model()->runtime->launch(stand_in_model(), &one->launch, NULL) != FP4_OK)
        abort();
}

static size_t shared_limit = 48 << 10;

cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value) {
    if (attr == cudaFuncAttributeMaxDynamicSharedMemorySize)
        shared_limit = (size_t)value;
    return func ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args) {
    job one = {.launch = {.kernel = func,
                          .grid = {config->gridDim.x, config->gridDim.y, config->gridDim.z},
                          .threads = (int)config->blockDim.x,
                          .shared_bytes = (int)config->dynamicSmemBytes}};
    if (config->dynamicSmemBytes > shared_limit || !config->stream)
        return cudaErrorInvalidValue;
    dl_iterate_phdr(find_kernel, &one.launch);
    const fp4_blackwell_kernel *kernel = one.launch.kernel;
    if (kernel)
        memcpy(one.parameters, args[0], (size_t)kernel->parameter_bytes);
    stand_in_queue(run_kernel, &one, sizeof one);
    return cudaSuccess;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void __real_fp4_blackwell_multiply(const fp4_matrix *a, const fp4_matrix *b, float *sums);

void __wrap_fp4_blackwell_multiply(const fp4_matrix *a, const fp4_matrix *b, float *sums) {
    if (!getenv("STAND_IN_ROUNDS")) {
        __real_fp4_blackwell_multiply(a, b, sums);
        return;
    }
    for (int64_t row = 0; row < a->rows; row++)
        for (int64_t col = 0; col < b->rows; col++)
            *sums++ += fp4_blackwell_dot(a, row, b, col);
}

/* The driver and cuBLASLt are found in the program itself. */
void *__real_dlopen(const char *path, int flags);

void *__wrap_dlopen(const char *path, int flags) {
    int is_ours = path && (strstr(path, "libcuda.so") || strstr(path, "libcublasLt.so"));
    return __real_dlopen(is_ours ? NULL : path, flags);
}

/* What nvcc's objects call as the program starts. */
#define IGNORE(name) void name(void) __attribute__((alias("ignore")));
static void ignore(void) {}
IGNORE(__cudaRegisterFatBinary)
IGNORE(__cudaRegisterFatBinaryEnd)
IGNORE(__cudaRegisterFunction)
IGNORE(__cudaRegisterVar)
IGNORE(__cudaUnregisterFatBinary)
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
