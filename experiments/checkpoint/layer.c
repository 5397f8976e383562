#include "experiments/checkpoint/layer.h"

#include <math.h>
#include <string.h>

#include "experiments/tensors/named.h"
#include "reference/recipes.h"

/* NaN if it holds one. Magnitudes order as their bits do, and NaN's are the highest. */
static float largest_magnitude(const fp4_array *array) {
    fp4_dtype type = (fp4_dtype)array->element;
    int64_t count = fp4_array_count(array);
    uint32_t largest = 0;
    if (fp4_dtype_size(type) == sizeof(uint16_t)) {
        for (int64_t i = 0; i < count; i++) {
            uint16_t bits = 0;
            memcpy(&bits, (const uint8_t *)array->values + i * sizeof bits, sizeof bits);
            bits &= INT16_MAX;
            largest = bits > largest ? bits : largest;
        }
        return fp4_dtype_value(type, largest);
    }
    for (int64_t i = 0; i < count; i++) {
        float magnitude = fabsf(fp4_load(type, array->values, i));
        uint32_t bits = 0;
        memcpy(&bits, &magnitude, sizeof bits);
        largest = bits > largest ? bits : largest;
    }
    return fp4_dtype_value(FP4_F32, largest);
}

static fp4_status largest_of_fused(const fp4_planned *planned, float *largest, fp4_error *error) {
    const fp4_planned *member = planned;
    do {
        member = member->next_fused;
        float own = largest_magnitude(&member->entry.array);
        if (!isfinite(own))
            return fp4_fail(error, FP4_INVALID, "%s: it holds %s, so it has no tensor scale",
                            member->entry.name, isnan(own) ? "NaN" : "Inf");
        *largest = fmaxf(*largest, own);
        if (member != planned)
            fp4_entry_release(&member->entry);
    } while (member != planned);
    return FP4_OK;
}

fp4_status fp4_planned_quantize(fp4_pool *pool, const fp4_planned *planned, fp4_recipe recipe,
                                fp4_tensor *tensor, fp4_error *error) {
    const fp4_rules *rules = fp4_recipe_rules(recipe);
    float largest = 0;
    if (rules->tensor_scale && planned->next_fused != planned)
        FP4_TRY(largest_of_fused(planned, &largest, error));
    float shared = rules->tensor_scale && largest > 0 ? rules->tensor_scale(largest) : 0;
    FP4_TRY(fp4_floats_load(&planned->entry.array, &(fp4_load_options){0}, tensor, error));
    tensor->name = planned->entry.name;
    FP4_TRY(fp4_tensor_quantize(pool, tensor, recipe, largest > 0 ? &shared : NULL, 0, error));
    fp4_tensor_scale *scale = &tensor->matrix.tensor_scale;
    if (scale->scaling == FP4_MULTIPLIES)
        *scale = (fp4_tensor_scale){FP4_DIVIDES, 1 / scale->value};
    return FP4_OK;
}
