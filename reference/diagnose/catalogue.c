/* Which faults to try, with their likely parameters. */
#include <math.h>

#include "reference/blocks.h"
#include "reference/diagnose/fault.h"
#include "support/sizes.h"

/* Whether K split evenly into tiles gives parts of this length, or it is a tile's own. */
static int is_likely_part(int64_t k, int64_t length) {
    enum { MOST_SPLITS = 64, LARGEST_TILE = 512 };
    int likely = (length & (length - 1)) == 0;
    for (int64_t tile = 16; tile <= LARGEST_TILE && length % tile == 0; tile *= 2)
        for (int splits = 1; splits <= MOST_SPLITS; splits++)
            likely |= fp4_round_up(fp4_divide_up(k, splits), tile) == length;
    return likely;
}

static void list_layout_faults(const fp4_suspect *suspect, fp4_fault_visitor visit, void *context) {
    static const int paddings[] = {0, 0x7F, 0xFF, FP4_ANY_PADDING};
    for (fp4_layout layout = 0; layout < FP4_LAYOUT_COUNT; layout++) {
        const fp4_matrix *matrix = &suspect->matrix;
        int of_scales = layout != FP4_AITER_WEIGHT;
        int padded =
            of_scales && suspect->shuffled_bytes[layout] > matrix->rows * fp4_row_blocks(matrix);
        for (int i = 0; suspect->shuffled[layout][0] && i < (padded ? FP4_COUNT(paddings) : 1);
             i++) {
            fp4_fault fault = {FP4_READ_AS_SHUFFLED, .layout = layout, .padding = paddings[i]};
            visit(context, fault);
            fault.kind = FP4_READ_AS_PLAIN;
            visit(context, fault);
            fault.kind = FP4_UNPADDED_STRIDE;
            for (; padded && layout != FP4_GPUMODE_6D && fault.number < 2; fault.number++)
                visit(context, fault);
        }
    }
    visit(context, (fp4_fault){FP4_COLUMN_MAJOR_SCALES, .layout = FP4_BLOCKED});
    int64_t blocks = fp4_row_blocks(&suspect->matrix);
    for (int shared = 2; shared < 2 * blocks; shared *= 2)
        visit(context, (fp4_fault){FP4_SCALE_SHARED, shared, .layout = FP4_BLOCKED});
    for (int64_t part = fp4_min(blocks - 1, INT16_MAX); part > 1; part--)
        if (is_likely_part(suspect->matrix.cols, part * fp4_block_size(suspect->matrix.format)))
            visit(context, (fp4_fault){FP4_SCALES_RESTART, (int)part, .layout = FP4_BLOCKED});
    visit(context, (fp4_fault){FP4_BLOCK_TOO_LONG, 2, .layout = FP4_BLOCKED});
    for (int packing = 0; packing < FP4_PACKING_COUNT; packing++) {
        if (packing != FP4_HALF_K_BY_N && suspect->matrix.rows % 2 != 0)
            continue;
        visit(context, (fp4_fault){FP4_STORED_TRANSPOSED, .number = packing});
        visit(context, (fp4_fault){FP4_READ_AS_TRANSPOSED, .number = packing});
    }
}

/* A slice of a tensor that is some times as wide, and rows that are padded on one side only. */
static void list_strides(const fp4_suspect *suspect, fp4_fault_visitor visit, void *context) {
    int64_t k = suspect->matrix.cols, block = fp4_block_size(suspect->matrix.format);
    fp4_fault fault = {FP4_ROW_STRIDE, FP4_STRIDE_OF_BOTH, .padding = FP4_ANY_PADDING, .end = k};
    for (fault.first = k + k / 2; fault.first <= 8 * k; fault.first += k / 2)
        if (fault.first % block == 0)
            visit(context, fault);
    for (int64_t step = 64, last = k; step <= 1024; last = fp4_round_up(k, step), step *= 2) {
        int64_t padded = fp4_round_up(k, step);
        for (int parts = suspect->matrix.data ? 1 : 3; padded != last && parts <= 3; parts++) {
            visit(context, (fp4_fault){FP4_ROW_STRIDE, parts, .padding = FP4_ANY_PADDING,
                                       .first = k, .end = padded});
            visit(context, (fp4_fault){FP4_ROW_STRIDE, parts, .first = padded, .end = k});
        }
    }
}

