#include "experiments/cli/file_command.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/cli/options.h"
#include "experiments/tensors/source.h"

static const char *const names[FP4_OPT_COUNT] = {
    [FP4_OPT_A] = "--a",
    [FP4_OPT_B] = "--b",
    [FP4_OPT_B2] = "--b2",
    [FP4_OPT_A_TENSOR_SCALE] = "--a-tensor-scale",
    [FP4_OPT_B_TENSOR_SCALE] = "--b-tensor-scale",
    [FP4_OPT_B2_TENSOR_SCALE] = "--b2-tensor-scale",
    [FP4_OPT_A_LAYOUT] = "--a-layout",
    [FP4_OPT_B_LAYOUT] = "--b-layout",
    [FP4_OPT_RECIPE] = "--recipe",
    [FP4_OPT_OUT_TYPE] = "--out-type",
    [FP4_OPT_FORMAT] = "--format",
    [FP4_OPT_LAYOUT] = "--layout",
    [FP4_OPT_TENSOR_SCALE] = "--tensor-scale",
    [FP4_OPT_OUTPUT] = "-o",
    [FP4_OPT_MODEL] = "--model",
    [FP4_OPT_TO] = "--to",
    [FP4_OPT_FROM] = "--from",
    [FP4_OPT_SHAPE] = "--shape",
    [FP4_OPT_INPUT] = "--input",
    [FP4_OPT_GOT] = "--got",
    [FP4_OPT_PLOT] = "--plot",
    [FP4_OPT_BIAS] = "--bias",
    [FP4_OPT_INCLUDE] = "--include",
    [FP4_OPT_EXCLUDE] = "--exclude",
    [FP4_OPT_ALL] = "--all",
    [FP4_OPT_JSON] = "--json",
    [FP4_OPT_X] = "--x",
    [FP4_OPT_IDS] = "--ids",
    [FP4_OPT_WEIGHTS] = "--weights",
    [FP4_OPT_GATE_UP] = "--gate-up",
    [FP4_OPT_DOWN] = "--down",
    [FP4_OPT_ACTIVATION] = "--activation",
    [FP4_OPT_LIMIT] = "--limit",
    [FP4_OPT_INTERLEAVED] = "--interleaved",
    [FP4_OPT_GATE_UP_BIAS] = "--gate-up-bias",
    [FP4_OPT_DOWN_BIAS] = "--down-bias",
};

static fp4_option_form form_of(int64_t option) {
    if (option & (FP4_OPT(ALL) | FP4_OPT(JSON) | FP4_OPT(INTERLEAVED)))
        return FP4_OPTION_FLAG;
    int64_t repeated = FP4_OPT(A_LAYOUT) | FP4_OPT(B_LAYOUT) | FP4_OPT(LAYOUT) | FP4_OPT(INCLUDE) |
                       FP4_OPT(EXCLUDE);
    return option & repeated ? FP4_OPTION_REPEATED : FP4_OPTION_ONCE;
}

const char *fp4_file_option_name(int option) {
    return names[option];
}

typedef struct parsing {
    const fp4_file_command *command;
    fp4_file_call *call;
    int operand_count;
} parsing;

/* strtof, since going through a double would round twice. */
static fp4_status take_tensor_scale(fp4_operand_file *file, const char *value, fp4_error *error) {
    char *end = NULL;
    file->calibrated = 1;
    file->tensor_scale = strtof(value, &end);
    if (*end || !(file->tensor_scale > 0) || isinf(file->tensor_scale))
        return fp4_fail(error, FP4_INVALID, "'%s' is not an f32 number above 0", value);
    return FP4_OK;
}

static fp4_status take_out_type(fp4_operand_files *product, const char *value, fp4_error *error) {
    product->out_type_given = 1;
    for (int type = FP4_BF16; type <= FP4_F32; type++) {
        product->out_type = (fp4_dtype)type;
        if (strcmp(value, fp4_dtype_name(product->out_type)) == 0)
            return FP4_OK;
    }
    return fp4_fail(error, FP4_INVALID, "'%s' is not bf16, f16 or f32", value);
}

static fp4_status take_format(fp4_file_call *call, const char *value, fp4_error *error) {
    for (int i = 0; i < FP4_OPERAND_COUNT; i++)
        FP4_TRY(fp4_load_options_format(&call->product.operands[i].options, value, error));
    return fp4_load_options_format(&call->single.options, value, error);
}

static fp4_status take_pattern(fp4_patterns *patterns, const char *value, fp4_error *error) {
    if (patterns->count == FP4_COUNT(patterns->items))
        return fp4_fail(error, FP4_INVALID, "it may be given at most %d times", patterns->count);
    patterns->items[patterns->count++] = value;
    return FP4_OK;
}

