// How a model sees a kernel's memory accesses. -fsanitize=thread makes g++ call a function before
// each one. clang's skips wide vectors, so there -fsanitize=address does it. Those functions are
// defined here, for this file alone, and no sanitizer's library is linked.
#pragma once

#include <stddef.h>
#include <string.h>

#include "kernels/model/lane.h"

#if !defined(__clang_analyzer__) &&                                                                \
    (defined(__clang__) ? !defined(FP4_ADDRESS_HOOKS) : !defined(__SANITIZE_THREAD__))
#error "a model needs g++ -fsanitize=thread -c and a link without that flag, or mk/hip-model.sh"
#endif

#define FP4_UNWATCHED __attribute__((no_sanitize("thread", "address"), noinline))

// As a default argument, the caller's line.
#define FP4_SITE fp4_site site = {__builtin_FILE(), __builtin_LINE()}

namespace fp4::model {

// The lane that this thread is running; null in host code.
__attribute__((visibility("hidden"))) inline thread_local fp4_lane *running;

// Calls the model, which may go on with another lane or with host code, and may never come back.
#define FP4_LEAVE(function, ...)                                                                   \
    do {                                                                                           \
        fp4_lane *served = fp4::model::running;                                                    \
        auto *callee = function;                                                                   \
        fp4::model::running = nullptr;                                                             \
        callee(served, __VA_ARGS__);                                                               \
        fp4::model::running = served;                                                              \
    } while (0)

__attribute__((no_sanitize("thread", "address"), always_inline)) static inline void
report(const volatile void *start, size_t bytes, fp4_access access, const void *code) {
    fp4_lane *lane = running;
    uintptr_t address = uintptr_t(start);
    if (lane && bytes && address - uintptr_t(lane->stack.start) >= uintptr_t(lane->stack.bytes))
        FP4_LEAVE(lane->access, address, bytes, access, code);
}

#define FP4_HOOK(name, parameters, body)                                                           \
    static void hook##name parameters asm(#name);                                                  \
    __attribute__((used)) FP4_UNWATCHED static void hook##name parameters {                        \
        body;                                                                                      \
    }
#define FP4_ACCESS_HOOKS(read, write, suffix, parameters, bytes)                                   \
    FP4_HOOK(read##suffix, parameters,                                                             \
             report(start, bytes, FP4_READS, __builtin_return_address(0)))                         \
    FP4_HOOK(write##suffix, parameters,                                                            \
             report(start, bytes, FP4_WRITES, __builtin_return_address(0)))
#define FP4_HOOKS_OF_EACH_SIZE(read, write, any)                                                   \
    FP4_ACCESS_HOOKS(read, write, 1, (void *start), 1)                                             \
    FP4_ACCESS_HOOKS(read, write, 2, (void *start), 2)                                             \
    FP4_ACCESS_HOOKS(read, write, 4, (void *start), 4)                                             \
    FP4_ACCESS_HOOKS(read, write, 8, (void *start), 8)                                             \
    FP4_ACCESS_HOOKS(read, write, 16, (void *start), 16)                                           \
    FP4_ACCESS_HOOKS(read, write, any, (void *start, size_t bytes), bytes)

#ifdef FP4_ADDRESS_HOOKS
FP4_HOOKS_OF_EACH_SIZE(__asan_load, __asan_store, N)
FP4_HOOK(__asan_handle_no_return, (), )
#define FP4_COPY_HOOK(name)                                                                        \
    FP4_HOOK(name, (void *to, const void *from, size_t bytes),                                     \
             report(from, bytes, FP4_READS, __builtin_return_address(0));                          \
             report(to, bytes, FP4_WRITES, __builtin_return_address(0)); memmove(to, from, bytes))
FP4_COPY_HOOK(__asan_memcpy)
FP4_COPY_HOOK(__asan_memmove)
FP4_HOOK(__asan_memset, (void *to, int byte, size_t bytes),
         report(to, bytes, FP4_WRITES, __builtin_return_address(0));
         memset(to, byte, bytes))
#else
FP4_HOOKS_OF_EACH_SIZE(__tsan_read, __tsan_write, _range)
FP4_HOOK(__tsan_init, (), )
FP4_HOOK(__tsan_func_entry, (void *), )
FP4_HOOK(__tsan_func_exit, (), )
#endif

// g++ leaves these two to the sanitizer's library.
FP4_UNWATCHED inline void *copy(void *to, const void *from, size_t bytes) {
    report(from, bytes, FP4_READS, __builtin_return_address(0));
    report(to, bytes, FP4_WRITES, __builtin_return_address(0));
    return memcpy(to, from, bytes);
}

FP4_UNWATCHED inline void *fill(void *to, int byte, size_t bytes) {
    report(to, bytes, FP4_WRITES, __builtin_return_address(0));
    return memset(to, byte, bytes);
}

// An fp4_model_launch's entry, for a function object that calls the kernel.
template <class Body>
FP4_UNWATCHED void enter(fp4_lane *lane, const void *body) {
    running = lane;
    (*static_cast<const Body *>(body))();
    running = nullptr;
}

} // namespace fp4::model
