/* The activations of a mixture-of-experts layer. */
#ifndef FP4_REFERENCE_ACTIVATION_H
#define FP4_REFERENCE_ACTIVATION_H

/* Under a limit L, the gate g is first cut to at most L, and u to between -L and L. */
typedef enum fp4_activation {
    FP4_SILU,    /* silu(g) u */
    FP4_GPT_OSS, /* g sigmoid(alpha g) (u + 1) */
    FP4_RELU2,   /* max(u, 0)^2, with no gate and no limit */
    FP4_ACTIVATION_COUNT
} fp4_activation;

#define FP4_GPT_OSS_ALPHA 1.702F
#define FP4_GPT_OSS_LIMIT 7.0F

#endif
