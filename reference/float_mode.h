/* The reference rounds to nearest and keeps subnormals, whatever mode its caller's thread is in:
 * torch.set_flush_denormal changes it, and so does loading a library built with -ffast-math. */
#ifndef FP4_REFERENCE_FLOAT_MODE_H
#define FP4_REFERENCE_FLOAT_MODE_H

#include <stdint.h>

/* The control register itself, since <fenv.h> has no name for flush-to-zero and is too slow for
 * functions of one value. */
#if defined(__x86_64__)
enum { FP4_FLOAT_MODE_BITS = 0xE040 }; /* of MXCSR: FTZ, the rounding direction, DAZ */

static inline uint64_t fp4_float_control(void) {
    uint32_t control = 0;
    __asm__ volatile("stmxcsr %0" : "=m"(control));
    return control;
}

static inline void fp4_set_float_control(uint64_t control) {
    uint32_t word = (uint32_t)control;
    __asm__ volatile("ldmxcsr %0" : : "m"(word) : "memory");
}
#elif defined(__aarch64__)
enum { FP4_FLOAT_MODE_BITS = 0x1C00003 }; /* of FPCR: FZ, the rounding direction, AH, FIZ */

static inline uint64_t fp4_float_control(void) {
    uint64_t control = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control;
}

static inline void fp4_set_float_control(uint64_t control) {
    __asm__ volatile("msr fpcr, %0" : : "r"(control) : "memory");
}
#else
#error "fp4lab runs on x86-64 and 64-bit Arm"
#endif

/* Returns the bits that it cleared. */
static inline uint64_t fp4_enter_float_mode(void) {
    uint64_t control = fp4_float_control(), unusual = control & FP4_FLOAT_MODE_BITS;
    if (unusual)
        fp4_set_float_control(control ^ unusual);
    return unusual;
}

static inline void fp4_leave_float_mode(const uint64_t *unusual) {
    if (*unusual)
        fp4_set_float_control(fp4_float_control() | *unusual);
}

/* A compiler may move arithmetic on registers across the switch, but not across this. */
static inline float fp4_pinned(float value) {
    volatile float pinned = value;
    return pinned;
}

/* Holds until the end of the block, and in the threads that are started from it. Every public
 * function that computes with floats begins with this. */
#define FP4_DEFAULT_FLOAT_MODE                                                                     \
    __attribute__((cleanup(fp4_leave_float_mode), unused)) const uint64_t fp4_callers_mode =       \
        fp4_enter_float_mode()

#endif
