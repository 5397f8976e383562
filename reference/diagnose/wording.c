/* Each fault in words. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "reference/diagnose/fault.h"

static const struct {
    const char *name, *advice;
} causes[] = {
    [FP4_CAUSE_NONE] = {"none", ""},
    [FP4_CAUSE_SUMMATION_ORDER] = {"summation-order", ""},
    [FP4_CAUSE_NIBBLE_ORDER] =
        {"nibble-order",
         "Put element 2j in the low nibble of byte j, and element 2j + 1 in the high one."},
    [FP4_CAUSE_TIE_RULE] = {"tie-rule",
                            "Round the midpoints 0.25, 0.75, 1.25, 1.75, 2.5, 3.5 and 5 as the "
                            "recipe does; to even, they give 0, 1, 1, 2, 2, 4 and 4."},
    [FP4_CAUSE_SCALE_RULE] =
        {"scale-rule",
         "Choose the block scale as the recipe does, or name the recipe that you mean."},
    [FP4_CAUSE_SCALE_DECODE] =
        {"scale-decode",
         "E8M0 byte s is 2^(s - 127), and 255 is NaN. E4M3 has a bias of 7, bytes 1 to 7 are "
         "multiples of 2^-9, 0x7E is 448, and only 0x7F and 0xFF are NaN."},
    [FP4_CAUSE_SCALE_LAYOUT] = {"scale-layout",
                                "Make the writer and the reader of the scales agree on the layout, "
                                "and take its stride from the padded number of columns."},
    [FP4_CAUSE_WEIGHT_LAYOUT] = {"weight-layout",
                                 "Make the writer and the reader of the codes agree on the layout. "
                                 "Plain codes are [N, K/2] bytes, with pairs along K."},
    [FP4_CAUSE_GLOBAL_SCALE] = {"global-scale",
                                "Apply each tensor scale once, in its own direction: torchao's and "
                                "ModelOpt's multiply, and vLLM's and compressed-tensors' divide."},
    [FP4_CAUSE_UNQUANTIZED_A] =
        {"unquantized-a",
         "Quantize the operand before the product, even if you then widen it again."},
    [FP4_CAUSE_NARROW_PARTIALS] = {"narrow-partials",
                                   "Keep every sum in f32 through split-K, the tensor scales and "
                                   "the gate, and round once at the store."},
    [FP4_CAUSE_K_RANGE] = {"k-range", "Check the bounds of the K loop, its last partial tile, and "
                                      "where each split starts and ends."},
    [FP4_CAUSE_SWAPPED_GATE] = {"swapped-gate", "Compute silu(A B^T) * (A B2^T)."},
    [FP4_CAUSE_TRANSPOSED] = {"transposed", "Store C row-major, with output (m, n) at m N + n."},
    [FP4_CAUSE_UNWRITTEN] =
        {"unwritten",
         "Check that the grid covers C with its sizes rounded up, and the masks of the stores."},
    [FP4_CAUSE_UNKNOWN] = {"unknown", ""},
    [FP4_CAUSE_CONSTANT_FACTOR] =
        {"constant-factor",
         "Look for a scale of that size which is applied once too often or too seldom."},
    [FP4_CAUSE_BIAS] = {"bias", "Add the bias once, after the tensor scale. With K split among "
                                "blocks or ranks, only one of them adds it."},
    [FP4_CAUSE_CODE_DECODE] =
        {"code-decode",
         "Codes 0 to 7 are 0, 0.5, 1, 1.5, 2, 3, 4 and 6, and codes 8 to 15 are their negatives."},
    [FP4_CAUSE_CODE_RULE] = {"code-rule", "Round the block scale first, and then scale the "
                                          "elements by that stored value as the recipe does."},
    [FP4_CAUSE_ROW_STRIDE] =
        {"row-stride",
         "Pass the tensor's row stride to the kernel, or make the tensor contiguous."},
    [FP4_CAUSE_PADDING] = {"padding", "Mask the scales past the end of K, or fill their padding "
                                      "with zeros: NaN times 0 is NaN."},
    [FP4_CAUSE_NARROW_WEIGHTS] = {"narrow-weights",
                                  "Multiply code by block scale, which bf16 holds exactly, and "
                                  "apply the tensor scale to the f32 sum."},
    [FP4_CAUSE_AMBIGUOUS] = {"ambiguous", "Diagnose again with random codes and scales that differ "
                                          "from block to block in every operand."},
    [FP4_CAUSE_GATE_LAYOUT] = {"gate-layout", "Make the weights and the kernel agree on whether "
                                              "gate and up rows are halves or interleaved."},
    [FP4_CAUSE_ACTIVATION] = {"activation",
                              "Use the layer's own activation, with its limit and its constants."},
    [FP4_CAUSE_ROUTING_WEIGHTS] = {"routing-weights",
                                   "Multiply each expert's output by its routing weight once, "
                                   "after the second product and its bias."},
    [FP4_CAUSE_WRONG_EXPERT] =
        {"wrong-expert",
         "Index the weights, scales and biases by the same expert id, and skip an id of -1."},
    [FP4_CAUSE_MISPLACED] = {"misplaced", "Check the indices at which C is stored, and those of "
                                          "the rows of A and B that are loaded."},
};

const char *fp4_cause_name(fp4_cause cause) {
    return causes[(unsigned)cause < FP4_COUNT(causes) ? cause : FP4_CAUSE_UNKNOWN].name;
}

void fp4_say(char *sentence, const char *format, ...) {
    char text[FP4_SENTENCE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(sentence, text, strlen(text) + 1);
}

void fp4_conclude(fp4_diagnosis *diagnosis, fp4_cause cause) {
    diagnosis->cause = cause;
    fp4_say(diagnosis->advice, "%s", causes[cause].advice);
}

static fp4_cause describe_quantizing(const fp4_fault *fault, char *text) {
    static const char *const ties[] = {"to even", "away from zero", "toward zero"};
    const char *way = ties[fault->ties];
    if (fault->kind == FP4_OTHER_TIES)
        fp4_say(text, "ties are rounded %s", way);
    else if (fault->kind == FP4_OTHER_RECIPE)
        fp4_say(text, "scales are those of %s, with ties %s",
                fp4_recipe_name((fp4_recipe)fault->number), way);
    else if (fault->kind == FP4_SCALE_OFF_BY)
        fp4_say(text, "each scale byte is one too %s, with ties %s",
                fault->number < 0 ? "low" : "high", way);
    else if (fault->number)
        fp4_say(text, "the scale is the largest magnitude over 6, rounded down, with ties %s", way);
    else
        fp4_say(text, "the scale steps up from a significand of 1.5, with ties %s", way);
    return fault->kind == FP4_OTHER_TIES ? FP4_CAUSE_TIE_RULE : FP4_CAUSE_SCALE_RULE;
}

static fp4_cause simply(fp4_cause cause, const char *finding, char *text) {
    fp4_say(text, "%s", finding);
    return cause;
}

static fp4_cause describe_rounding_rule(const fp4_fault *fault, char *text) {
    static const char *const ways[] = {
        "rounded down to E4M3", "cast to E4M3 without a clamp, so that those over 464 are NaN",
        "rounded up to E4M3"};
    if (fault->kind == FP4_E4M3_MISROUNDED) {
        fp4_say(text, "block scales are %s", ways[fault->number + 1]);
        return FP4_CAUSE_SCALE_RULE;
    }
    return simply(
        FP4_CAUSE_CODE_RULE,
        fault->number == FP4_BY_RECIPROCAL
            ? "the scales are right, but dividing by them and multiplying by their reciprocals are "
              "exchanged, which moves elements at midpoints"
            : "the scales are right, but the codes come from the scale before it was rounded",
        text);
}

/* The first few elements are enough to know an interleaving by. */
static fp4_cause describe_permutation(const fp4_fault *fault, char *text) {
    fp4_say(text, "codes are read in the order");
    int count = fault->first < 16 && fault->number >> 12 == 4 ? 16 : 32;
    for (int k = 0; k < count; k++)
        fp4_say(text, "%s %" PRId64, text, fp4_permuted_index(fault, k));
    fp4_say(text, "%s, and so on along K", text);
    return FP4_CAUSE_NIBBLE_ORDER;
}