/* Every way to exchange or to flip the low bits of k, as fast dequantizers' interleavings do. */
static void list_permutations(int64_t k, fp4_fault_visitor visit, void *context) {
    enum { IDENTITY = 043210 };
    int bits = k % 32 == 0 ? 5 : 4;
    for (int flipped = 2; flipped < 1 << bits; flipped++)
        visit(context, (fp4_fault){FP4_INDEX_PERMUTED, IDENTITY, .first = flipped});
    for (int places = 0; places < IDENTITY; places++) {
        int used = 0;
        for (int bit = 0; bit < 5; bit++)
            used |= 1 << (places >> 3 * bit & 7);
        if (used == 31 && (bits == 5 || places >> 12 == 4))
            visit(context, (fp4_fault){FP4_INDEX_PERMUTED, .number = places});
    }
}

/* With `own_ties`, each rule rounds as its recipe does; without, in the two other ways. */
static void list_scale_rules(const fp4_suspect *suspect, int own_ties, fp4_fault_visitor visit,
                             void *context) {
    for (fp4_ties ties = FP4_TIES_EVEN; ties <= FP4_TIES_TOWARD_ZERO; ties++) {
        for (fp4_recipe recipe = 0; recipe < FP4_RECIPE_COUNT; recipe++) {
            const fp4_rules *rules = fp4_recipe_rules(recipe);
            if (rules->format != suspect->matrix.format || (rules->ties == ties) != own_ties)
                continue;
            if (recipe != suspect->recipe) {
                visit(context, (fp4_fault){FP4_OTHER_RECIPE, (int)recipe, .ties = ties});
            } else if (rules->format == FP4_MXFP4) {
                visit(context, (fp4_fault){FP4_STEP_AT_ONE_AND_A_HALF, .ties = ties});
                visit(context, (fp4_fault){FP4_SCALE_OFF_BY, -1, .ties = ties});
                visit(context, (fp4_fault){FP4_SCALE_OFF_BY, 1, .ties = ties});
                visit(context, (fp4_fault){FP4_STEP_AT_ONE_AND_A_HALF, -1, .ties = ties});
            }
        }
    }
}

/* A quantizer that takes the tensor scale in the other direction, leaves it out, or reads it as
 * another type, which makes it vanish. */
static void list_misread_tensor_scales(const fp4_suspect *suspect, fp4_fault_visitor visit,
                                       void *context) {
    fp4_tensor_scale own = suspect->matrix.tensor_scale;
    for (fp4_recipe recipe = 0; own.scaling != FP4_UNSCALED && recipe < FP4_RECIPE_COUNT;
         recipe++) {
        const fp4_rules *rules = fp4_recipe_rules(recipe);
        const float values[] = {rules->scaling == own.scaling ? 1 / own.value : own.value, 1,
                                rules->scaling == FP4_DIVIDES ? 0 : INFINITY};
        for (int i = 0; rules->tensor_scale && i < FP4_COUNT(values); i++)
            visit(context, (fp4_fault){FP4_OTHER_TENSOR_SCALE, (int)recipe, .ties = rules->ties,
                                       .value = values[i]});
    }
}

static void list_quantizer_faults(const fp4_suspect *suspect, fp4_fault_visitor visit,
                                  void *context) {
    fp4_ties own = fp4_recipe_rules(suspect->recipe)->ties;
    for (fp4_ties ties = FP4_TIES_EVEN; ties <= FP4_TIES_TOWARD_ZERO; ties++)
        if (ties != own)
            visit(context, (fp4_fault){FP4_OTHER_TIES, .ties = ties});
    for (int rule = 0; rule < FP4_CODE_RULE_COUNT; rule++)
        visit(context, (fp4_fault){FP4_OTHER_CODE_RULE, rule, .ties = own});
    list_scale_rules(suspect, 1, visit, context);
    list_scale_rules(suspect, 0, visit, context);
    for (int i = 0; suspect->matrix.format == FP4_NVFP4 && i < 6; i++)
        visit(context, (fp4_fault){FP4_E4M3_MISROUNDED, 1 - i / 2, .ties = own, .first = i % 2});
    list_misread_tensor_scales(suspect, visit, context);
}

void fp4_list_byte_faults(const fp4_suspect *suspect, fp4_fault_visitor visit, void *context) {
    if (suspect->matrix.data) {
        for (fp4_fault_kind kind = FP4_NIBBLES_SWAPPED; kind <= FP4_STORED_IN_GGML_ORDER; kind++)
            visit(context, (fp4_fault){.kind = kind});
        if (suspect->floats.values)
            list_quantizer_faults(suspect, visit, context);
        if (suspect->matrix.format == FP4_MXFP4)
            visit(context, (fp4_fault){.kind = FP4_SATURATED_CAST});
        list_layout_faults(suspect, visit, context);
        list_permutations(suspect->matrix.cols, visit, context);
    }
    list_strides(suspect, visit, context);
}

