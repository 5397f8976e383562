#include "experiments/tensors/conventions.h"

#include <string.h>

#include "experiments/tensors/names.h"

enum { MX = FP4_ONLY_MXFP4, NV = FP4_ONLY_NVFP4, BLOCKED = 1 << FP4_BLOCKED };

/* Under these names, I8 codes would be an INT8 layer, and F8_E4M3 ones an FP8 layer. */
#define PACKED .code_types = {"U8", "F4"}

const fp4_layer_names fp4_modelopt_names = {".weight",      ".weight_scale", ".weight_scale_2",
                                            FP4_MULTIPLIES, PACKED,          .formats = NV};
const fp4_layer_names fp4_compressed_tensors_names = {
    ".weight_packed", ".weight_scale", ".weight_global_scale",
    FP4_DIVIDES,      PACKED,          .formats = MX | NV};
static const fp4_layer_names quark = {".weight", ".weight_scale", PACKED, .formats = MX};
static const fp4_layer_names openai = {".blocks", ".scales", PACKED, .formats = MX,
                                       .blocks_apart = 1};
static const fp4_layer_names openai_hub = {"_blocks", "_scales", PACKED, .formats = MX,
                                           .blocks_apart = 1};
static const fp4_layer_names deepseek = {".weight", ".scale", .code_types = {"I8", "F4"},
                                         .formats = MX};
static const fp4_layer_names mlx = {".weight", ".scales", .code_types = {"U32"},
                                    .formats = MX | NV};
static const fp4_layer_names torchao = {
    "._weight_qdata",       "._weight_scale", "._weight_per_tensor_scale", FP4_MULTIPLIES,
    .is_scale_optional = 1, PACKED,           .formats = MX | NV};

const fp4_convention fp4_conventions[] = {
    /* ModelOpt writes ComfyUI's mark on request, but keeps its own order of nibbles. */
    {"ModelOpt for ComfyUI", &fp4_modelopt_names, FP4_MARK_MODELOPT | FP4_MARK_COMFY,
     FP4_LOW_FIRST | FP4_HIGH_FIRST | FP4_PLAIN_SCALES | BLOCKED},
    {"ComfyUI", &fp4_modelopt_names, FP4_MARK_COMFY, FP4_HIGH_FIRST | BLOCKED},
    /* Its single-file export does not record whether the scales were swizzled. */
    {"ModelOpt", &fp4_modelopt_names, FP4_MARK_MODELOPT, FP4_PLAIN_SCALES | BLOCKED},
    {"ModelOpt", &fp4_modelopt_names, 0, 0},
    {"compressed-tensors", &fp4_compressed_tensors_names, 0, 0},
    {"Quark", &quark, 0, 0},
    {"gpt-oss", &openai, 0, 0},
    {"gpt-oss", &openai_hub, 0, 0},
    {"DeepSeek", &deepseek, 0, 0},
    {"MLX", &mlx, 0, 0},
    {"torchao", &torchao, FP4_MARK_PLAIN, 0},
    {"torchao", &torchao, FP4_MARK_BLOCKED, BLOCKED},
    {"torchao", &torchao, 0, FP4_PLAIN_SCALES | BLOCKED},
    {0},
};

const char *const fp4_value_changing_suffixes[] = {".weight_scale_2",
                                                   ".weight_global_scale",
                                                   ".global_scale",
                                                   ".weight_zero_point",
                                                   ".weight_g_idx",
                                                   ".biases",
                                                   NULL};

const char *fp4_layer_name(fp4_pool *pool, const char *name, fp4_error *error) {
    size_t suffix = 0;
    for (const fp4_convention *convention = fp4_conventions; convention->name; convention++)
        if (fp4_ends_with(name, convention->names->codes))
            suffix = strlen(convention->names->codes);
    return fp4_pool_format(pool, error, "%.*s", (int)(strlen(name) - suffix), name);
}

int fp4_holds_codes(const fp4_layer_names *names, const fp4_entry *entry) {
    for (int i = 0; entry && i < FP4_COUNT(names->code_types) && names->code_types[i]; i++)
        if (strcmp(entry->array.type_name, names->code_types[i]) == 0)
            return 1;
    return 0;
}
