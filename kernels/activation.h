/* The kernels' activations in f32. Like the gate, they use only IEEE operations, so that one text
 * serves the device and the replay on the CPU, bit for bit. NaN stays NaN. */
#ifndef FP4_KERNELS_ACTIVATION_H
#define FP4_KERNELS_ACTIVATION_H

#include "kernels/gate.h"
#include "reference/activation.h"

FP4_ANYWHERE float fp4_relu2(float up) {
    return up < 0 ? 0 : up * up;
}

/* `limit` is INFINITY for none. */
FP4_ANYWHERE float fp4_activate_gated(fp4_activation activation, float limit, float gate,
                                      float up) {
    gate = gate > limit ? limit : gate;
    up = fabsf(up) > limit ? copysignf(limit, up) : up;
    /* g sigmoid(alpha g) is silu(alpha g) / alpha. */
    float slope = activation == FP4_GPT_OSS ? FP4_GPT_OSS_ALPHA : 1.0F;
    float inverse = activation == FP4_GPT_OSS ? 1 / FP4_GPT_OSS_ALPHA : 1.0F;
    float offset = activation == FP4_GPT_OSS ? inverse : -0.0F;
    return fp4_gate(slope * gate, fmaf(up, inverse, offset));
}

FP4_ANYWHERE float fp4_activate(fp4_activation activation, float limit, float gate, float up) {
    return activation == FP4_RELU2 ? fp4_relu2(up)
                                   : fp4_activate_gated(activation, limit, gate, up);
}

#endif
