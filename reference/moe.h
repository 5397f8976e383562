/* The experts of one mixture-of-experts layer, given the routing. For a token x with experts e and
 * routing weights w:
 *
 *     g, u = x gate_up[e]^T * factor + bias            exactly
 *     h    = activation(g, u)                          correctly rounded to bf16
 *     y    = sum of w (h down[e]^T * factor + bias)    exactly, rounded once
 */
#ifndef FP4_REFERENCE_MOE_H
#define FP4_REFERENCE_MOE_H

#include "reference/activation.h"
#include "reference/diagnose.h"
#include "reference/quantize.h"
#include "reference/verdict.h"

FP4_BEGIN_C

#define FP4_MAX_TOP 32

const char *fp4_activation_name(fp4_activation activation); /* "silu", "gpt-oss", "relu2" */
fp4_status fp4_activation_find(const char *name, fp4_activation *activation, fp4_error *error);

/* A matrix [N, K] for each of E experts. */
typedef struct fp4_experts {
    fp4_matrix matrix; /* [E N, K] */
    /* NULL, or [E, bands] values for the matrix's tensor scale, which keeps its direction. `bands`
     * is 1, or 2 for the gate rows and the up rows. */
    const float *scales;
    int bands;
    fp4_floats bias; /* NULL values, or [E, N] in the order of the rows */
} fp4_experts;

/* NaN and Inf spread as in IEEE 754, through a limit too. */
typedef struct fp4_moe {
    fp4_floats x; /* [T, H]; T may be 0 */
    int64_t experts, top;
    const int32_t *ids;   /* [T, top]. -1 adds nothing, whatever its weight */
    const float *weights; /* [T, top] */
    fp4_experts gate_up;  /* N = 2 I, or I without a gate; K = H */
    fp4_experts down;     /* N = H; K = I */
    fp4_activation activation;
    float limit;     /* 0 for the usual one: none for silu, 7 for gpt-oss. Inf for none */
    int interleaved; /* the gate is in the even rows, rather than the first half */
    fp4_dtype out_type;
} fp4_moe;

/* Says what is wrong with the layer, such as an id that is neither -1 nor an expert's. The
 * functions that return a value rather than a status take only what passes. */
fp4_status fp4_moe_validate(const fp4_moe *moe, fp4_error *error);

/* The definition, in two stages. `hidden` is the token's h, bf16 [top, I]. */
uint16_t fp4_moe_hidden_at(const fp4_moe *moe, int64_t token, int64_t expert, int64_t col);
float fp4_moe_at(const fp4_moe *moe, const uint16_t *hidden, int64_t token, int64_t col);

/* All of y, [T, H], with the bits of the definition. `hidden` is NULL, or receives h as bf16
 * [T, top, I], which is 0 where the id is -1. */
fp4_status fp4_moe_layer(const fp4_moe *moe, void *y, uint16_t *hidden, int threads,
                         fp4_error *error);

/* What a replay is asked. Without `hidden`: the h at row `token * top + slot`, before it is rounded
 * to bf16. With the token's `hidden`: the y at row `token`, before it is rounded. */
typedef struct fp4_moe_stage {
    const fp4_moe *moe;
    const uint16_t *hidden;
} fp4_moe_stage;

/* As fp4_replay. */
typedef struct fp4_moe_replay {
    float (*at)(const void *context, const fp4_moe_stage *stage, int64_t row, int64_t col);
    const void *context;
    int unconfirmed;
} fp4_moe_replay;

/* As fp4_expected and its functions. */
typedef struct fp4_moe_expected fp4_moe_expected;

fp4_status fp4_moe_expected_create(const fp4_moe *moe, int threads, fp4_moe_expected **expected,
                                   fp4_error *error);
void fp4_moe_expected_destroy(fp4_moe_expected *expected);

/* For fp4_expected_values, fp4_expected_envelope and fp4_error_ratio. `expected` owns it. */
fp4_expected *fp4_moe_expected_outputs(const fp4_moe_expected *expected);

/* A kernel may round an h the other way only if honest f32 sums can take it across a midpoint.
 * Each output must lie within what those flips and the second product allow, and the outputs
 * together may show only a small share of the flips. `replay` may be NULL. */
fp4_status fp4_moe_judge(fp4_moe_expected *expected, const void *got, const fp4_moe_replay *replay,
                         fp4_judgement *judgement, fp4_error *error);

/* Names a fault whose replay on some tokens is far nearer to `got` than the exact layer is. */
fp4_status fp4_diagnose_moe(fp4_moe_expected *expected, const void *got, fp4_diagnosis *diagnosis,
                            fp4_error *error);

FP4_END_C
#endif