static fp4_cause describe_packing(const fp4_fault *fault, char *text) {
    static const char *const packings[] = {"packed along N, as [N/2, K] bytes",
                                           "packed along N, as [K, N/2] bytes",
                                           "transposed, as [K/2, N] bytes"};
    if (fault->kind == FP4_READ_AS_TRANSPOSED)
        fp4_say(text, "plain codes are read as if they were %s", packings[fault->number]);
    else
        fp4_say(text, "codes that are %s, are read as if they were plain", packings[fault->number]);
    return FP4_CAUSE_WEIGHT_LAYOUT;
}

static fp4_cause describe_stride(const fp4_fault *fault, char *text) {
    static const char *const parts[] = {"", " of codes", " of scales", ""};
    fp4_say(text, "rows%s that are %" PRId64 " elements apart are read %" PRId64 " apart",
            parts[fault->number], fault->first, fault->end);
    return fault->number == FP4_STRIDE_OF_SCALES ? FP4_CAUSE_SCALE_LAYOUT : FP4_CAUSE_ROW_STRIDE;
}

static fp4_cause describe_tensor_scale(const fp4_fault *fault, char *text) {
    static const char *const powers[] = {"inverted", "dropped", "", "applied twice"};
    if (fault->kind == FP4_TENSOR_SCALE)
        fp4_say(text, "the tensor scale is %s", powers[fault->number + 1]);
    else if (fault->kind == FP4_SCALE_REPLACED)
        fp4_say(text, "the tensor scale is %.9g for every row", fault->value);
    else if (fault->kind == FP4_SCALE_FOLDED)
        fp4_say(text, "the tensor scale is folded into the block scales, which are then rounded to "
                      "E4M3 again");
    else if (fault->kind == FP4_OTHER_TENSOR_SCALE)
        fp4_say(text,
                "the blocks are those of %s for a tensor scale of %.6g, which is not the one that "
                "is stored",
                fp4_recipe_name((fp4_recipe)fault->number), fault->value);
    else
        fp4_say(text, "%s is rounded to %s",
                fault->kind == FP4_FACTOR_NARROWED ? "the product of the tensor scales"
                                                   : "the tensor scale",
                fp4_dtype_name(fault->type));
    return FP4_CAUSE_GLOBAL_SCALE;
}

