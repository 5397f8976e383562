/* A stand-in for ROCm's runtime, libamdhip64. hip.c has its calls, and card.c the card behind them,
 * which runs kernels on the wavefront model and has a made-up clock. */
#ifndef FP4_TESTS_PLUGINS_CDNA4_STAND_IN_H
#define FP4_TESTS_PLUGINS_CDNA4_STAND_IN_H

#include <elf.h>

#include "kernels/cdna4/cdna4.h"

/* The clock, in microseconds. A kernel is slow so that a sample needs few calls. */
enum { STAND_IN_KERNEL_US = 3000, STAND_IN_BLOCK_US = 100, STAND_IN_FILL_US = 700 };

/* Some of hipError_t. */
enum {
    INVALID = 1,
    OUT_OF_MEMORY = 2,
    NO_DEVICE = 100,
    NO_BINARY = 209,
    NOT_FOUND = 500,
    NOT_READY = 600,
    ILLEGAL_ADDRESS = 700,
    LAUNCH_TIME_OUT = 702,
    CAPTURE_UNSUPPORTED = 900,
    CAPTURE_INVALIDATED = 901
};

typedef struct command {
    enum { FILL, COPY, KERNEL, EVENT } kind;
    void *to; /* an event is a double: its time, or NaN until it has happened */
    const void *from;
    size_t bytes;
    int byte;
    fp4_launch launch;
    _Alignas(16) char parameters[256];
} command;

void *card_allocate(size_t bytes);
void card_release(void *memory);

/* NULL unless the code object has the kernel, and agrees with the host on its argument's size. */
const fp4_cdna4_kernel *card_find_kernel(const Elf64_Ehdr *image, const char *name);

/* Whether this is the kernel that holds the stream, and it is not yet told to let go. */
int card_would_hold(const command *what);

int card_execute(command *what);

#endif
