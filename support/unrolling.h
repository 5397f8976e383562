/* For vector code that is compiled once for each instruction set, which TARGET names. */
#ifndef FP4_SUPPORT_UNROLLING_H
#define FP4_SUPPORT_UNROLLING_H

#define INLINE static inline __attribute__((always_inline)) TARGET

/* For loops whose count is a constant once they are inlined, so that their arrays become registers.
 * Given a number, clang would unroll them before that. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif

#endif
