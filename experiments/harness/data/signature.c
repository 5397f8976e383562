#include "experiments/harness/data/signature.h"

#include <stdio.h>
#include <string.h>

#include "experiments/harness/data/testbench.h"
#include "support/line.h"

static fp4_line as_identifier(const char *name) {
    fp4_line line = fp4_linef("%s", name);
    for (char *at = line.text; (at = strchr(at, '-'));)
        *at = '_';
    return line;
}

int fp4_takes_keyword(const fp4_abilities *abilities, const char *name) {
    return strstr(abilities->keywords, fp4_linef(" %s ", as_identifier(name).text).text) != NULL;
}

static const char *parameter_for(const fp4_signature *signature, const fp4_buffer_spec *buffer) {
    return buffer->file + (signature->file_prefix ? strlen(signature->file_prefix) : 0);
}

void fp4_inputs_simplify(fp4_inputs *inputs, const fp4_abilities *abilities) {
    if (!abilities->is_function)
        return;
    const fp4_signature *signature = fp4_testbench_of(inputs->instance.task.problem)->signature;
    for (const fp4_buffer_spec *buffer = fp4_buffers_of(&inputs->instance); buffer->name; buffer++)
        if (buffer->is_optional && buffer->file &&
            !fp4_takes_keyword(abilities, parameter_for(signature, buffer)))
            fp4_args_set(&inputs->host.args, buffer->place, NULL);
    if (signature->simplify)
        signature->simplify(inputs, abilities);
}

static void add(fp4_arguments *arguments, const char *name, fp4_argument argument) {
    (void)snprintf(argument.name, sizeof argument.name, "%.47s", as_identifier(name).text);
    for (int64_t i = 0; i < arguments->count; i++)
        if (strcmp(arguments->items[i].name, argument.name) == 0)
            return;
    if (arguments->count < FP4_MAX_ARGUMENTS)
        arguments->items[arguments->count++] = argument;
}

void fp4_add_value(fp4_arguments *arguments, const char *name, const char *literal) {
    fp4_argument argument = {.role = FP4_WEIGHT, .is_keyword = !strchr(name, '.')};
    (void)snprintf(argument.literal, sizeof argument.literal, "%.31s", literal);
    add(arguments, name, argument);
}

void fp4_add_factors(fp4_arguments *arguments, const char *of, fp4_factors factors) {
    if (!factors.values)
        return;
    fp4_argument argument = {.type = "float32",
                             .start = factors.values,
                             .bytes = 4 * (factors.matrices ? factors.matrices : 1) * factors.bands,
                             .role = FP4_WEIGHT,
                             .is_uniform = factors.is_uniform};
    if (factors.matrices)
        argument.sizes[argument.rank++] = factors.matrices;
    argument.sizes[argument.rank++] = factors.bands;
    add(arguments, fp4_linef("%s.tensor_scale", of).text, argument);
    fp4_add_value(arguments, fp4_linef("%s.divides", of).text, factors.divides ? "true" : "false");
}

static const char *torch_type(const fp4_buffer_spec *buffer, const fp4_task *task) {
    static const char *const types[] = {
        [FP4_HOLDS_BF16] = "bfloat16", [FP4_HOLDS_F32] = "float32", [FP4_HOLDS_I32] = "int32"};
    if (buffer->type == FP4_HOLDS_OUT_TYPE)
        return task->out_type == FP4_BF16 ? "bfloat16" : "float16";
    if (buffer->type != FP4_HOLDS_BYTES)
        return types[buffer->type];
    if (strstr(buffer->file, ".scales"))
        return fp4_problem_describe(task->problem)->format == FP4_MXFP4 ? "float8_e8m0fnu"
                                                                        : "float8_e4m3fn";
    return strstr(buffer->file, ".data") ? "float4_e2m1fn_x2" : "uint8";
}

static fp4_argument view_of(const fp4_buffer_spec *buffer, const fp4_instance *instance,
                            const void *start, int is_stack) {
    fp4_extent extent = buffer->extent(instance);
    fp4_argument view = {.type = torch_type(buffer, &instance->task),
                         .start = start,
                         .bytes = fp4_plain_bytes(buffer, instance),
                         .role = buffer->role,
                         .is_keyword = buffer->is_optional || buffer->role == FP4_OUTPUT};
    if (extent.batches > 1 || (is_stack && !buffer->is_optional))
        view.sizes[view.rank++] = extent.batches;
    if (extent.rows > 1 || is_stack || buffer->role != FP4_WEIGHT) /* as a bias is a vector */
        view.sizes[view.rank++] = extent.rows;
    view.sizes[view.rank++] = extent.cols;
    return view;
}

void fp4_list_arguments(const fp4_instance *instance, const fp4_args *args,
                        const fp4_abilities *abilities, fp4_arguments *arguments) {
    const fp4_descriptor *problem = fp4_descriptor_of(instance->task.problem);
    const fp4_signature *signature = fp4_testbench_of(problem->id)->signature;
    arguments->count = 0;
    for (const fp4_buffer_spec *buffer = problem->buffers; buffer->name; buffer++) {
        const void *start = fp4_args_get(args, buffer->place);
        if (buffer->file && !start)
            fp4_add_value(arguments, parameter_for(signature, buffer), "null");
        else if (buffer->file)
            add(arguments, buffer->role == FP4_OUTPUT ? "out" : parameter_for(signature, buffer),
                view_of(buffer, instance, start,
                        signature->has_stacks && buffer->role == FP4_WEIGHT));
    }
    if (signature->add)
        signature->add(instance, args, abilities, arguments);
    for (int i = 0; problem->options[i].name; i++) {
        const fp4_option_spec *option = &problem->options[i];
        fp4_line value = fp4_option_value(option, instance->options[i]);
        if (!option->is_of_data)
            fp4_add_value(arguments, option->name,
                          option->names ? fp4_linef("\"%s\"", value.text).text : value.text);
    }
}