static void list_tensor_scale_faults(const fp4_suspect *suspect, fp4_fault_visitor visit,
                                     void *context) {
    static const int powers[] = {0, -1, 2};
    for (int i = 0; i < FP4_COUNT(powers); i++)
        visit(context, (fp4_fault){FP4_TENSOR_SCALE, .number = powers[i]});
    for (fp4_dtype type = FP4_BF16; type <= FP4_F16; type++)
        visit(context, (fp4_fault){FP4_SCALE_NARROWED, .type = type});
    visit(context, (fp4_fault){FP4_SCALE_REPLACED, .value = 0});
    visit(context, (fp4_fault){FP4_SCALE_REPLACED, .value = INFINITY});
    for (int64_t i = 0; suspect->banded && i < fp4_min(suspect->banded->bands.count, 8); i++)
        visit(context, (fp4_fault){FP4_SCALE_REPLACED, .value = suspect->banded->bands.values[i]});
    if (suspect->matrix.format == FP4_NVFP4 && suspect->matrix.data)
        visit(context, (fp4_fault){.kind = FP4_SCALE_FOLDED});
}

void fp4_list_value_faults(const fp4_suspect *suspect, fp4_fault_visitor visit, void *context) {
    const fp4_matrix *matrix = &suspect->matrix;
    if (matrix->tensor_scale.scaling != FP4_UNSCALED)
        list_tensor_scale_faults(suspect, visit, context);
    for (int i = 0; matrix->data && fp4_misdecodings[i].finding; i++)
        if (fp4_misdecodings[i].format == matrix->format)
            visit(context, (fp4_fault){FP4_MISDECODED, .number = i});
    if (matrix->data && suspect->floats.values)
        visit(context, (fp4_fault){.kind = FP4_UNQUANTIZED});
    for (int i = 0; i < 4; i++)
        visit(context, (fp4_fault){FP4_VALUES_NARROWED, i / 2, .type = i % 2 ? FP4_F16 : FP4_BF16});
}

static void list_narrowings(int64_t k, int64_t length, int has_factor, fp4_fault_visitor visit,
                            void *context) {
    int all = FP4_NARROWS_PARTS | FP4_NARROWS_TOTAL;
    for (fp4_dtype type = FP4_BF16; type <= FP4_F16; type++)
        for (int how = 1; how <= all + has_factor * FP4_NARROWS_AFTER_FACTOR; how++)
            if ((how & all) == FP4_NARROWS_PARTS || (how & all && length < k))
                visit(context, (fp4_fault){FP4_NARROWED, how, .type = type, .end = length});
}

/* To the end of a tile, or twice as far, as when elements are counted as bytes. */
static void list_overruns(fp4_dense_shape shape, fp4_fault_visitor visit, void *context) {
    int all = shape.sides == 2 ? 7 : 3;
    for (int64_t tile = 32, last = shape.k; tile <= 1024;
         last = fp4_round_up(shape.k, tile), tile *= 2)
        for (int ones = 0; fp4_round_up(shape.k, tile) != last && ones < 2; ones++)
            visit(context, (fp4_fault){FP4_K_OVERRUN, ones, .end = fp4_round_up(shape.k, tile),
                                       .operands = all});
    visit(context, (fp4_fault){FP4_K_OVERRUN, .end = 2 * shape.k, .operands = all});
}

static void list_bias_faults(fp4_fault_visitor visit, void *context) {
    for (int times = -1; times <= 16; times++)
        if (times != 1)
            visit(context, (fp4_fault){FP4_BIAS_REPEATED, .number = times});
    visit(context, (fp4_fault){.kind = FP4_BIAS_SCALED});
}

void fp4_list_product_faults(fp4_dense dense, fp4_fault_visitor visit, void *context) {
    fp4_dense_shape shape = fp4_dense_shape_of(dense);
    int has_factor = fp4_dense_factor(dense, 0, 0) != 1 ||
                     fp4_dense_factor(dense, shape.sides - 1, shape.n - 1) != 1;
    if (shape.sides == 2)
        visit(context, (fp4_fault){.kind = FP4_GATE_SWAPPED});
    if (dense.linear && dense.linear->bias.values)
        list_bias_faults(visit, context);
    for (fp4_dtype type = FP4_BF16; has_factor && type <= FP4_F16; type++)
        visit(context, (fp4_fault){FP4_FACTOR_NARROWED, .type = type});
    if (shape.out_type != FP4_F32)
        visit(context, (fp4_fault){FP4_TRUNCATED, .type = shape.out_type});
    visit(context, (fp4_fault){.kind = FP4_C_TRANSPOSED});
    list_overruns(shape, visit, context);
    int64_t k = shape.k;
    for (int64_t length = k; length > 0; length -= 16)
        if (is_likely_part(k, length))
            list_narrowings(k, length, has_factor, visit, context);
}
