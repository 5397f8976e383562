/* The faults that can be replayed, each with its parameters. */
#ifndef FP4_REFERENCE_DIAGNOSE_FAULT_H
#define FP4_REFERENCE_DIAGNOSE_FAULT_H

#include "reference/diagnose.h"
#include "reference/layouts.h"
#include "reference/recipes.h"

/* The comments say what `number` holds. */
typedef enum fp4_fault_kind {
    FP4_NO_FAULT,
    /* These change an operand's bytes. */
    FP4_NIBBLES_SWAPPED,
    FP4_READ_IN_GGML_ORDER,
    FP4_STORED_IN_GGML_ORDER,
    FP4_OTHER_TIES,
    FP4_OTHER_RECIPE, /* the recipe */
    FP4_STEP_AT_ONE_AND_A_HALF,
    FP4_SCALE_OFF_BY, /* what is added to the byte */
    FP4_SATURATED_CAST,
    FP4_READ_AS_SHUFFLED, /* for these three, the byte in padding, or FP4_ANY_PADDING */
    FP4_READ_AS_PLAIN,
    FP4_UNPADDED_STRIDE,
    FP4_COLUMN_MAJOR_SCALES,
    /* These change its values. */
    FP4_MISDECODED,   /* the index in fp4_misdecodings */
    FP4_TENSOR_SCALE, /* the power to which it is applied */
    FP4_UNQUANTIZED,
    FP4_K_RANGE, /* how often [first, end) is counted */
    /* These change what is done with the products. */
    FP4_NARROWED, /* the FP4_NARROWS bits, for parts of `end` values of K */
    FP4_GATE_SWAPPED,
    FP4_C_TRANSPOSED
} fp4_fault_kind;

enum { FP4_ANY_PADDING = -1 };
enum { FP4_NARROWS_PARTS = 1, FP4_NARROWS_TOTAL = 2, FP4_NARROWS_AFTER_FACTOR = 4 };

typedef struct fp4_fault {
    fp4_fault_kind kind;
    int number;
    fp4_layout layout;
    fp4_ties ties;
    fp4_dtype type;
    int64_t first, end;
    int operands; /* bits 0, 1 and 2 for A, B and B2; 0 for a tensor on its own */
} fp4_fault;

typedef struct fp4_misdecoding {
    fp4_format format;
    const char *finding;
    double (*value)(uint8_t byte, double right);
} fp4_misdecoding;

extern const fp4_misdecoding fp4_misdecodings[]; /* ends with a NULL finding */

/* An operand, with what replaying faults on it needs. */
typedef struct fp4_suspect {
    fp4_matrix matrix;
    fp4_floats floats; /* NULL values if it came quantized */
    fp4_recipe recipe;
    float tensor_scales[FP4_RECIPE_COUNT]; /* what each recipe would use */
    /* Codes or scales in each layout, with padding of 0 and of 0xFF. NULL if they do not fit. */
    uint8_t *shuffled[FP4_LAYOUT_COUNT][2];
    int64_t shuffled_bytes[FP4_LAYOUT_COUNT];
} fp4_suspect;

/* Close it even if this fails. */
fp4_status fp4_suspect_open(fp4_suspect *suspect, const fp4_matrix *matrix,
                            const fp4_floats *floats, fp4_recipe recipe, fp4_error *error);
void fp4_suspect_close(fp4_suspect *suspect);

/* One row's codes and scales under a fault. Returns 0 if they would come from padding that may hold
 * anything. */
int fp4_faulty_bytes(const fp4_suspect *suspect, const fp4_fault *fault, int64_t row, uint8_t *data,
                     uint8_t *scales);

/* The same as values, without the tensor scale. `scratch` has a byte for each. */
int fp4_faulty_values(const fp4_suspect *suspect, const fp4_fault *fault, int64_t row,
                      uint8_t *scratch, float *values);

/* What the tensor scale then multiplies them by. */
double fp4_faulty_factor(const fp4_suspect *suspect, const fp4_fault *fault);

typedef void (*fp4_fault_visitor)(void *context, fp4_fault fault);

/* Each calls `visit` with the faults that could apply, the likelier first. */
void fp4_list_byte_faults(const fp4_suspect *suspect, fp4_fault_visitor visit, void *context);
void fp4_list_value_faults(const fp4_suspect *suspect, fp4_fault_visitor visit, void *context);
void fp4_list_product_faults(const fp4_product *product, fp4_fault_visitor visit, void *context);

/* Sets the cause and its advice; the second also the finding. */
void fp4_conclude(fp4_diagnosis *diagnosis, fp4_cause cause);
void fp4_explain_fault(const fp4_fault *fault, fp4_diagnosis *diagnosis);

/* Replaces one of a diagnosis' texts. */
void fp4_say(char *sentence, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
