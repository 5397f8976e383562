#include "experiments/tensors/config.h"

#ifdef FP4_HAVE_JANSSON

#include <stdlib.h>

#include "experiments/tensors/safetensors.h"
#include "experiments/tensors/safetensors/json.h"
#include "support/text.h"

#define TIES "tie_word_embeddings"
#define SCHEME "quantization_config"

/* A multimodal model keeps its language model's settings one level down. */
static json_t *setting(const json_t *root, const char *key) {
    json_t *found = json_object_get(root, key);
    return found ? found : json_object_get(json_object_get(root, "text_config"), key);
}

static fp4_status parse(fp4_pool *pool, const char *text, fp4_model_config *config,
                        fp4_error *error) {
    json_error_t cause;
    json_t *root = json_loads(text, 0, &cause);
    if (!root)
        return fp4_fail(error, FP4_INVALID, "line %d is not valid JSON: %s", cause.line,
                        cause.text);
    const char *type = json_string_value(setting(root, "model_type"));
    int is_object = json_is_object(root);
    *config = (fp4_model_config){fp4_pool_format(pool, error, "%s", text),
                                 fp4_pool_format(pool, error, "%s", type ? type : ""),
                                 json_integer_value(setting(root, "vocab_size")),
                                 !json_is_false(setting(root, TIES)),
                                 json_is_object(setting(root, SCHEME))};
    json_decref(root);
    if (!is_object)
        return fp4_fail(error, FP4_INVALID, "it is not a JSON object");
    return config->text && config->model_type ? FP4_OK : FP4_NO_MEMORY;
}

fp4_status fp4_model_config_read(fp4_pool *pool, const char *path, fp4_model_config *config,
                                 fp4_error *error) {
    char *text = NULL;
    FP4_TRY(fp4_text_read(path, FP4_MAX_JSON_BYTES, &text, error));
    fp4_status status = parse(pool, text, config, error);
    free(text);
    return fp4_about(path, status, error);
}

static json_t *list_of(const char *const *names, int *failed) {
    json_t *list = json_array();
    for (; *names; names++)
        *failed |= json_array_append_new(list, json_string(*names));
    return list;
}

static json_t *describe(const fp4_model_config_scheme *scheme, int *failed) {
    static const struct {
        const char *format, *strategy, *scale_type;
    } terms[] = {[FP4_MXFP4] = {"mxfp4-pack-quantized", "group", "torch.uint8"},
                 [FP4_NVFP4] = {"nvfp4-pack-quantized", "tensor_group", "torch.float8_e4m3fn"}};
    const char *format = terms[scheme->format].format;
    json_t *weights =
        json_pack("{s:i, s:s, s:s, s:i, s:s, s:b, s:b}", "num_bits", 4, "type", "float", "strategy",
                  terms[scheme->format].strategy, "group_size", fp4_block_size(scheme->format),
                  "scale_dtype", terms[scheme->format].scale_type, "symmetric", 1, "dynamic", 0);
    json_t *group = json_pack("{s:s, s:o, s:o, s:n, s:n}", "format", format, "targets",
                              list_of(scheme->targets, failed), "weights", weights,
                              "input_activations", "output_activations");
    return json_pack("{s:s, s:s, s:s, s:{s:o}, s:o}", "quant_method", "compressed-tensors",
                     "format", format, "quantization_status", "compressed", "config_groups",
                     "group_0", group, "ignore", list_of(scheme->ignored, failed));
}

fp4_status fp4_model_config_write(FILE *stream, const fp4_model_config *config,
                                  const fp4_model_config_scheme *scheme, fp4_error *error) {
    json_t *root = json_loads(config->text, 0, NULL);
    json_t *inner = json_object_get(root, "text_config");
    int failed = 0;
    json_t *described = describe(scheme, &failed);
    failed |= json_object_set_new(root, SCHEME, described);
    if (scheme->unties_embeddings)
        failed |= json_object_set_new(root, TIES, json_false());
    if (scheme->unties_embeddings && json_is_object(inner))
        failed |= json_object_set_new(inner, TIES, json_false());
    return fp4_json_write(stream, root, failed, error);
}

#endif
