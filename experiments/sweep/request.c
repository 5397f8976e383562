#include "experiments/sweep/request.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

fp4_status fp4_request_set(char *field, int size, const char *text, fp4_error *error) {
    size_t length = strlen(text);
    if (length == 0)
        return fp4_fail(error, FP4_INVALID, "the value is empty");
    if (length >= (size_t)size)
        return fp4_fail(error, FP4_INVALID, "'%.40s...' is over %d bytes long", text, size - 1);
    memcpy(field, text, length + 1);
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

fp4_status fp4_request_use_files(fp4_request *request, const fp4_operand_files *files,
                                 fp4_error *error) {
    request->data = 1U << FP4_DATA_OWN;
    request->files = *files;
    for (int i = 0; i < FP4_OPERAND_COUNT; i++)
        if (files->operands[i].name)
            FP4_TRY(fp4_request_set(request->file_names[i], FP4_MAX_PATH, files->operands[i].name,
                                    error));
    return FP4_OK;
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

static fp4_status add_setting(fp4_request *request, const char *text, int length,
                              fp4_error *error) {
    size_t name = strcspn(text, "= ");
    if (name == 0 || name >= sizeof request->settings->name || text[name] != '=')
        return fp4_fail(error, FP4_INVALID, "'%.*s' is not NAME=V1,V2,...", length, text);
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

fp4_status fp4_request_add_settings(fp4_request *request, const char *text, fp4_error *error) {
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " ");
        FP4_TRY(add_setting(request, text, length, error));
        text += length;
    }
    return FP4_OK;
}
