/* Which faults to try, with their likely parameters. */
#include "reference/blocks.h"
#include "reference/diagnose/fault.h"
#include "reference/sizes.h"

static void list_layout_faults(const fp4_suspect *suspect, fp4_fault_visitor visit, void *context) {
    static const int paddings[] = {0, 0x7F, 0xFF, FP4_ANY_PADDING};
    for (fp4_layout layout = 0; layout < FP4_LAYOUT_COUNT; layout++) {
        const fp4_matrix *matrix = &suspect->matrix;
        int of_scales = layout != FP4_AITER_WEIGHT;
        int padded =
            of_scales && suspect->shuffled_bytes[layout] > matrix->rows * fp4_row_blocks(matrix);
        for (int i = 0; suspect->shuffled[layout][0] && i < (padded ? FP4_COUNT(paddings) : 1);
             i++) {
            fp4_fault fault = {FP4_READ_AS_SHUFFLED, paddings[i], .layout = layout};
            visit(context, fault);
            fault.kind = FP4_READ_AS_PLAIN;
            visit(context, fault);
            fault.kind = FP4_UNPADDED_STRIDE;
            if (padded && layout != FP4_GPUMODE_6D)
                visit(context, fault);
        }
    }
    visit(context, (fp4_fault){FP4_COLUMN_MAJOR_SCALES, .layout = FP4_BLOCKED});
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
            }
        }
    }
}

void fp4_list_byte_faults(const fp4_suspect *suspect, fp4_fault_visitor visit, void *context) {
    for (fp4_fault_kind kind = FP4_NIBBLES_SWAPPED; kind <= FP4_STORED_IN_GGML_ORDER; kind++)
        visit(context, (fp4_fault){.kind = kind});
    if (suspect->floats.values) {
        for (fp4_ties ties = FP4_TIES_EVEN; ties <= FP4_TIES_TOWARD_ZERO; ties++)
            if (ties != fp4_recipe_rules(suspect->recipe)->ties)
                visit(context, (fp4_fault){FP4_OTHER_TIES, .ties = ties});
        list_scale_rules(suspect, 1, visit, context);
        list_scale_rules(suspect, 0, visit, context);
    }
    if (suspect->matrix.format == FP4_MXFP4)
        visit(context, (fp4_fault){.kind = FP4_SATURATED_CAST});
    list_layout_faults(suspect, visit, context);
}

void fp4_list_value_faults(const fp4_suspect *suspect, fp4_fault_visitor visit, void *context) {
    static const int powers[] = {0, -1, 2};
    for (int i = 0; suspect->matrix.tensor_scale.scaling != FP4_UNSCALED && i < FP4_COUNT(powers);
         i++)
        visit(context, (fp4_fault){FP4_TENSOR_SCALE, .number = powers[i]});
    for (int i = 0; fp4_misdecodings[i].finding; i++)
        if (fp4_misdecodings[i].format == suspect->matrix.format)
            visit(context, (fp4_fault){FP4_MISDECODED, .number = i});
    if (suspect->floats.values)
        visit(context, (fp4_fault){.kind = FP4_UNQUANTIZED});
}

/* Whether K split evenly into tiles gives parts of this length, or it is a tile's own. */
static int is_likely_part(int64_t k, int64_t length) {
    enum { MOST_SPLITS = 64, LARGEST_TILE = 512 };
    int likely = (length & (length - 1)) == 0;
    for (int64_t tile = 16; tile <= LARGEST_TILE && length % tile == 0; tile *= 2)
        for (int splits = 1; splits <= MOST_SPLITS; splits++)
            likely |= fp4_round_up(fp4_divide_up(k, splits), tile) == length;
    return likely;
}

static void list_narrowings(int64_t k, int64_t length, int has_factor, fp4_fault_visitor visit,
                            void *context) {
    int all = FP4_NARROWS_PARTS | FP4_NARROWS_TOTAL;
    for (fp4_dtype type = FP4_BF16; type <= FP4_F16; type++)
        for (int how = 1; how <= all + has_factor * FP4_NARROWS_AFTER_FACTOR; how++)
            if ((how & all) == FP4_NARROWS_PARTS || (how & all && length < k))
                visit(context, (fp4_fault){FP4_NARROWED, how, .type = type, .end = length});
}

void fp4_list_product_faults(const fp4_product *product, fp4_fault_visitor visit, void *context) {
    int has_factor = product->a.tensor_scale.scaling != FP4_UNSCALED;
    for (int side = 0; side <= (product->gated != 0); side++)
        has_factor |= product->b[side].tensor_scale.scaling != FP4_UNSCALED;
    if (product->gated)
        visit(context, (fp4_fault){.kind = FP4_GATE_SWAPPED});
    visit(context, (fp4_fault){.kind = FP4_C_TRANSPOSED});
    int64_t k = product->a.cols;
    for (int64_t length = k; length > 0; length -= 16)
        if (is_likely_part(k, length))
            list_narrowings(k, length, has_factor, visit, context);
}
