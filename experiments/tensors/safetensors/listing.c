/* A listing as JSON, from which other programs read a checkpoint without knowing the conventions.
 */
#include "experiments/tensors/inspect.h"

#ifdef FP4_HAVE_JANSSON

#include "experiments/tensors/safetensors/json.h"

static json_t *describe_tensor(const fp4_entry *entry) {
    return json_pack("{s:s, s:o, s:s, s:I, s:I}", "dtype", entry->array.type_name, "shape",
                     fp4_json_shape(&entry->array), "file", entry->file, "offset",
                     (json_int_t)entry->offset, "bytes", (json_int_t)entry->bytes);
}

static const char *part_name(const fp4_listed *item, int part) {
    return item->parts[part] ? item->parts[part]->name : NULL;
}

static json_t *describe_layer(const fp4_listed *item) {
    json_t *layouts = json_array();
    for (int i = 0; i < FP4_LAYOUT_COUNT; i++) {
        if (item->layouts & 1 << i &&
            json_array_append_new(layouts, json_string(fp4_layout_name((fp4_layout)i))) != 0) {
            json_decref(layouts);
            return NULL;
        }
    }
    return json_pack(
        "{s:s, s:s, s:o, s:s, s:s, s:s?, s:s?, s:b, s:b, s:o}", "convention", item->convention,
        "format", fp4_format_name(item->format), "shape", fp4_json_shape(&item->shape), "codes",
        item->name, "scales", part_name(item, FP4_STORED_SCALES), "tensor_scale",
        part_name(item, FP4_STORED_TENSOR_SCALE), "mark", part_name(item, FP4_STORED_MARK),
        "divides", item->tensor_scale.scaling == FP4_DIVIDES, "high_first",
        (item->layouts & FP4_HIGH_FIRST) != 0, "layouts", layouts);
}

fp4_status fp4_listing_write_json(FILE *stream, const fp4_listing *listing, fp4_error *error) {
    const fp4_listed *end = listing->items + listing->count;
    for (const fp4_listed *item = listing->items; item < end; item++)
        if (!item->entry || !item->entry->offset)
            return fp4_fail(error, FP4_UNSUPPORTED,
                            "JSON describes a whole safetensors file or checkpoint");
    json_t *tensors = json_object(), *layers = json_object(), *refused = json_object();
    int failed = 0;
    for (const fp4_listed *item = listing->items; item < end; item++) {
        failed |= json_object_set_new(tensors, item->name, describe_tensor(item->entry));
        if (item->fault)
            failed |= json_object_set_new(refused, item->layer, json_string(item->fault));
        else if (item->convention)
            failed |= json_object_set_new(layers, item->layer, describe_layer(item));
    }
    json_t *root =
        json_pack("{s:o, s:o, s:o}", "layers", layers, "refused", refused, "tensors", tensors);
    return fp4_json_write(stream, root, failed, error);
}

#endif
