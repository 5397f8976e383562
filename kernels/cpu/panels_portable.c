/* The panels' loops in 128-bit vectors, which become NEON or SSE2. */
enum { LANES = 2, HELD_VECTORS = 2 };
#define TARGET
#include "kernels/cpu/panel_vectors.h"

INLINE u32s extend(u16x8 x, int index) {
    return (u32s){x[2 * index], x[2 * index + 1]};
}

INLINE u32s every_fourth(const uint8_t *words, int first) {
    uint32_t all[8];
    memcpy(all, words, sizeof all);
    return (u32s){all[first], all[first + 4]};
}

INLINE f64s widen(u32s bits) {
    typedef float f32s __attribute__((vector_size(sizeof bits)));
    return __builtin_convertvector((f32s)bits, f64s);
}

INLINE f64s multiply_add(double x, f64s y, f64s z) {
    return x * y + z;
}

#include "kernels/cpu/panel_loops.h"

void fp4_add_panels_portable(fp4_panel_tile *tile) {
    add_panels(tile);
}
