#include "kernels/cpu/openblas.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* OpenBLAS picks kernels by CPU model, and gives a model newer than itself SSE kernels, at a
 * fraction of the speed. These are its best sgemm kernels for each instruction set. */
static const char *tuned_core(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
        return "SkylakeX";
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return __builtin_cpu_is("amd") ? "Zen" : "Haswell";
#endif
    return NULL;
}

/* OpenBLAS reads its settings as it loads. Those that the user has made stand. */
static void *open_library(void) {
    struct {
        const char *name, *value;
    } settings[] = {
        {"OPENBLAS_CORETYPE", tuned_core()},
        /* Idle threads poll for 2^20 cycles, not 2^28, which would slow whatever is timed next. */
        {"OPENBLAS_THREAD_TIMEOUT", "20"},
    };
    for (int i = 0; i < FP4_COUNT(settings); i++)
        if (!settings[i].value || getenv(settings[i].name) ||
            setenv(settings[i].name, settings[i].value, 0) != 0)
            settings[i].value = NULL;
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    for (int i = 0; i < FP4_COUNT(settings); i++)
        if (settings[i].value)
            unsetenv(settings[i].name);
    return library;
}

fp4_status fp4_openblas_load(fp4_openblas *openblas, int threads, fp4_error *error) {
    if (openblas->sgemm)
        return FP4_OK;
    void *library = open_library();
    if (!library)
        return fp4_fail(error, FP4_UNSUPPORTED, "OpenBLAS was not found (libopenblas.so.0)");
    void *sgemm = dlsym(library, "cblas_sgemm");
    void (*set_threads)(int) = (void (*)(int))dlsym(library, "openblas_set_num_threads");
    int (*get_threads)(void) = (int (*)(void))dlsym(library, "openblas_get_num_threads");
    char *(*config)(void) = (char *(*)(void))dlsym(library, "openblas_get_config");
    char *(*core)(void) = (char *(*)(void))dlsym(library, "openblas_get_corename");
    dlclose(library); /* it stays loaded, with its threads */
    if (!sgemm || !set_threads || !get_threads || !config || !core ||
        strstr(config(), "USE64BITINT"))
        return fp4_fail(error, FP4_UNSUPPORTED, "libopenblas.so.0 has no 32-bit CBLAS interface");
    set_threads(threads);
    char version[32] = "";
    (void)sscanf(config(), "OpenBLAS %31s", version);
    (void)snprintf(openblas->description, sizeof openblas->description,
                   "OpenBLAS %s, %s kernels, %d threads", version, core(), get_threads());
    openblas->sgemm = (__typeof__(openblas->sgemm))sgemm;
    return FP4_OK;
}
