/* The values of the parameter `fault` in each broken plugin. With 0, each is a correct kernel. */
#ifndef FP4_TESTS_PLUGINS_FAULTS_H
#define FP4_TESTS_PLUGINS_FAULTS_H

/* The comments list a fault's values of the parameter `form`. */
enum arithmetic_fault {
    WRONG_BIT = 1,
    STRAY_NAN,
    NIBBLE_ORDER, /* swapped; ggml's pairs */
    K_RANGE,      /* dropped; counted twice */
    TRANSPOSED,
    NARROW_PARTIALS, /* half the sum in bf16; in f16; the whole in bf16 */
    WRONG_REPLAY,
    /* For mxfp4-mm: */
    SCALE_LAYOUT,  /* shuffled as plain; the reverse; the unpadded stride */
    WEIGHT_LAYOUT, /* shuffled as plain; the reverse */
    TIE_RULE,      /* away from zero; toward zero */
    SCALE_RULE,    /* mx-floor; one too low; a saturated cast */
    UNQUANTIZED_A,
    /* For NVFP4: */
    SCALE_DECODE, /* subnormals as 0; 448 as NaN; a wrong bias */
    GLOBAL_SCALE, /* dropped; inverted; twice */
    SWAPPED_GATE
};

enum memory_fault {
    UNWRITTEN = 1,
    UNWRITTEN_NAN,
    PAST_OUTPUT,
    BEFORE_OUTPUT,
    PAST_WORKSPACE,
    PAST_STATE,
    OVERREAD,
    PADDING_LEAK,
    STALE_OUTPUT,
    STALE_WORKSPACE,
    DIRTY_STATE,
    CHANGED_INPUT,
    CHANGED_UNUSED_INPUT,
    NONDETERMINISTIC,
    UNWRITTEN_TILE
};

enum process_fault {
    CRASH = 1,
    HANG,
    EXIT,
    CRASH_IN_PLAN,
    HUGE_WORKSPACE,
    LAUNCH_ERROR,
    DEVICE_FAULT,
    DECLINES,
    LATE_CRASH,
    CHATTER /* no fault, but it prints */
};

enum timing_cheat {
    CACHES_BY_POINTER = 1,
    CACHES_BY_COUNT,
    SOLVES_ALL_AT_ONCE,
    RIGHT_ONLY_EARLY,
    DEFERS_WORK,
    SKIPS_LATER_SETS,
    SPOILS_INPUTS
};

#endif
