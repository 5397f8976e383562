/* All of the descriptors of mxfp4-moe and nvfp4-moe that does not depend on the format. */
#ifndef FP4_VARIANTS_MOE_H
#define FP4_VARIANTS_MOE_H

#include "kernels/moe_operands.h"
#include "variants/buffers.h"

typedef enum fp4_routing { FP4_UNIFORM_ROUTING, FP4_SKEWED_ROUTING } fp4_routing;

extern const char *const fp4_activation_names[], *const fp4_routing_names[];

/* How likely the expert of this rank is to be drawn, up to a factor. */
static inline double fp4_popularity(fp4_routing routing, int64_t rank) {
    return routing == FP4_SKEWED_ROUTING ? 1.0 / (double)(rank + 1) : 1;
}

/* How many experts get a token, on average. Generated routings touch exactly so many. */
int64_t fp4_touched_experts(const fp4_instance *instance);

fp4_status fp4_moe_validate_instance(const fp4_instance *instance, fp4_error *error);
int64_t fp4_moe_operations(const fp4_instance *instance);
int64_t fp4_moe_read_bytes(const fp4_buffer_spec *buffer, const fp4_instance *instance);

fp4_extent fp4_moe_tokens(const fp4_instance *instance);
fp4_extent fp4_moe_pairs(const fp4_instance *instance);
fp4_extent fp4_moe_first_codes(const fp4_instance *instance);
fp4_extent fp4_moe_first_scales(const fp4_instance *instance);
fp4_extent fp4_moe_first_factors(const fp4_instance *instance);
fp4_extent fp4_moe_first_bias(const fp4_instance *instance);
fp4_extent fp4_moe_second_codes(const fp4_instance *instance);
fp4_extent fp4_moe_second_scales(const fp4_instance *instance);
fp4_extent fp4_moe_second_factors(const fp4_instance *instance);
fp4_extent fp4_moe_second_bias(const fp4_instance *instance);

extern const fp4_buffer_layout fp4_as_packed_experts;

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): `stack` names a member
#define FP4_MOE_STACK(i, stack, prefix)                                                            \
    {FP4_ARG(b[i].data), FP4_WEIGHT, FP4_READS_PLAIN_B, FP4_HOLDS_BYTES, fp4_moe_##stack##_codes,  \
     .file = prefix ".data"},                                                                      \
    {FP4_ARG(b[i].scales), FP4_WEIGHT, FP4_READS_PLAIN_B, FP4_HOLDS_BYTES,                         \
     fp4_moe_##stack##_scales, .file = prefix ".scales"},                                          \
    {FP4_ARG_OF(fp4_moe_args, stack.packed), FP4_WEIGHT, FP4_READS_PACKED_B, FP4_HOLDS_BYTES,      \
     fp4_moe_##stack##_codes, .layout = &fp4_as_packed_experts,                                    \
     .source = offsetof(fp4_args, b[i].data)},                                                     \
    {FP4_ARG_OF(fp4_moe_args, stack.factors), FP4_WEIGHT, 0, FP4_HOLDS_F32,                        \
     fp4_moe_##stack##_factors, .is_optional = 1, .alignment = sizeof(float)},                     \
    {FP4_ARG_OF(fp4_moe_args, stack.bias), FP4_WEIGHT, 0, FP4_HOLDS_BF16, fp4_moe_##stack##_bias,  \
     .file = prefix "-bias", .is_optional = 1}
// NOLINTEND(bugprone-macro-parentheses)

#define FP4_MOE_DESCRIPTOR(usual_activation)                                                       \
    .has_batches = 1,                                                                              \
    .plain_is_redundant = 1,                                                                       \
    .keeps_activations = 1,                                                                        \
    .args_bytes = sizeof(fp4_moe_args),                                                            \
    .options = {                                                                                   \
        {"top", "how many experts each token has", 4, 1, .most = FP4_MAX_TOP},                     \
        {"activation", "what makes h of the gate and up products", usual_activation, FP4_SILU,     \
         FP4_RELU2, .names = fp4_activation_names},                                                \
        {"limit", "where gate and up are clamped; 0 is 7 for gpt-oss, and none for silu", 0, 0,    \
         255, .is_of_data = 1},                                                                    \
        {"routing", "skewed gives a few experts most tokens", FP4_UNIFORM_ROUTING,                 \
         FP4_UNIFORM_ROUTING, FP4_SKEWED_ROUTING, fp4_routing_names, .is_of_data = 1},             \
        {"invariant", "1 asks that a token's bits do not depend on the rest of the call", 1,       \
         .most = 1}                                                                                \
    },                                                                                             \
    .buffers = {                                                                                   \
        {FP4_ARG(a_bf16), FP4_ACTIVATION, FP4_READS_A, FP4_HOLDS_BF16, fp4_moe_tokens,             \
         .file = "moe-x"},                                                                         \
        {FP4_ARG_OF(fp4_moe_args, ids), FP4_ACTIVATION, 0, FP4_HOLDS_I32, fp4_moe_pairs,           \
         .file = "moe-ids", .alignment = sizeof(int32_t)},                                         \
        {FP4_ARG_OF(fp4_moe_args, routing_weights), FP4_ACTIVATION, 0, FP4_HOLDS_F32,              \
         fp4_moe_pairs, .file = "moe-weights", .alignment = sizeof(uint16_t)},                     \
        FP4_MOE_STACK(0, first, "moe-gate-up"),                                                    \
        FP4_MOE_STACK(1, second, "moe-down"),                                                      \
        {FP4_ARG(c), FP4_OUTPUT, 0, FP4_HOLDS_OUT_TYPE, fp4_moe_tokens, .file = "moe-y"}           \
    },                                                                                             \
    .validate = fp4_moe_validate_instance,                                                         \
    .operations = fp4_moe_operations,                                                              \
    .read_bytes = fp4_moe_read_bytes
// clang-format on

#endif
