/* The faults that can be replayed, each with its parameters. */
#ifndef FP4_REFERENCE_DIAGNOSE_FAULT_H
#define FP4_REFERENCE_DIAGNOSE_FAULT_H

#include "reference/diagnose.h"
#include "reference/layouts.h"
#include "reference/recipes.h"

/* The comments say what `number` holds, unless they name another field. */
typedef enum fp4_fault_kind {
    FP4_NO_FAULT,
    /* These move an operand's codes. */
    FP4_NIBBLES_SWAPPED,
    FP4_READ_IN_GGML_ORDER,
    FP4_STORED_IN_GGML_ORDER,
    FP4_INDEX_PERMUTED, /* for each of k's 5 low bits, 3 bits say where it goes; `first` flips */
    FP4_READ_AS_TRANSPOSED, /* for these two, an fp4_packing */
    FP4_STORED_TRANSPOSED,
    /* These move its scales, or with aiter-weight and a stride its codes. */
    FP4_READ_AS_SHUFFLED,
    FP4_READ_AS_PLAIN,
    FP4_UNPADDED_STRIDE, /* 1 if the writer takes it, and not the reader */
    FP4_COLUMN_MAJOR_SCALES,
    FP4_SCALE_SHARED,   /* the blocks in a tile, which all take its first scale */
    FP4_SCALES_RESTART, /* after how many blocks */
    FP4_BLOCK_TOO_LONG, /* how many times */
    FP4_ROW_STRIDE, /* the FP4_STRIDE bits; rows are `first` elements apart, but read `end` apart */
    FP4_SATURATED_CAST,
    /* These quantize it anew. */
    FP4_OTHER_TIES,
    FP4_OTHER_RECIPE,           /* the recipe */
    FP4_STEP_AT_ONE_AND_A_HALF, /* what is then added to the byte */
    FP4_SCALE_OFF_BY,           /* what is added to the byte */
    FP4_E4M3_MISROUNDED, /* 1 up, -1 down, 0 with no clamp; `first` picks the order of operations */
    FP4_OTHER_CODE_RULE, /* an fp4_code_rule */
    FP4_OTHER_TENSOR_SCALE, /* the recipe that makes the blocks, for the tensor scale `value` */
    /* These change its values. */
    FP4_MISDECODED,      /* the index in fp4_misdecodings */
    FP4_CODE_TABLE,      /* `table` has the value of each code */
    FP4_SCALE_TABLE,     /* `table` has the value of each scale byte */
    FP4_TENSOR_SCALE,    /* the power to which it is applied */
    FP4_SCALE_NARROWED,  /* the tensor scale, to `type` */
    FP4_SCALE_REPLACED,  /* the tensor scale, by `value` */
    FP4_SCALE_FOLDED,    /* the tensor scale, into E4M3 block scales */
    FP4_VALUES_NARROWED, /* to `type`, with the tensor scale; 1 if the block scale is narrowed first
                          */
    FP4_UNQUANTIZED,
    FP4_K_RANGE,   /* how often [first, end) is counted */
    FP4_K_WEIGHTS, /* `table` has how often each `end` values of K count; K is `first` */
    FP4_K_OVERRUN, /* K runs on to `end`; 1 if the scales there are 1 */
    /* These change what is done with the products. */
    FP4_NARROWED,        /* the FP4_NARROWS bits, for parts of `end` values of K */
    FP4_TRUNCATED,       /* the output */
    FP4_FACTOR_NARROWED, /* the product of the tensor scales, to `type` */
    FP4_BIAS_REPEATED,   /* how often it is added */
    FP4_BIAS_SCALED,
    FP4_FACTORS, /* for these two, the FP4_FIT bits; `table` has one for each of `end` lines */
    FP4_OFFSETS,
    FP4_GATE_SWAPPED,
    FP4_C_TRANSPOSED
} fp4_fault_kind;

enum { FP4_ANY_PADDING = -1 };
enum { FP4_NARROWS_PARTS = 1, FP4_NARROWS_TOTAL = 2, FP4_NARROWS_AFTER_FACTOR = 4 };
enum { FP4_STRIDE_OF_CODES = 1, FP4_STRIDE_OF_SCALES = 2, FP4_STRIDE_OF_BOTH = 3 };
enum { FP4_FIT_BY_ROW = 1, FP4_FIT_AFTER_BIAS = 2 };

/* How a [N, K] matrix of codes may be stored, other than as [N, K/2] bytes. */
typedef enum fp4_packing {
    FP4_HALF_N_BY_K,
    FP4_K_BY_HALF_N,
    FP4_HALF_K_BY_N,
    FP4_PACKING_COUNT
} fp4_packing;

