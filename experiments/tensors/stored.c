#include "experiments/tensors/stored.h"

#include <string.h>

#include "experiments/tensors/names.h"
#include "experiments/tensors/npy.h"

enum { MX = FP4_ONLY_MXFP4, NV = FP4_ONLY_NVFP4 };

#define BY_HAND                                                                                    \
    "; to read it all the same, name its parts: FILE:codes=NAME,scales=NAME[,global=NAME]"

/* `bytes` is what untyped bytes may be. */
static int formats_of_scales(const fp4_entry *entry, int bytes) {
    fp4_element element = entry ? entry->array.element : FP4_ELEMENT_OTHER;
    if (element == FP4_ELEMENT_E4M3 || element == FP4_ELEMENT_E8M0)
        return element == FP4_ELEMENT_E4M3 ? NV : MX;
    return element == FP4_ELEMENT_U8 ? bytes : 0;
}

/* On a little-endian host, a word of eight codes is their four bytes. */
static void take_codes(const fp4_entry *codes, int blocks_apart, fp4_stored *stored) {
    fp4_array *array = &stored->codes;
    stored->parts[FP4_STORED_CODES] = codes;
    *array = codes->array;
    if (array->element == FP4_ELEMENT_WORD && array->rank > 0) {
        array->element = FP4_ELEMENT_U8;
        array->shape[array->rank - 1] *= 4;
    }
    if (blocks_apart && array->rank >= 2 && array->rank == stored->scales.rank + 1) {
        array->rank--;
        array->shape[array->rank - 1] *= array->shape[array->rank];
    }
}

static void take_tensor_scale(const fp4_entry *entry, fp4_scaling scaling, fp4_stored *stored) {
    stored->parts[FP4_STORED_TENSOR_SCALE] = entry;
    if (entry) {
        stored->tensor_scale = entry->array;
        stored->scaling = scaling;
    }
}

static int is_all_zeros(const fp4_entry *entry) {
    const uint8_t *bytes = entry->array.values;
    for (int64_t i = 0; i < entry->bytes; i++)
        if (bytes[i])
            return 0;
    return 1;
}

/* A layer that only looks like its convention would load without an error, with wrong values. */
static fp4_status refuse_doubtful(const fp4_layer_names *names, const fp4_catalog *catalog,
                                  const char *layer, const fp4_stored *stored, fp4_error *error) {
    const fp4_entry *codes = stored->parts[FP4_STORED_CODES];
    if (codes->doubt)
        return fp4_fail(error, FP4_INVALID, "%s" BY_HAND, codes->doubt);
    if (codes->marks & FP4_MARK_COMFY && names != &fp4_modelopt_names)
        return fp4_fail(error, FP4_INVALID,
                        "ComfyUI marks it as NVFP4, but its parts differ" BY_HAND);
    for (const char *const *suffix = fp4_value_changing_suffixes; *suffix; suffix++) {
        const fp4_entry *other = fp4_catalog_find(catalog, layer, *suffix);
        if (other && other != stored->parts[FP4_STORED_TENSOR_SCALE] && !is_all_zeros(other))
            return fp4_fail(error, FP4_INVALID, "it has a %s, which %s's FP4 layers lack" BY_HAND,
                            *suffix + 1, stored->convention);
    }
    /* An optional one is known to be absent only from a mark, or from the whole checkpoint. */
    int is_described = codes->marks & (FP4_MARK_PLAIN | FP4_MARK_BLOCKED);
    int may_lack = names->is_scale_optional && !(codes->marks & FP4_MARK_TENSOR_SCALE) &&
                   (is_described || !catalog->partial);
    if (!names->tensor_scale || stored->scaling != FP4_UNSCALED || stored->formats != NV ||
        may_lack)
        return FP4_OK;
    if (catalog->partial)
        return fp4_fail(error, FP4_INVALID, "its %s is in another shard; name the index instead",
                        names->tensor_scale + 1);
    return fp4_fail(error, FP4_INVALID, "its %s is missing, or lies in another file" BY_HAND,
                    names->tensor_scale + 1);
}

static fp4_status follow(const fp4_convention *convention, const fp4_catalog *catalog,
                         const char *layer, fp4_stored *stored, fp4_error *error) {
    const fp4_layer_names *names = convention->names;
    const fp4_entry *codes = fp4_catalog_find(catalog, layer, names->codes);
    if (!fp4_holds_codes(names, codes) || convention->marks & ~codes->marks)
        return FP4_OK;
    const fp4_entry *scales = fp4_catalog_find(catalog, layer, names->scales);
    const fp4_entry *tensor_scale =
        names->tensor_scale ? fp4_catalog_find(catalog, layer, names->tensor_scale) : NULL;
    /* Untyped bytes are E8M0 where NVFP4 would have had a tensor scale beside them. */
    int bytes = names->tensor_scale && !tensor_scale ? MX : MX | NV;
    int formats = formats_of_scales(scales, bytes) & names->formats;
    if (!formats)
        return FP4_OK;
    *stored = (fp4_stored){convention->name, .scales = scales->array, .formats = formats,
                           .layouts = convention->layouts};
    stored->parts[FP4_STORED_SCALES] = scales;
    stored->parts[FP4_STORED_MARK] = fp4_catalog_find(catalog, layer, FP4_COMFY_SUFFIX);
    take_codes(codes, names->blocks_apart, stored);
    take_tensor_scale(tensor_scale, names->scaling, stored);
    return refuse_doubtful(names, catalog, layer, stored, error);
}

