/* The values of the parameter `fault` in each broken plugin. With 0, each is a correct kernel. */
#ifndef FP4_TESTS_PLUGINS_FAULTS_H
#define FP4_TESTS_PLUGINS_FAULTS_H

enum arithmetic_fault {
    WRONG_BIT = 1,
    STRAY_NAN,
    NIBBLE_ORDER,
    K_RANGE,
    TRANSPOSED,
    SCALE_LAYOUT,
    NARROW_PARTIALS,
    WRONG_REPLAY,
    WEIGHT_LAYOUT, /* this and the next three: mxfp4-mm only */
    TIE_RULE,
    SCALE_RULE,
    UNQUANTIZED_A,
    SCALE_DECODE, /* this and the next: NVFP4 only */
    GLOBAL_SCALE,
    SWAPPED_GATE /* nvfp4-dual only */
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
    NONDETERMINISTIC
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
