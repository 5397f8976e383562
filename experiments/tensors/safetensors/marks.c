/* What producers write beside a layer to say how it is stored. */
#include "experiments/tensors/safetensors.h"

#ifdef FP4_HAVE_JANSSON

#include <jansson.h>
#include <string.h>

#include "experiments/tensors/names.h"

#define WEIGHT ".weight"
#define COMFY_TENSOR ".comfy_quant"
#define TORCHAO_CODES "._weight_qdata"

static const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* The entry's name with `suffix` in place of the `ending` that it has. */
static const char *renamed(fp4_pool *pool, const fp4_entry *entry, const char *ending,
                           const char *suffix, fp4_error *error) {
    int stem = (int)(strlen(entry->name) - strlen(ending));
    return fp4_pool_format(pool, error, "%.*s%s", stem, entry->name, suffix);
}

/* `about` is the format's name, an object with a "format", or NULL. */
static fp4_status mark_comfy(fp4_pool *pool, const json_t *about, fp4_entry *codes,
                             fp4_error *error) {
    const char *format =
        json_is_string(about) ? json_string_value(about) : text_at(about, "format");
    codes->marks |= FP4_MARK_COMFY;
    codes->doubt = NULL;
    if (strcmp(format, "nvfp4") == 0)
        return FP4_OK;
    codes->doubt = *format ? fp4_pool_format(pool, error, "ComfyUI marks it as '%.40s'", format)
                           : "ComfyUI's mark does not give its format";
    return codes->doubt ? FP4_OK : FP4_NO_MEMORY;
}

/* The header may name a layer without the start of its path, such as "model.diffusion_model.". */
static fp4_status mark_comfy_layer(fp4_pool *pool, const json_t *layers, fp4_entry *codes,
                                   fp4_error *error) {
    const char *layer = renamed(pool, codes, WEIGHT, "", error);
    if (!layer)
        return FP4_NO_MEMORY;
    const json_t *about = json_object_get(layers, layer);
    for (const char *dot = strchr(layer, '.'); dot && !about; dot = strchr(dot + 1, '.'))
        about = json_object_get(layers, dot + 1);
    return mark_comfy(pool, about, codes, error);
}

static void mark_torchao_tensor(const json_t *about, fp4_entry *codes) {
    const json_t *attributes = json_object_get(about, "_data");
    const char *type = text_at(about, "_type");
    const char *element = text_at(json_object_get(attributes, "elem_dtype"), "_data");
    json_int_t block = json_integer_value(json_object_get(attributes, "block_size"));
    int is_nvfp4 = strcmp(type, "NVFP4Tensor") == 0 && block == fp4_block_size(FP4_NVFP4);
    int is_mxfp4 = strcmp(type, "MXTensor") == 0 && block == fp4_block_size(FP4_MXFP4) &&
                   strstr(element, "float4");
    if (!is_nvfp4 && !is_mxfp4)
        codes->doubt = "torchao's metadata gives it another type or block size";
    const json_t *swizzled = json_object_get(attributes, "is_swizzled_scales");
    if (json_is_boolean(swizzled))
        codes->marks |= json_is_true(swizzled) ? FP4_MARK_BLOCKED : FP4_MARK_PLAIN;
    const json_t *parts = json_object_get(about, "_tensor_data_names");
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const char *part = json_string_value(json_array_get(parts, i));
        if (part && strcmp(part, "per_tensor_scale") == 0)
            codes->marks |= FP4_MARK_TENSOR_SCALE;
    }
}

/* Under each weight's name, the header holds JSON as a string. */
static fp4_status mark_torchao(fp4_pool *pool, const json_t *metadata, fp4_entry *codes,
                               fp4_error *error) {
    const char *key = renamed(pool, codes, TORCHAO_CODES, WEIGHT, error);
    if (!key)
        return FP4_NO_MEMORY;
    json_t *about = json_loads(text_at(metadata, key), 0, NULL);
    if (json_object_get(metadata, key))
        mark_torchao_tensor(about, codes);
    json_decref(about);
    return FP4_OK;
}

fp4_status fp4_mark_by_header(fp4_pool *pool, fp4_catalog *catalog, fp4_error *error) {
    static const char comfy_key[] = "_quantization_metadata";
    json_t *metadata = json_loads(catalog->metadata ? catalog->metadata : "{}", 0, NULL);
    if (!metadata)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory for its metadata");
    json_t *comfy = json_loads(text_at(metadata, comfy_key), 0, NULL);
    catalog->marks =
        (json_object_get(metadata, comfy_key) ? FP4_MARK_COMFY : 0) |
        (strstr(text_at(metadata, "quantization_config"), "modelopt") ? FP4_MARK_MODELOPT : 0);
    fp4_status status = FP4_OK;
    for (int64_t i = 0; i < catalog->count && status == FP4_OK; i++) {
        fp4_entry *entry = &catalog->entries[i];
        if (fp4_ends_with(entry->name, TORCHAO_CODES))
            status = mark_torchao(pool, metadata, entry, error);
        else if (fp4_ends_with(entry->name, WEIGHT))
            entry->marks = catalog->marks;
        if (entry->marks & FP4_MARK_COMFY)
            status = mark_comfy_layer(pool, json_object_get(comfy, "layers"), entry, error);
    }
    json_decref(comfy);
    json_decref(metadata);
    return status;
}

fp4_status fp4_mark_by_tensors(fp4_pool *pool, fp4_catalog *catalog, fp4_error *error) {
    for (int64_t i = 0; i < catalog->count; i++) {
        const fp4_entry *mark = &catalog->entries[i];
        if (!fp4_ends_with(mark->name, COMFY_TENSOR))
            continue;
        const char *name = renamed(pool, mark, COMFY_TENSOR, WEIGHT, error);
        if (!name)
            return FP4_NO_MEMORY;
        const fp4_entry *codes = fp4_catalog_find(catalog, name, "");
        if (!codes)
            continue;
        json_t *about = json_loadb(mark->array.values, (size_t)mark->bytes, 0, NULL);
        fp4_status status =
            mark_comfy(pool, about, &catalog->entries[codes - catalog->entries], error);
        json_decref(about);
        FP4_TRY(status);
    }
    return FP4_OK;
}

#endif
