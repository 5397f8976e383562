#include "experiments/files/stored.h"

#include <string.h>

#include "experiments/files/names.h"
#include "experiments/files/npy.h"

enum { MX = 1 << FP4_MXFP4, NV = 1 << FP4_NVFP4 };

const fp4_convention fp4_conventions[FP4_CONVENTION_COUNT] = {
    [FP4_MODELOPT] = {"ModelOpt", ".weight", ".weight_scale", ".weight_scale_2", FP4_MULTIPLIES, NV,
                      0},
    [FP4_COMPRESSED_TENSORS] = {"compressed-tensors", ".weight_packed", ".weight_scale",
                                ".weight_global_scale", FP4_DIVIDES, MX | NV, 0},
    {"Quark", ".weight", ".weight_scale", NULL, FP4_UNSCALED, MX, 0},
    {"gpt-oss", ".blocks", ".scales", NULL, FP4_UNSCALED, MX, 1},
    {"gpt-oss", "_blocks", "_scales", NULL, FP4_UNSCALED, MX, 1},
};

const char *fp4_layer_name(fp4_pool *pool, const char *name, fp4_error *error) {
    size_t suffix = 0;
    for (int i = 0; i < FP4_CONVENTION_COUNT; i++)
        if (fp4_ends_with(name, fp4_conventions[i].codes))
            suffix = strlen(fp4_conventions[i].codes);
    return fp4_pool_format(pool, error, "%.*s", (int)(strlen(name) - suffix), name);
}

/* I8 with a scale is an INT8 layer, and F8_E4M3 with one an FP8 layer. */
static int holds_codes(const fp4_entry *entry) {
    return entry &&
           (entry->array.element == FP4_ELEMENT_F4 || strcmp(entry->array.type_name, "U8") == 0);
}

static int formats_of_scales(const fp4_entry *entry) {
    if (!entry)
        return 0;
    if (entry->array.element == FP4_ELEMENT_E4M3)
        return NV;
    return entry->array.element == FP4_ELEMENT_U8 || entry->array.element == FP4_ELEMENT_E8M0 ? MX
                                                                                              : 0;
}

static fp4_status follow(const fp4_convention *convention, const fp4_catalog *catalog,
                         const char *layer, fp4_stored *stored, fp4_error *error) {
    const fp4_entry *codes = fp4_catalog_find(catalog, layer, convention->codes);
    const fp4_entry *scales = fp4_catalog_find(catalog, layer, convention->scales);
    int formats = formats_of_scales(scales) & convention->formats;
    if (!holds_codes(codes) || !formats)
        return FP4_OK;
    *stored = (fp4_stored){convention->name, codes->array, scales->array, .formats = formats};
    fp4_array *shape = &stored->codes;
    if (convention->blocks_apart && shape->rank >= 2 && shape->rank == scales->array.rank + 1) {
        shape->rank--;
        shape->shape[shape->rank - 1] *= shape->shape[shape->rank];
    }
    if (!convention->tensor_scale)
        return FP4_OK;
    const fp4_entry *tensor_scale = fp4_catalog_find(catalog, layer, convention->tensor_scale);
    if (tensor_scale) {
        stored->tensor_scale = tensor_scale->array;
        stored->scaling = convention->scaling;
    } else if (catalog->partial && formats == NV) {
        return fp4_fail(error, FP4_INVALID, "its %s is in another shard; name the index instead",
                        convention->tensor_scale + 1);
    }
    return FP4_OK;
}

static void find_gguf(const fp4_catalog *catalog, const char *name, const char *layer,
                      fp4_stored *stored) {
    const fp4_entry *blocks = fp4_catalog_find(catalog, name, "");
    if (!blocks)
        blocks = fp4_catalog_find(catalog, name, ".weight");
    fp4_element element = blocks ? blocks->array.element : FP4_ELEMENT_OTHER;
    if (element != FP4_ELEMENT_GGUF_MXFP4 && element != FP4_ELEMENT_GGUF_NVFP4)
        return;
    *stored =
        (fp4_stored){"GGUF", blocks->array, .formats = element == FP4_ELEMENT_GGUF_MXFP4 ? MX : NV};
    const fp4_entry *tensor_scale = fp4_catalog_find(catalog, layer, ".scale");
    if (tensor_scale && stored->formats == NV) {
        stored->tensor_scale = tensor_scale->array;
        stored->scaling = FP4_MULTIPLIES;
    }
}

fp4_status fp4_stored_find(fp4_pool *pool, const fp4_catalog *catalog, const char *name,
                           fp4_stored *stored, fp4_error *error) {
    *stored = (fp4_stored){0};
    const char *layer = fp4_layer_name(pool, name, error);
    if (!layer)
        return FP4_NO_MEMORY;
    if (catalog->container == FP4_GGUF) {
        find_gguf(catalog, name, layer, stored);
        return FP4_OK;
    }
    /* An existing tensor is only ever the codes of its own convention. */
    int exists = fp4_catalog_find(catalog, name, "") != NULL;
    for (int i = 0; i < FP4_CONVENTION_COUNT && !stored->convention; i++) {
        const fp4_convention *convention = &fp4_conventions[i];
        if (!exists)
            FP4_TRY(follow(convention, catalog, name, stored, error));
        if (!stored->convention && (!exists || fp4_ends_with(name, convention->codes)))
            FP4_TRY(follow(convention, catalog, layer, stored, error));
    }
    return FP4_OK;
}

static fp4_status read_bytes(fp4_pool *pool, const char *prefix, const char *suffix,
                             fp4_array *array, fp4_error *error) {
    const char *path = fp4_pool_format(pool, error, "%s%s", prefix, suffix);
    return path ? fp4_npy_read_bytes(pool, path, array, error) : FP4_NO_MEMORY;
}

fp4_status fp4_stored_read(fp4_pool *pool, const char *prefix, fp4_stored *stored,
                           fp4_error *error) {
    *stored = (fp4_stored){".npy", .formats = MX | NV};
    FP4_TRY(read_bytes(pool, prefix, FP4_DATA_SUFFIX, &stored->codes, error));
    FP4_TRY(read_bytes(pool, prefix, FP4_SCALES_SUFFIX, &stored->scales, error));
    const char *global = fp4_pool_format(pool, error, "%s" FP4_GLOBAL_SUFFIX, prefix);
    const char *divisor = fp4_pool_format(pool, error, "%s" FP4_DIVISOR_SUFFIX, prefix);
    if (!global || !divisor)
        return FP4_NO_MEMORY;
    int multiplies = fp4_is_file(global);
    int divides = fp4_is_file(divisor);
    if (multiplies && divides)
        return fp4_fail(error, FP4_INVALID, "%s: %s exists too; a tensor has one of the two",
                        global, divisor);
    if (!multiplies && !divides)
        return FP4_OK;
    stored->scaling = multiplies ? FP4_MULTIPLIES : FP4_DIVIDES;
    return fp4_npy_read(pool, multiplies ? global : divisor, &stored->tensor_scale, error);
}
