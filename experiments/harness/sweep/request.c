#include "experiments/harness/sweep/request.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

fp4_status fp4_request_set(char *field, int size, const char *text, fp4_error *error) {
    size_t length = strlen(text);
    if (length == 0)
        return fp4_fail(error, FP4_INVALID, "the value is empty");
    if (length >= (size_t)size)
        return fp4_fail(error, FP4_INVALID, "'%.40s...' is over %d bytes long", text, size - 1);
    memcpy(field, text, length + 1);
    return FP4_OK;
}

fp4_status fp4_request_add_data(fp4_request *request, const char *name, fp4_error *error) {
    fp4_data kind = FP4_DATA_CONTEST;
    int is_all = strcasecmp(name, "all") == 0;
    if (!is_all)
        FP4_TRY(fp4_data_find(name, &kind, error));
    request->data |= is_all ? FP4_ALL_DATA : 1U << kind;
    return FP4_OK;
}

fp4_status fp4_request_add_protocol(fp4_request *request, const char *name, fp4_error *error) {
    fp4_protocol protocol = FP4_STREAM;
    FP4_TRY(fp4_protocol_find(name, &protocol, error));
    request->protocols |= 1U << protocol;
    return FP4_OK;
}

fp4_status fp4_request_add_pattern(fp4_request *request, const char *glob, fp4_error *error) {
    if (request->pattern_count == FP4_MAX_PATTERNS)
        return fp4_fail(error, FP4_INVALID, "more than the limit of %d patterns", FP4_MAX_PATTERNS);
    return fp4_request_set(request->patterns[request->pattern_count++], sizeof *request->patterns,
                           glob, error);
}

fp4_status fp4_request_add_plugin(fp4_request *request, const char *path, fp4_error *error) {
    if (request->plugin_count == FP4_MAX_PLUGINS)
        return fp4_fail(error, FP4_INVALID, "more than the limit of %d plugins", FP4_MAX_PLUGINS);
    return fp4_request_set(request->plugins[request->plugin_count++], FP4_MAX_PATH, path, error);
}

fp4_status fp4_request_use_files(fp4_request *request, const fp4_own_files *files,
                                 fp4_error *error) {
    request->data = 1U << FP4_DATA_OWN;
    request->files = *files;
    if (files->bias)
        FP4_TRY(fp4_request_set(request->bias_name, FP4_MAX_PATH, files->bias, error));
    for (int i = 0; i < FP4_OPERAND_COUNT; i++)
        if (files->product.operands[i].name)
            FP4_TRY(fp4_request_set(request->file_names[i], FP4_MAX_PATH,
                                    files->product.operands[i].name, error));
    return FP4_OK;
}

fp4_own_files fp4_request_files(const fp4_request *request) {
    fp4_own_files files = request->files;
    for (int i = 0; i < FP4_OPERAND_COUNT; i++)
        files.product.operands[i].name = *request->file_names[i] ? request->file_names[i] : NULL;
    files.bias = *request->bias_name ? request->bias_name : NULL;
    return files;
}

fp4_status fp4_input_files_add(fp4_input_files *inputs, const char *name, fp4_error *error) {
    if (!name || !*name)
        return FP4_OK;
    if (inputs->count == FP4_MAX_INPUT_FILES)
        return fp4_fail(error, FP4_INVALID, "more than the limit of %d files", inputs->count);
    inputs->names[inputs->count] = fp4_pool_format(&inputs->memory, error, "%s", name);
    return inputs->names[inputs->count++] ? FP4_OK : FP4_NO_MEMORY;
}

/* The name may be a file, a prefix, or CONTAINER:TENSOR. */
static fp4_status add_operand(fp4_input_files *inputs, const char *name, fp4_error *error) {
    char file[FP4_MAX_PATH + 16];
    FP4_TRY(fp4_input_files_add(inputs, name, error));
    (void)snprintf(file, sizeof file, "%s.data.npy", name);
    FP4_TRY(fp4_input_files_add(inputs, file, error));
    (void)snprintf(file, sizeof file, "%.*s/config.json", (int)strcspn(name, ":"), name);
    return fp4_input_files_add(inputs, file, error);
}

fp4_status fp4_request_list_inputs(const fp4_request *request, fp4_input_files *inputs,
                                   fp4_error *error) {
    for (int i = 0; i < FP4_OPERAND_COUNT; i++)
        if (*request->file_names[i])
            FP4_TRY(add_operand(inputs, request->file_names[i], error));
    for (int i = 0; i < request->plugin_count; i++)
        FP4_TRY(fp4_input_files_add(inputs, request->plugins[i], error));
    FP4_TRY(fp4_input_files_add(inputs, request->bias_name, error));
    return fp4_input_files_add(inputs, request->submission.file, error);
}

static fp4_setting *find_or_add(fp4_request *request, const char *name, size_t length) {
    for (int i = 0; i < FP4_MAX_SETTINGS; i++) {
        fp4_setting *setting = &request->settings[i];
        if (i == request->setting_count) {
            request->setting_count++;
            memcpy(setting->name, name, length);
        }
        if (strlen(setting->name) == length && memcmp(setting->name, name, length) == 0)
            return setting;
    }
    return NULL;
}

