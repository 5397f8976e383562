/* Each fault in words. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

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
    [FP4_CAUSE_WEIGHT_LAYOUT] = {"weight-layout", "Shuffle the codes exactly once if the kernel "
                                                  "reads aiter-weight, and otherwise not at all."},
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
};

const char *fp4_cause_name(fp4_cause cause) {
    return causes[(unsigned)cause < FP4_COUNT(causes) ? cause : FP4_CAUSE_UNKNOWN].name;
}

void fp4_say(char *sentence, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(sentence, FP4_SENTENCE_BYTES, format, arguments);
    va_end(arguments);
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
    else
        fp4_say(text, "the scale steps up from a significand of 1.5, with ties %s", way);
    return fault->kind == FP4_OTHER_TIES ? FP4_CAUSE_TIE_RULE : FP4_CAUSE_SCALE_RULE;
}

static fp4_cause describe_layout(const fp4_fault *fault, char *text) {
    const char *layout = fp4_layout_name(fault->layout);
    const char *part = fault->layout == FP4_AITER_WEIGHT ? "codes" : "scales";
    if (fault->kind == FP4_READ_AS_SHUFFLED)
        fp4_say(text, "plain %s are read as if they were in the layout %s", part, layout);
    else if (fault->kind == FP4_READ_AS_PLAIN)
        fp4_say(text, "%s in the layout %s are read as if they were plain", part, layout);
    else if (fault->kind == FP4_UNPADDED_STRIDE)
        fp4_say(text, "scales in the layout %s are read with the unpadded number of columns",
                layout);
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

static fp4_cause simply(fp4_cause cause, const char *finding, char *text) {
    fp4_say(text, "%s", finding);
    return cause;
}

static fp4_cause describe(const fp4_fault *fault, char *text) {
    static const char *const powers[] = {"inverted", "dropped", "", "applied twice"};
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
        return describe_layout(fault, text);
    case FP4_MISDECODED:
        return simply(FP4_CAUSE_SCALE_DECODE, fp4_misdecodings[fault->number].finding, text);
    case FP4_TENSOR_SCALE:
        fp4_say(text, "the tensor scale is %s", powers[fault->number + 1]);
        return FP4_CAUSE_GLOBAL_SCALE;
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

void fp4_explain_fault(const fp4_fault *fault, fp4_diagnosis *diagnosis) {
    static const char *const places[] = {"",        "in A, ", "in B, ",        "in A and B, ",
                                         "in B2, ", "",       "in B and B2, ", "in A, B and B2, "};
    char text[FP4_SENTENCE_BYTES];
    fp4_conclude(diagnosis, describe(fault, text));
    fp4_say(diagnosis->finding, "%s%s.", places[fault->operands], text);
    if (fault->kind == FP4_SATURATED_CAST)
        fp4_say(diagnosis->advice, "Add the bias of 127 before the cast.");
}