static fp4_cause describe_bias(const fp4_fault *fault, char *text) {
    if (fault->kind == FP4_BIAS_SCALED)
        fp4_say(text, "the bias is added before the tensor scale is applied");
    else if (fault->number > 1)
        fp4_say(text, "the bias is added %d times", fault->number);
    else
        fp4_say(text, "the bias is %s", fault->number ? "subtracted" : "left out");
    return FP4_CAUSE_BIAS;
}

static fp4_cause describe_layout(const fp4_fault *fault, char *text) {
    const char *layout = fp4_layout_name(fault->layout);
    const char *part = fault->layout == FP4_AITER_WEIGHT ? "codes" : "scales";
    if (fault->kind == FP4_READ_AS_SHUFFLED)
        fp4_say(text, "plain %s are read as if they were in the layout %s", part, layout);
    else if (fault->kind == FP4_READ_AS_PLAIN)
        fp4_say(text, "%s in the layout %s are read as if they were plain", part, layout);
    else if (fault->kind == FP4_UNPADDED_STRIDE)
        fp4_say(text, "scales in the layout %s are %s with the unpadded number of columns", layout,
                fault->number ? "written" : "read");
    else if (fault->kind == FP4_SCALE_SHARED)
        fp4_say(text, "each tile of %d blocks along K takes the scale of its first", fault->number);
    else if (fault->kind == FP4_SCALES_RESTART)
        fp4_say(text,
                "the scales start again every %d blocks, as if each split of K were the first",
                fault->number);
    else if (fault->kind == FP4_BLOCK_TOO_LONG)
        fp4_say(text, "each scale is applied to a block of twice the format's size");
    else
        fp4_say(text, "row-major scales are read as column-major");
    return fault->layout == FP4_AITER_WEIGHT ? FP4_CAUSE_WEIGHT_LAYOUT : FP4_CAUSE_SCALE_LAYOUT;
}

static fp4_cause describe_narrowing(const fp4_fault *fault, char *text) {
    const char *type = fp4_dtype_name(fault->type);
    const char *when = fault->number & FP4_NARROWS_AFTER_FACTOR ? ", after the tensor scales" : "";
    if (fault->number & FP4_NARROWS_PARTS)
        fp4_say(text, "each sum of %" PRId64 " products is rounded to %s%s%s", fault->end, type,
                when, fault->number & FP4_NARROWS_TOTAL ? ", and so is the running sum" : "");
    else
        fp4_say(text, "the running sum is rounded to %s every %" PRId64 " products%s", type,
                fault->end, when);
    return FP4_CAUSE_NARROW_PARTIALS;
}