static fp4_status add_value(fp4_setting *setting, int value, fp4_error *error) {
    for (int i = 0; i < setting->count; i++)
        if (setting->values[i] == value)
            return FP4_OK;
    if (setting->count == FP4_MAX_SETTING_VALUES)
        return fp4_fail(error, FP4_INVALID, "%s has more than the limit of %d values",
                        setting->name, setting->count);
    setting->values[setting->count++] = value;
    return FP4_OK;
}

/* `text` has `length` bytes, of which `name` come before its '='. */
static fp4_status add_setting(fp4_request *request, const char *text, int length, size_t name,
                              fp4_error *error) {
    fp4_setting *setting = find_or_add(request, text, name);
    if (!setting)
        return fp4_fail(error, FP4_INVALID, "more than the limit of %d parameters",
                        FP4_MAX_SETTINGS);
    for (const char *at = text + name; at < text + length;) {
        char *end = NULL;
        errno = 0;
        long value = strtol(at + 1, &end, 10);
        if (end == at + 1 || (end != text + length && *end != ',') || end > text + length ||
            errno != 0 || value < INT_MIN || value > INT_MAX)
            return fp4_fail(error, FP4_INVALID, "'%.*s': the values must be integers", length,
                            text);
        FP4_TRY(add_value(setting, (int)value, error));
        at = end;
    }
    return FP4_OK;
}

static fp4_status add_option_value(fp4_option_setting *setting, const char *text, int length,
                                   fp4_error *error) {
    char value[sizeof *setting->values] = "";
    if (length >= (int)sizeof value || setting->count == FP4_MAX_SETTING_VALUES)
        return fp4_fail(error, FP4_INVALID, "%s takes up to %d values of up to %zu bytes",
                        setting->name, FP4_MAX_SETTING_VALUES, sizeof value - 1);
    memcpy(value, text, (size_t)length);
    for (int i = 0; i < setting->count; i++)
        if (strcasecmp(setting->values[i], value) == 0)
            return FP4_OK;
    memcpy(setting->values[setting->count++], value, sizeof value);
    return FP4_OK;
}

static fp4_status add_option(fp4_request *request, const char *text, int length, size_t name,
                             fp4_error *error) {
    fp4_option_setting *setting = request->options, *end = setting + request->option_count;
    while (setting < end && (strncasecmp(setting->name, text, name) != 0 || setting->name[name]))
        setting++;
    if (setting == request->options + FP4_MAX_SETTINGS)
        return fp4_fail(error, FP4_INVALID, "more than the limit of %d options", FP4_MAX_SETTINGS);
    request->option_count += setting == end;
    memcpy(setting->name, text, name);
    for (const char *at = text + name; at < text + length; at += 1 + strcspn(at + 1, ", "))
        FP4_TRY(add_option_value(setting, at + 1, (int)strcspn(at + 1, ", "), error));
    return FP4_OK;
}

static fp4_status add_pairs(fp4_request *request, const char *text,
                            fp4_status (*add)(fp4_request *, const char *, int, size_t,
                                              fp4_error *),
                            fp4_error *error) {
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " ");
        size_t name = strcspn(text, "= ");
        if (name == 0 || name >= sizeof request->settings->name || text[name] != '=')
            return fp4_fail(error, FP4_INVALID, "'%.*s' is not NAME=V1,V2,...", length, text);
        FP4_TRY(add(request, text, length, name, error));
        text += length;
    }
    return FP4_OK;
}

fp4_status fp4_request_add_settings(fp4_request *request, const char *text, fp4_error *error) {
    return add_pairs(request, text, add_setting, error);
}

fp4_status fp4_request_add_options(fp4_request *request, const char *text, fp4_error *error) {
    return add_pairs(request, text, add_option, error);
}

fp4_status fp4_option_setting_apply(const fp4_option_setting *setting, int value,
                                    fp4_instance *instance, fp4_error *error) {
    char pair[sizeof setting->name + sizeof *setting->values];
    (void)snprintf(pair, sizeof pair, "%s=%s", setting->name, setting->values[value]);
    return fp4_instance_parse(instance, pair, error);
}

int fp4_request_instance(const fp4_request *request, const fp4_suite_item *item, int64_t number,
                         fp4_instance *instance) {
    const fp4_descriptor *problem = fp4_descriptor_of(item->problem);
    fp4_dtype out_type = request->wants_bf16 ? FP4_BF16 : problem->info.out_type;
    *instance =
        fp4_instance_of(&(fp4_task){item->problem, item->shape, out_type, .constant_weights = 1});
    (void)fp4_instance_parse(instance, item->options, NULL); /* its suite has checked them */
    for (int i = request->option_count - 1; i >= 0; i--) {
        const fp4_option_setting *setting = &request->options[i];
        if (fp4_option_index(problem, setting->name) < 0)
            continue;
        /* Selecting the entries has refused a bad value for any problem that has some. */
        (void)fp4_option_setting_apply(setting, (int)(number % setting->count), instance, NULL);
        number /= setting->count;
    }
    return number == 0;
}
