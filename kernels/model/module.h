/* What the loader knows about the program or library that holds a modelled kernel. */
#ifndef FP4_KERNELS_MODEL_MODULE_H
#define FP4_KERNELS_MODEL_MODULE_H

#include "kernels/runtime.h"

typedef struct fp4_module {
    const char *path; /* empty for the program itself; NULL if no module holds the address */
    uintptr_t base;
    uintptr_t start, bytes;         /* its code, constants and variables */
    uintptr_t locals, locals_bytes; /* the calling thread's thread-local variables */
} fp4_module;

fp4_module fp4_module_of(const void *code);

/* The source lines of the call that returns to `address`, innermost first, as addr2line gives them.
 * Without that program, or without line tables, the module and the offset. */
void fp4_source_lines(const void *address, fp4_error *lines);

#endif
