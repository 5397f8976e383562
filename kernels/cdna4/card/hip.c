#include "kernels/cdna4/card/hip.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "libamdhip64.so.7"

/* In ROCm's root, or since ROCm 10 in a folder of it such as core-10.0. */
static void *open_installed(void) {
    const char *root = getenv("ROCM_PATH");
    root = root && *root ? root : "/opt/rocm";
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/lib/" LIBRARY, root);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);

    glob_t found = {0};
    (void)snprintf(path, sizeof path, "%s/core*/lib/" LIBRARY, root);
    (void)glob(path, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && !library; i++)
        library = dlopen(found.gl_pathv[i], RTLD_NOW | RTLD_LOCAL);
    globfree(&found);
    return library;
}

/* One that is already loaded comes first: PyTorch's wheels bring their own, and a second runtime
 * would not know its streams and pointers. It is never closed, since its threads outlive handles.
 */
static void *open_library(void) {
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD);
    if (!library)
        library = dlopen("libamdhip64.so", RTLD_NOW | RTLD_NOLOAD);
    if (!library)
        library = open_installed();
    return library ? library : dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
}

#define ENTRY(name, parameters) {#name, offsetof(fp4_hip, name)},

fp4_status fp4_hip_load(fp4_hip *hip, fp4_error *error) {
    static const struct {
        const char *name;
        size_t offset;
    } entries[] = {FP4_HIP_FUNCTIONS(ENTRY) ENTRY(hipGetErrorString, )};
    void *library = open_library();
    if (!library)
        return fp4_fail(error, FP4_UNSUPPORTED, "no AMD GPU: ROCm 7 was not found");
    for (int i = 0; i < FP4_COUNT(entries); i++) {
        void *function = dlsym(library, entries[i].name);
        if (!function)
            return fp4_fail(error, FP4_UNSUPPORTED, LIBRARY " lacks %s", entries[i].name);
        memcpy((char *)hip + entries[i].offset, (const void *)&function, sizeof function);
    }
    return FP4_OK;
}

fp4_status fp4_hip_status(const fp4_hip *hip, int result, const char *doing, fp4_error *error) {
    if (result == 0)
        return FP4_OK;
    (void)hip->hipGetLastError(); /* or a plugin would be blamed for it */
    return fp4_fail(error, result == FP4_HIP_OUT_OF_MEMORY ? FP4_NO_MEMORY : FP4_DEVICE_ERROR,
                    "HIP failed while %s: %s", doing, hip->hipGetErrorString(result));
}