fp4_status fp4_file_call_take(fp4_file_call *call, int option, const char *value,
                              fp4_error *error) {
    fp4_operand_file *files = call->product.operands;
    call->given[option] = value;
    switch (option) {
    case FP4_OPT_A:
    case FP4_OPT_B:
    case FP4_OPT_B2:
        files[option - FP4_OPT_A].name = value;
        return FP4_OK;
    case FP4_OPT_A_TENSOR_SCALE:
    case FP4_OPT_B_TENSOR_SCALE:
    case FP4_OPT_B2_TENSOR_SCALE:
        return take_tensor_scale(&files[option - FP4_OPT_A_TENSOR_SCALE], value, error);
    case FP4_OPT_TENSOR_SCALE:
        return take_tensor_scale(&call->single, value, error);
    case FP4_OPT_A_LAYOUT:
        return fp4_load_options_layouts(&files[FP4_OPERAND_A].options, value, error);
    case FP4_OPT_B_LAYOUT:
        FP4_TRY(fp4_load_options_layouts(&files[FP4_OPERAND_B].options, value, error));
        return fp4_load_options_layouts(&files[FP4_OPERAND_B2].options, value, error);
    case FP4_OPT_LAYOUT:
        return fp4_load_options_layouts(&call->single.options, value, error);
    case FP4_OPT_RECIPE:
        call->product.recipe_given = 1;
        return fp4_recipe_find(value, &call->product.recipe, error);
    case FP4_OPT_OUT_TYPE:
        return take_out_type(&call->product, value, error);
    case FP4_OPT_FORMAT:
        return take_format(call, value, error);
    case FP4_OPT_INCLUDE:
        return take_pattern(&call->include, value, error);
    case FP4_OPT_EXCLUDE:
        return take_pattern(&call->exclude, value, error);
    default:
        return FP4_OK;
    }
}

static fp4_status handle(void *context, int option, const char *value, fp4_error *error) {
    parsing *state = context;
    if (!value)
        return fp4_file_call_take(state->call, option, "", error);
    if (!*value)
        return fp4_fail(error, FP4_INVALID, "an argument is empty");
    if (option == FP4_OPT_RECIPE && state->command->allowed & FP4_OPT(BIAS) &&
        strcmp(value, "none") == 0) {
        state->call->given[option] = value;
        return FP4_OK;
    }
    if (option != FP4_OPERAND)
        return fp4_file_call_take(state->call, option, value, error);
    if (state->operand_count == state->command->operand_count)
        return fp4_fail(error, FP4_INVALID, "unexpected argument '%s'", value);
    state->call->operands[state->operand_count++] = value;
    return FP4_OK;
}

static fp4_status parse(const fp4_file_command *command, int argc, char **argv, fp4_file_call *call,
                        fp4_error *error) {
    fp4_option options[FP4_OPT_COUNT];
    for (int i = 0; i < FP4_OPT_COUNT; i++)
        options[i] = (fp4_option){(command->allowed | command->required) >> i & 1 ? names[i] : NULL,
                                  form_of(INT64_C(1) << i)};
    parsing state = {command, call, 0};
    FP4_TRY(fp4_options_parse(argc, argv, options, FP4_OPT_COUNT, handle, &state, error));
    const char *missing =
        state.operand_count < command->operand_count ? command->operand_names : NULL;
    for (int i = 0; i < FP4_OPT_COUNT && !missing; i++)
        if (command->required >> i & 1 && !call->given[i])
            missing = names[i];
    if (call->given[FP4_OPT_B2_TENSOR_SCALE] && !call->given[FP4_OPT_B2])
        missing = names[FP4_OPT_B2];
    if (missing)
        return fp4_fail(error, FP4_INVALID, "%s needs %s; 'fp4lab %s --help' has an example",
                        argv[0], missing, argv[0]);
    return FP4_OK;
}

/* Every argument that names a tensor is an input, whichever option it came with. */
static fp4_status protect_inputs(fp4_file_call *call, fp4_error *error) {
    enum { MOST = (FP4_OPT_COUNT + FP4_COUNT(call->operands)) * FP4_MOST_NPY_FILES + 1 };
    const int64_t no_inputs = FP4_OPT(OUTPUT) | FP4_OPT(PLOT);
    const char **next = fp4_pool_alloc(&call->pool, MOST, sizeof *next, error);
    if (!next)
        return FP4_NO_MEMORY;
    call->outputs.inputs = next;
    for (int i = 0; i < FP4_OPT_COUNT + FP4_COUNT(call->operands); i++) {
        const char *name = i < FP4_OPT_COUNT ? call->given[i] : call->operands[i - FP4_OPT_COUNT];
        if (name && !(no_inputs >> i & 1))
            FP4_TRY(fp4_source_npy_files(&call->pool, name, next, error));
        while (*next)
            next++;
    }
    const char *plot = call->given[FP4_OPT_PLOT];
    return plot ? fp4_output_check(plot, call->outputs.inputs, error) : FP4_OK;
}

int fp4_file_command_run(const fp4_file_command *command, int argc, char **argv, fp4_error *error) {
    fp4_file_call call = {0};
    fp4_status status = parse(command, argc, argv, &call, error);
    if (status == FP4_OK)
        status = protect_inputs(&call, error);
    if (status == FP4_OK)
        status = command->body(&call, error);
    status = fp4_outputs_finish(&call.outputs, status, error);
    fp4_pool_free(&call.pool);
    if (status != FP4_OK)
        return FP4_EXIT_BAD_INPUT;
    return call.mismatch ? FP4_EXIT_MISMATCH : FP4_EXIT_OK;
}

void fp4_print_name(const char *name, int width) {
    for (; *name; name++, width--)
        (void)putchar((unsigned char)*name < ' ' || *name == 0x7F ? '?' : *name);
    printf("%*s", width > 0 ? width : 0, "");
}

fp4_line fp4_size_text(int64_t bytes) {
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB"};
    double size = (double)bytes;
    int unit = 0;
    for (; size >= 999.5 && unit + 1 < FP4_COUNT(units); unit++)
        size /= 1000;
    return fp4_linef("%.3g %s", size, units[unit]);
}

void fp4_print_tensor_scale(fp4_tensor_scale scale) {
    if (scale.scaling != FP4_UNSCALED)
        printf(", %s %.9g", scale.scaling == FP4_MULTIPLIES ? "times" : "divided by", scale.value);
}
