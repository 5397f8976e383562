#include "kernels/model/fibre.h"

#include <stdint.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#define HAS_ASAN 1
#elif defined(__has_feature)
#define HAS_ASAN __has_feature(address_sanitizer)
#endif
#if defined(HAS_ASAN) && HAS_ASAN
#include <sanitizer/asan_interface.h>
#define FORGET_FRAMES(stack) ASAN_UNPOISON_MEMORY_REGION(stack, FP4_FIBRE_STACK_BYTES)
#else
#define FORGET_FRAMES(stack) (void)(stack)
#endif

enum { GUARD_BYTES = 64 << 10, MAPPED_BYTES = GUARD_BYTES + FP4_FIBRE_STACK_BYTES };

#ifdef FP4_PORTABLE_FIBRES

/* makecontext passes only ints. */
static void enter(unsigned high, unsigned low) {
    union {
        uintptr_t bits;
        const fp4_fibre *fibre;
    } self = {(uintptr_t)((uint64_t)high << 32 | low)};
    self.fibre->entry(self.fibre->argument);
}

static void prepare(fp4_fibre *fibre, size_t bytes) {
    uint64_t self = (uintptr_t)fibre;
    (void)getcontext(&fibre->context);
    fibre->context.uc_stack = (stack_t){.ss_sp = fibre->stack, .ss_size = bytes};
    fibre->context.uc_link = NULL;
    makecontext(&fibre->context, (void (*)(void))enter, 2, (unsigned)(self >> 32), (unsigned)self);
}

void fp4_fibre_switch(fp4_fibre *from, fp4_fibre *to) {
    (void)swapcontext(&from->context, &to->context);
}

#else

/* Saves the registers that a call must keep, and changes stacks. A new fibre returns into
 * fp4_fibre_enter with its function in r12 and the argument in rbx. */
void fp4_fibre_jump(void **from, void *to) __attribute__((visibility("hidden")));
void fp4_fibre_enter(void) __attribute__((visibility("hidden")));
__asm__(".pushsection .text\n"
        ".globl fp4_fibre_jump, fp4_fibre_enter\n"
        ".hidden fp4_fibre_jump, fp4_fibre_enter\n"
        "fp4_fibre_jump:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "ret\n"
        "fp4_fibre_enter:\n"
        "mov %rbx, %rdi; call *%r12; ud2\n"
        ".popsection");

static void prepare(fp4_fibre *fibre, size_t bytes) {
    enum { R12 = 3, RBX, RBP, RETURN, WORDS };
    uintptr_t *frame = (uintptr_t *)(fibre->stack + bytes) - WORDS;
    frame[R12] = (uintptr_t)fibre->entry;
    frame[RBX] = (uintptr_t)fibre->argument;
    frame[RBP] = 0;
    frame[RETURN] = (uintptr_t)fp4_fibre_enter;
    fibre->context = frame;
}

void fp4_fibre_switch(fp4_fibre *from, fp4_fibre *to) {
    fp4_fibre_jump(&from->context, to->context);
}

#endif

static char *map_stack(void) {
    char *start = mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    if (mprotect(start, GUARD_BYTES, PROT_NONE) == 0)
        return start + GUARD_BYTES;
    (void)munmap(start, MAPPED_BYTES);
    return NULL;
}

int fp4_fibre_start(fp4_fibre *fibre, void (*entry)(void *argument), void *argument) {
    if (!fibre->stack)
        fibre->stack = map_stack();
    if (!fibre->stack)
        return 0;
    FORGET_FRAMES(fibre->stack);
    fibre->entry = entry;
    fibre->argument = argument;
    /* Stacks that all began at the end of a page would fight over a few sets of the cache. */
    size_t stagger = (uintptr_t)fibre->stack / MAPPED_BYTES % 64 * 320;
    prepare(fibre, FP4_FIBRE_STACK_BYTES - 64 - stagger);
    return 1;
}

void fp4_fibre_free(fp4_fibre *fibre) {
    if (!fibre->stack)
        return;
    FORGET_FRAMES(fibre->stack);
    (void)munmap(fibre->stack - GUARD_BYTES, MAPPED_BYTES);
    fibre->stack = NULL;
}
