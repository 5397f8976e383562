#include "experiments/checkpoint/plan.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/checkpoint/stacks.h"

#define WEIGHT ".weight"
enum { MOST_NAMES = 12 };

/* By the last part of a layer's name. The first row that matches counts. */
static const struct {
    fp4_fate fate;
    const char *leaves[MOST_NAMES];
} kept[] = {
    {FP4_KEPT_OUTPUT, {"lm_head", "head", "embed_out", "output_layer", "classifier", "score"}},
    {FP4_KEPT_EMBEDDING, {"*embed*", "*emb", "wte", "wpe", "shared", "relative_attention_bias"}},
    {FP4_KEPT_ROUTER, {"gate", "*router*", "shared_expert_gate", "wg"}},
    {FP4_KEPT_NORM, {"*norm*", "*Norm*", "ln_*"}},
};

/* Layers of one module that vLLM and SGLang multiply as one matrix. */
static const char *const fused[][MOST_NAMES] = {
    {"q_proj", "k_proj", "v_proj"},
    {"gate_proj", "up_proj"},
    {"wq", "wk", "wv"},
    {"w1", "w3"},
    {"query", "key", "value"},
    {"q_a_proj", "kv_a_proj_with_mqa", "kv_proj"},
    {"wq_a", "wkv_a_with_mqa", "wkv"},
    {"in_proj_qkv", "in_proj_z"},
    {"in_proj_b", "in_proj_a"},
};

/* Their layers are Conv1D modules, whose weights are [K, N]. */
static const char *const transposed_models[MOST_NAMES] = {"gpt2", "openai-gpt", "imagegpt",
                                                          "decision_transformer"};

/* They publish their experts in stacks, and transformers also loads them an expert at a time. */
static const char *const splittable_models[MOST_NAMES] = {"qwen3_5_moe", "qwen3_5_moe_text"};

const char *fp4_fate_name(fp4_fate fate) {
    static const char *const names[FP4_FATE_COUNT] = {
        [FP4_QUANTIZED] = "quantized",
        [FP4_KEPT_EMBEDDING] = "embeddings",
        [FP4_KEPT_OUTPUT] = "output layers",
        [FP4_KEPT_ROUTER] = "routers",
        [FP4_KEPT_NORM] = "norms",
        [FP4_KEPT_EXCLUDED] = "excluded layers",
        [FP4_KEPT_RAGGED] = "layers whose K is no multiple of the block",
        [FP4_KEPT_STACK] = "stacks of experts, which transformers cannot load apart for this model",
        [FP4_KEPT_OTHER] = "vectors and other tensors"};
    return names[fate];
}

const char *fp4_layer_leaf(const char *layer) {
    const char *dot = strrchr(layer, '.');
    return dot ? dot + 1 : layer;
}

