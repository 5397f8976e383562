#include "kernels/cpu/openblas.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* OpenBLAS gives a CPU model newer than itself, or one that the environment names, kernels that can
 * be several times slower. A yardstick must not be handicapped, so it gets the best that can run.
 */
static const char *tuned_core(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
        return "SkylakeX";
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return __builtin_cpu_is("amd") ? "Zen" : "Haswell";
#endif
    return NULL;
}

static void set_variable(const char *name, const char *value) {
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

/* OpenBLAS reads its settings from the environment as it loads. */
static void *open_library(void) {
    struct {
        const char *name, *value;
        char *former;
    } settings[] = {
        {"OPENBLAS_CORETYPE", tuned_core(), NULL},
        /* Idle threads poll for 2^20 cycles only, so as not to slow whatever is timed next. */
        {"OPENBLAS_THREAD_TIMEOUT", "20", NULL},
    };
    for (int i = 0; i < FP4_COUNT(settings); i++) {
        const char *former = getenv(settings[i].name);
        settings[i].former = former ? strdup(former) : NULL;
        set_variable(settings[i].name, settings[i].value);
    }
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    for (int i = 0; i < FP4_COUNT(settings); i++) {
        set_variable(settings[i].name, settings[i].former);
        free(settings[i].former);
    }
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