typedef enum fp4_code_rule {
    FP4_BY_RECIPROCAL, /* where the recipe divides, or the reverse */
    FP4_OVER_UNROUNDED,
    FP4_TIMES_UNROUNDED,
    FP4_OVER_UNROUNDED_SCALED,
    FP4_TIMES_RECIPROCAL_OF_UNROUNDED,
    FP4_CODE_RULE_COUNT
} fp4_code_rule;

typedef struct fp4_fault {
    fp4_fault_kind kind;
    int number;
    fp4_layout layout;
    int padding; /* the byte in it, or FP4_ANY_PADDING */
    fp4_ties ties;
    fp4_dtype type;
    int64_t first, end;
    float value;
    const double *table;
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
    fp4_matrix matrix;        /* only the sizes and the tensor scale, if it is never quantized */
    fp4_floats floats;        /* NULL values if it came quantized */
    const fp4_linear *banded; /* has its tensor scales, if there is one for each band of rows */
    fp4_recipe recipe;
    float tensor_scales[FP4_RECIPE_COUNT]; /* what each recipe would use */
    /* Codes or scales in each layout, with padding of 0 and of 0xFF. NULL if they do not fit. */
    uint8_t *shuffled[FP4_LAYOUT_COUNT][2];
    int64_t shuffled_bytes[FP4_LAYOUT_COUNT];
} fp4_suspect;

/* `floats` may be NULL. Close it even if this fails. */
fp4_status fp4_suspect_open(fp4_suspect *suspect, const fp4_matrix *matrix,
                            const fp4_floats *floats, fp4_recipe recipe, fp4_error *error);
void fp4_suspect_close(fp4_suspect *suspect);

/* Element `index` of packed codes. */
static inline uint8_t fp4_code_at(const uint8_t *data, int64_t index) {
    return data[index / 2] >> index % 2 * 4 & 15;
}

/* What FP4_INDEX_PERMUTED reads for element k, which is under 32. */
static inline int64_t fp4_permuted_index(const fp4_fault *fault, int64_t k) {
    int64_t moved = 0;
    for (int bit = 0; bit < 5; bit++)
        moved |= (k >> bit & 1) << (fault->number >> 3 * bit & 7);
    return moved ^ fault->first;
}

/* One row's codes and scales under a fault. Returns 0 if they would come from memory that may hold
 * anything. */
int fp4_faulty_bytes(const fp4_suspect *suspect, const fp4_fault *fault, int64_t row, uint8_t *data,
                     uint8_t *scales);

/* The part of that which quantizes. */
void fp4_requantize(const fp4_suspect *suspect, const fp4_fault *fault, int64_t row, uint8_t *data,
                    uint8_t *scales);
void fp4_find_tensor_scales(fp4_suspect *suspect);

/* How many values the fault gives a row of `k`. */
static inline int64_t fp4_faulty_length(const fp4_fault *fault, int64_t k) {
    return fault->kind == FP4_K_OVERRUN ? fault->end : k;
}

/* As fp4_faulty_bytes, but values, without the tensor scale. `scratch` has a byte for each. */
int fp4_faulty_values(const fp4_suspect *suspect, const fp4_fault *fault, int64_t row,
                      uint8_t *scratch, float *values);

/* What the tensor scale then multiplies them by. */
double fp4_faulty_factor(const fp4_suspect *suspect, const fp4_fault *fault, int64_t row);

typedef void (*fp4_fault_visitor)(void *context, fp4_fault fault);

/* Each calls `visit` with the faults that could apply, the likelier first. */
void fp4_list_byte_faults(const fp4_suspect *suspect, fp4_fault_visitor visit, void *context);
void fp4_list_value_faults(const fp4_suspect *suspect, fp4_fault_visitor visit, void *context);
void fp4_list_product_faults(fp4_dense dense, fp4_fault_visitor visit, void *context);

/* For a quantizer with the right scales: returns whether its codes follow other steps, or other
 * values of the scale bytes, and if so says which. */
int fp4_fit_codes(const fp4_suspect *right, const fp4_matrix *got, fp4_diagnosis *diagnosis);

/* The number from `low` to `high` with the fewest digits in `base`. */
double fp4_simplest_between(double low, double high, double base);

/* Sets the cause and its advice; the second also the finding. */
void fp4_conclude(fp4_diagnosis *diagnosis, fp4_cause cause);
void fp4_explain_fault(const fp4_fault *fault, fp4_format format, fp4_diagnosis *diagnosis);

/* The finding of a fault that has a `table`. */
fp4_cause fp4_describe_fit(const fp4_fault *fault, fp4_format format, char *sentence);

/* Replaces one of a diagnosis' texts. The arguments may include that text. */
void fp4_say(char *sentence, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