static int is_among(const char *name, const char *const patterns[MOST_NAMES]) {
    for (int i = 0; i < MOST_NAMES && patterns[i]; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return 1;
    return 0;
}

static fp4_fate usual_fate(const fp4_planned *tensor, const fp4_model_config *config) {
    const fp4_array *array = &tensor->entry.array;
    if (!tensor->layer)
        return array->rank == 3 && strstr(tensor->entry.name, "expert") ? FP4_KEPT_STACK
                                                                        : FP4_KEPT_OTHER;
    for (int i = 0; i < FP4_COUNT(kept); i++)
        if (is_among(fp4_layer_leaf(tensor->layer), kept[i].leaves))
            return kept[i].fate;
    if (strstr(tensor->layer, ".router."))
        return FP4_KEPT_ROUTER;
    /* An output layer under another name. Toy models have as many tokens as features. */
    return array->shape[0] == config->vocabulary && !strpbrk(tensor->layer, "0123456789")
               ? FP4_KEPT_OUTPUT
               : FP4_QUANTIZED;
}

static int matches(const char *pattern, const fp4_planned *tensor) {
    const char *names[] = {tensor->layer, tensor->entry.name};
    for (int i = 0; i < FP4_COUNT(names) && tensor->layer; i++)
        for (const char *at = names[i]; *at; at++)
            if ((at == names[i] || at[-1] == '.') && fnmatch(pattern, at, 0) == 0)
                return 1;
    return 0;
}

static fp4_status apply_patterns(const fp4_patterns *patterns, fp4_fate fate, fp4_model_plan *plan,
                                 fp4_error *error) {
    for (int i = 0; i < patterns->count; i++) {
        int found = 0;
        for (fp4_planned *tensor = plan->tensors; tensor < plan->tensors + plan->count; tensor++) {
            if (matches(patterns->items[i], tensor)) {
                tensor->fate = fate;
                found = 1;
            }
        }
        if (!found)
            return fp4_fail(error, FP4_INVALID,
                            "'%s' matches no layer's matrix; 'fp4lab inspect' lists them",
                            patterns->items[i]);
    }
    return FP4_OK;
}

static fp4_status list_tensors(fp4_pool *pool, const fp4_catalog *catalog,
                               const fp4_model_config *config, fp4_model_plan *plan,
                               fp4_error *error) {
    for (const fp4_entry *entry = catalog->entries; plan->count < catalog->count; entry++) {
        fp4_planned *tensor = &plan->tensors[plan->count++];
        const fp4_array *array = &entry->array;
        tensor->entry = *entry;
        if (array->element <= FP4_ELEMENT_F64 && array->rank == 2 && fp4_array_count(array) > 0 &&
            fp4_ends_with(entry->name, WEIGHT)) {
            tensor->layer = fp4_pool_format(
                pool, error, "%.*s", (int)(strlen(entry->name) - strlen(WEIGHT)), entry->name);
            if (!tensor->layer)
                return FP4_NO_MEMORY;
        }
        tensor->usual = tensor->fate = usual_fate(tensor, config);
    }
    return FP4_OK;
}

/* A tied output layer is not in the file. It joins the plan as a copy of the embedding, so that
 * either can be quantized. Returns whether it did. */
static int add_tied_output(const fp4_model_config *config, fp4_model_plan *plan) {
    const fp4_planned *embedding = NULL;
    for (const fp4_planned *tensor = plan->tensors; tensor < plan->tensors + plan->count;
         tensor++) {
        if (tensor->usual == FP4_KEPT_OUTPUT || strcmp(tensor->entry.name, "lm_head" WEIGHT) == 0)
            return 0;
        if (tensor->usual == FP4_KEPT_EMBEDDING &&
            tensor->entry.array.shape[0] == config->vocabulary)
            embedding = tensor;
    }
    if (!embedding || !config->ties_embeddings)
        return 0;
    fp4_planned *output = &plan->tensors[plan->count++];
    *output = (fp4_planned){embedding->entry, "lm_head", FP4_KEPT_OUTPUT, FP4_KEPT_OUTPUT, NULL};
    output->entry.name = "lm_head" WEIGHT;
    return 1;
}

static int by_name(const void *left, const void *right) {
    return strcmp(((const fp4_planned *)left)->entry.name,
                  ((const fp4_planned *)right)->entry.name);
}

/* Links a layer to the next one of its row of `fused` that is quantized too, or to itself. */
static fp4_status link_fused(fp4_pool *pool, const fp4_model_plan *plan, fp4_planned *tensor,
                             const char *const row[MOST_NAMES], fp4_error *error) {
    const char *leaf = fp4_layer_leaf(tensor->layer);
    int own = 0;
    while (row[own] && strcmp(row[own], leaf) != 0)
        own++;
    for (int step = 1; step < MOST_NAMES; step++) {
        const char *other = row[(own + step) % MOST_NAMES];
        if (!other)
            continue;
        fp4_planned key = {.entry.name =
                               fp4_pool_format(pool, error, "%.*s%s" WEIGHT,
                                               (int)(leaf - tensor->layer), tensor->layer, other)};
        if (!key.entry.name)
            return FP4_NO_MEMORY;
        const fp4_planned *found =
            bsearch(&key, plan->tensors, (size_t)plan->count, sizeof key, by_name);
        if (found && found->fate == FP4_QUANTIZED) {
            tensor->next_fused = found;
            break;
        }
    }
    return FP4_OK;
}

static fp4_status link_all_fused(fp4_pool *pool, fp4_model_plan *plan, fp4_error *error) {
    int64_t quantized = 0;
    for (fp4_planned *tensor = plan->tensors; tensor < plan->tensors + plan->count; tensor++) {
        tensor->next_fused = tensor;
        quantized += tensor->fate == FP4_QUANTIZED;
        for (int i = 0; i < FP4_COUNT(fused) && tensor->fate == FP4_QUANTIZED; i++)
            if (is_among(fp4_layer_leaf(tensor->layer), fused[i]))
                FP4_TRY(link_fused(pool, plan, tensor, fused[i], error));
    }
    return quantized ? FP4_OK : fp4_fail(error, FP4_INVALID, "it has no layer left to quantize");
}

fp4_status fp4_model_plan_make(fp4_pool *pool, const fp4_catalog *catalog,
                               const fp4_model_config *config, const fp4_layer_choice *choice,
                               fp4_model_plan *plan, fp4_error *error) {
    if (config->is_quantized)
        return fp4_fail(error, FP4_INVALID,
                        "it is already quantized: " FP4_CONFIG_FILE " has a quantization_config");
    if (is_among(config->model_type, transposed_models))
        return fp4_fail(
            error, FP4_UNSUPPORTED,
            "%s's layers are Conv1D modules, which compressed-tensors cannot load as FP4",
            config->model_type);
    fp4_catalog tensors = *catalog;
    if (is_among(config->model_type, splittable_models))
        FP4_TRY(fp4_stacks_split(pool, &tensors, error));
    *plan = (fp4_model_plan){fp4_pool_alloc(pool, tensors.count + 1, sizeof(fp4_planned), error),
                             .scheme.format = choice->format};
    if (!plan->tensors)
        return FP4_NO_MEMORY;
    FP4_TRY(list_tensors(pool, &tensors, config, plan, error));
    int is_tied = add_tied_output(config, plan);
    FP4_TRY(apply_patterns(choice->include, FP4_QUANTIZED, plan, error));
    FP4_TRY(apply_patterns(choice->exclude, FP4_KEPT_EXCLUDED, plan, error));
    for (fp4_planned *tensor = plan->tensors; tensor < plan->tensors + plan->count; tensor++) {
        const int64_t *shape = tensor->entry.array.shape;
        if (tensor->fate == FP4_QUANTIZED && shape[1] % fp4_block_size(choice->format) != 0)
            tensor->fate = FP4_KEPT_RAGGED;
        if (tensor->fate == FP4_QUANTIZED && tensor->usual != FP4_QUANTIZED &&
            shape[0] == config->vocabulary)
            plan->scheme.unties_embeddings = 1;
    }
    plan->count -= is_tied && !plan->scheme.unties_embeddings;
    qsort(plan->tensors, (size_t)plan->count, sizeof *plan->tensors, by_name);
    FP4_TRY(link_all_fused(pool, plan, error));
    return fp4_model_plan_describe(pool, plan, error);
}