static fp4_status find_gguf(const fp4_catalog *catalog, const char *name, const char *layer,
                            fp4_stored *stored, fp4_error *error) {
    const fp4_entry *blocks = fp4_catalog_find(catalog, name, "");
    if (!blocks)
        blocks = fp4_catalog_find(catalog, name, ".weight");
    fp4_element element = blocks ? blocks->array.element : FP4_ELEMENT_OTHER;
    if (element != FP4_ELEMENT_GGUF_MXFP4 && element != FP4_ELEMENT_GGUF_NVFP4)
        return FP4_OK;
    *stored = (fp4_stored){"GGUF", .formats = element == FP4_ELEMENT_GGUF_MXFP4 ? MX : NV};
    take_codes(blocks, 0, stored);
    if (stored->formats == NV)
        take_tensor_scale(fp4_catalog_find(catalog, layer, ".scale"), FP4_MULTIPLIES, stored);
    if (stored->formats == NV && stored->scaling == FP4_UNSCALED && catalog->partial)
        return fp4_fail(error, FP4_INVALID,
                        "its tensor scale may be in another shard of this split file; put them all "
                        "in one folder, under their first names");
    return FP4_OK;
}

fp4_status fp4_stored_find(fp4_pool *pool, const fp4_catalog *catalog, const char *name,
                           fp4_stored *stored, fp4_error *error) {
    *stored = (fp4_stored){0};
    const char *layer = fp4_layer_name(pool, name, error);
    if (!layer)
        return FP4_NO_MEMORY;
    if (catalog->container == FP4_GGUF)
        return find_gguf(catalog, name, layer, stored, error);
    /* An existing tensor is only ever the codes of its own convention. */
    int exists = fp4_catalog_find(catalog, name, "") != NULL;
    for (const fp4_convention *each = fp4_conventions; each->name && !stored->convention; each++) {
        if (!exists)
            FP4_TRY(follow(each, catalog, name, stored, error));
        if (!stored->convention && (!exists || fp4_ends_with(name, each->names->codes)))
            FP4_TRY(follow(each, catalog, layer, stored, error));
    }
    return FP4_OK;
}

fp4_status fp4_stored_name(const fp4_catalog *catalog, const fp4_part_names *names,
                           fp4_stored *stored, fp4_error *error) {
    const char *wanted[] = {names->codes, names->scales,
                            names->global ? names->global : names->divisor};
    const fp4_entry *found[FP4_COUNT(wanted)] = {0};
    for (int i = 0; i < FP4_COUNT(wanted); i++) {
        found[i] = wanted[i] ? fp4_catalog_find(catalog, wanted[i], "") : NULL;
        if (wanted[i] && !found[i])
            return fp4_fail(error, FP4_INVALID, "there is no tensor '%s'", wanted[i]);
    }
    const fp4_entry *codes = found[FP4_STORED_CODES], *scales = found[FP4_STORED_SCALES];
    if (!codes || !scales || (names->global && names->divisor))
        return fp4_fail(error, FP4_INVALID,
                        "give codes= and scales=, and at most one of global= and divisor=");
    fp4_element type = codes->array.element;
    int formats = formats_of_scales(scales, MX | NV);
    if (!formats || (type != FP4_ELEMENT_U8 && type != FP4_ELEMENT_F4 && type != FP4_ELEMENT_WORD))
        return fp4_fail(error, FP4_INVALID, "codes of %s and scales of %s are not FP4's",
                        codes->array.type_name, scales->array.type_name);
    *stored = (fp4_stored){"named parts", .scales = scales->array, .formats = formats};
    stored->parts[FP4_STORED_SCALES] = scales;
    /* A mark still stands against the usual order, until the user says which it is. */
    if (codes->marks & (FP4_MARK_COMFY | FP4_MARK_MODELOPT | FP4_MARK_BLOCKED))
        stored->layouts = FP4_PLAIN_SCALES | 1 << FP4_BLOCKED;
    if (codes->marks & FP4_MARK_COMFY)
        stored->layouts |= FP4_LOW_FIRST | FP4_HIGH_FIRST;
    int blocks_apart =
        codes->array.rank > 2 && fp4_array_rows(&codes->array) == fp4_array_count(&scales->array);
    take_codes(codes, blocks_apart, stored);
    take_tensor_scale(found[FP4_STORED_TENSOR_SCALE], names->global ? FP4_MULTIPLIES : FP4_DIVIDES,
                      stored);
    return FP4_OK;
}

static fp4_status read_bytes(fp4_pool *pool, const char *prefix, const char *suffix,
                             fp4_array *array, fp4_error *error) {
    const char *path = fp4_pool_format(pool, error, "%s%s", prefix, suffix);
    return path ? fp4_npy_read_bytes(pool, path, array, error) : FP4_NO_MEMORY;
}

fp4_status fp4_stored_read(fp4_pool *pool, const char *prefix, fp4_stored *stored,
                           fp4_error *error) {
    *stored = (fp4_stored){".npy", .formats = MX | NV, .may_be_unpacked = 1};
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
