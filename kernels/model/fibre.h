/* Fibres: stacks of their own, and switching between them on one thread. */
#ifndef FP4_KERNELS_MODEL_FIBRE_H
#define FP4_KERNELS_MODEL_FIBRE_H

#include <stddef.h>

/* ucontext works everywhere, but makes a system call at each switch. */
#if !defined(__x86_64__) && !defined(FP4_PORTABLE_FIBRES)
#define FP4_PORTABLE_FIBRES
#endif
#ifdef FP4_PORTABLE_FIBRES
#include <ucontext.h>
#endif

enum { FP4_FIBRE_STACK_BYTES = 192 << 10 };

/* Zeroed, it has no stack, and can hold the place of the thread itself. */
typedef struct fp4_fibre {
    char *stack; /* its lowest byte, above an unmapped page */
    void (*entry)(void *argument);
    void *argument;
#ifdef FP4_PORTABLE_FIBRES
    ucontext_t context;
#else
    void *context;
#endif
} fp4_fibre;

/* The next switch to the fibre calls `entry`, which must not return. Whatever the fibre was doing
 * is dropped. 0 without memory. */
int fp4_fibre_start(fp4_fibre *fibre, void (*entry)(void *argument), void *argument);
void fp4_fibre_switch(fp4_fibre *from, fp4_fibre *to);
void fp4_fibre_free(fp4_fibre *fibre);

#endif