static fp4_cause describe(const fp4_fault *fault, char *text) {
    switch (fault->kind) {
    case FP4_NIBBLES_SWAPPED:
        return simply(FP4_CAUSE_NIBBLE_ORDER, "the two nibbles of each byte are swapped", text);
    case FP4_READ_IN_GGML_ORDER:
        return simply(FP4_CAUSE_NIBBLE_ORDER,
                      "plain codes are read in ggml's order, which pairs the two halves of a block",
                      text);
    case FP4_STORED_IN_GGML_ORDER:
        return simply(
            FP4_CAUSE_NIBBLE_ORDER,
            "codes in ggml's order, which pairs the two halves of a block, are read as plain",
            text);
    case FP4_SATURATED_CAST:
        return simply(FP4_CAUSE_SCALE_RULE,
                      "scale bytes under 127 are stored as 127. A negative exponent was cast to "
                      "uint8, which wraps on gfx950 but saturates on NVIDIA",
                      text);
    case FP4_READ_AS_SHUFFLED:
    case FP4_READ_AS_PLAIN:
    case FP4_UNPADDED_STRIDE:
    case FP4_COLUMN_MAJOR_SCALES:
    case FP4_SCALE_SHARED:
    case FP4_SCALES_RESTART:
    case FP4_BLOCK_TOO_LONG:
        return describe_layout(fault, text);
    case FP4_INDEX_PERMUTED:
        return describe_permutation(fault, text);
    case FP4_READ_AS_TRANSPOSED:
    case FP4_STORED_TRANSPOSED:
        return describe_packing(fault, text);
    case FP4_ROW_STRIDE:
        return describe_stride(fault, text);
    case FP4_E4M3_MISROUNDED:
    case FP4_OTHER_CODE_RULE:
        return describe_rounding_rule(fault, text);
    case FP4_MISDECODED:
        return simply(FP4_CAUSE_SCALE_DECODE, fp4_misdecodings[fault->number].finding, text);
    case FP4_OTHER_TENSOR_SCALE:
    case FP4_TENSOR_SCALE:
    case FP4_SCALE_NARROWED:
    case FP4_SCALE_REPLACED:
    case FP4_SCALE_FOLDED:
    case FP4_FACTOR_NARROWED:
        return describe_tensor_scale(fault, text);
    case FP4_VALUES_NARROWED:
        fp4_say(text, "values, with any tensor scale, are rounded to %s before the product%s",
                fp4_dtype_name(fault->type), fault->number ? ", and so are their scales" : "");
        return FP4_CAUSE_NARROW_WEIGHTS;
    case FP4_K_OVERRUN:
        fp4_say(text, "k runs on to %" PRId64 ", into the next row%s", fault->end - 1,
                fault->number ? ", with scales of 1 there" : "");
        return FP4_CAUSE_K_RANGE;
    case FP4_TRUNCATED:
        fp4_say(text, "outputs are truncated to %s, not rounded to the nearest",
                fp4_dtype_name(fault->type));
        return FP4_CAUSE_NARROW_PARTIALS;
    case FP4_BIAS_REPEATED:
    case FP4_BIAS_SCALED:
        return describe_bias(fault, text);
    case FP4_UNQUANTIZED:
        return simply(FP4_CAUSE_UNQUANTIZED_A, "the floats are multiplied as they are, unquantized",
                      text);
    case FP4_K_RANGE:
        fp4_say(text, "k from %" PRId64 " to %" PRId64 " is %s", fault->first, fault->end - 1,
                fault->number ? "counted twice" : "left out");
        return FP4_CAUSE_K_RANGE;
    case FP4_NARROWED:
        return describe_narrowing(fault, text);
    case FP4_GATE_SWAPPED:
        return simply(FP4_CAUSE_SWAPPED_GATE, "silu is applied to the second product", text);
    case FP4_C_TRANSPOSED:
        return simply(FP4_CAUSE_TRANSPOSED, "C is stored as [N, M]", text);
    default:
        return describe_quantizing(fault, text);
    }
}

void fp4_explain_fault(const fp4_fault *fault, fp4_format format, fp4_diagnosis *diagnosis) {
    static const char *const places[] = {"",        "in A, ", "in B, ",        "in A and B, ",
                                         "in B2, ", "",       "in B and B2, ", "in A, B and B2, "};
    char text[FP4_SENTENCE_BYTES];
    fp4_conclude(diagnosis,
                 fault->table ? fp4_describe_fit(fault, format, text) : describe(fault, text));
    fp4_say(diagnosis->finding, "%s%s.", places[fault->operands], text);
    if (fault->kind == FP4_SATURATED_CAST)
        fp4_say(diagnosis->advice, "Add the bias of 127 before the cast.");
    if (fault->kind == FP4_SCALE_NARROWED || fault->kind == FP4_FACTOR_NARROWED ||
        fault->kind == FP4_SCALE_FOLDED)
        fp4_say(diagnosis->advice, "Keep the tensor scales in f32, and apply them to the f32 sum.");
    if (fault->kind == FP4_OTHER_TENSOR_SCALE)
        fp4_say(diagnosis->advice, "Check the type, the direction and the value of the tensor "
                                   "scale that the quantizer gets.");
    if (fault->kind == FP4_TRUNCATED)
        fp4_say(diagnosis->advice,
                "Convert with rounding to nearest even, not by dropping the low bits.");
}
