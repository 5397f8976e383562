#include "kernels/instance.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "kernels/descriptor.h"
#include "support/line.h"

static const fp4_option_spec *options_of(const fp4_instance *instance) {
    static const fp4_option_spec none[FP4_MAX_OPTIONS + 1];
    const fp4_descriptor *problem = fp4_descriptor_of(instance->task.problem);
    return problem ? problem->options : none;
}

static int spells(const char *text, int length, const char *word) {
    return (int)strlen(word) == length && strncasecmp(text, word, (size_t)length) == 0;
}

static int find_option(const fp4_option_spec *options, const char *name, int length) {
    for (int i = 0; options[i].name; i++)
        if (spells(name, length, options[i].name))
            return i;
    return -1;
}

int fp4_option_index(const fp4_descriptor *problem, const char *name) {
    return find_option(problem->options, name, (int)strlen(name));
}

fp4_instance fp4_instance_of(const fp4_task *task) {
    fp4_instance instance = {.task = *task};
    const fp4_option_spec *options = options_of(&instance);
    for (int i = 0; options[i].name; i++)
        instance.options[i] = options[i].preset;
    return instance;
}

fp4_instance fp4_instance_as_planned(fp4_instance instance) {
    const fp4_option_spec *options = options_of(&instance);
    for (int i = 0; options[i].name; i++)
        if (options[i].is_of_data)
            instance.options[i] = options[i].preset;
    return instance;
}

int fp4_instance_option(const fp4_instance *instance, const char *name) {
    int index = find_option(options_of(instance), name, (int)strlen(name));
    return index < 0 ? 0 : instance->options[index];
}

fp4_error fp4_option_value(const fp4_option_spec *option, int value) {
    return option->names ? fp4_linef("%s", option->names[value]) : fp4_linef("%d", value);
}

fp4_error fp4_option_choices(const fp4_option_spec *option) {
    if (!option->names && option->most > option->least + 1)
        return fp4_linef("%d..%d", option->least, option->most);
    fp4_line choices = fp4_option_value(option, option->least);
    for (int value = option->least + 1; value <= option->most; value++)
        choices = fp4_linef("%s,%s", choices.text, fp4_option_value(option, value).text);
    return choices;
}

fp4_status fp4_instance_validate(const fp4_instance *instance, fp4_error *error) {
    FP4_TRY(fp4_task_validate(&instance->task, error));
    const fp4_descriptor *problem = fp4_descriptor_of(instance->task.problem);
    for (int i = 0; problem->options[i].name; i++) {
        const fp4_option_spec *option = &problem->options[i];
        if (instance->options[i] < option->least || instance->options[i] > option->most)
            return fp4_fail(error, FP4_INVALID, "%s is %d, but must be from %d to %d", option->name,
                            instance->options[i], option->least, option->most);
    }
    return problem->validate ? problem->validate(instance, error) : FP4_OK;
}

static fp4_status parse_value(const fp4_option_spec *option, const char *text, int length,
                              int *value, fp4_error *error) {
    char *end = NULL;
    long number = strtol(text, &end, 10);
    int is_valid = !option->names && length > 0 && end == text + length;
    for (int i = option->least; option->names && i <= option->most && !is_valid; i++) {
        is_valid = spells(text, length, option->names[i]);
        number = i;
    }
    if (!is_valid || number < option->least || number > option->most)
        return fp4_fail(error, FP4_INVALID, "%s takes %s, not '%.*s'", option->name,
                        fp4_option_choices(option).text, length, text);
    *value = (int)number;
    return FP4_OK;
}

fp4_status fp4_instance_parse(fp4_instance *instance, const char *text, fp4_error *error) {
    const fp4_option_spec *options = options_of(instance);
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        int pair = (int)strcspn(text, " "), name = (int)strcspn(text, "= ");
        int index = find_option(options, text, name), value = name + (name < pair);
        if (index < 0)
            return fp4_fail(error, FP4_INVALID, "the problem has no option '%.*s'", name, text);
        FP4_TRY(parse_value(&options[index], text + value, pair - value, &instance->options[index],
                            error));
        text += pair;
    }
    return FP4_OK;
}

void fp4_instance_format(const fp4_instance *instance, char *text, int size) {
    const fp4_option_spec *options = options_of(instance);
    int used = 0;
    text[0] = '\0';
    for (int i = 0; options[i].name && used < size; i++)
        used += snprintf(text + used, (size_t)(size - used), "%s%s=%s", i ? " " : "",
                         options[i].name, fp4_option_value(&options[i], instance->options[i]).text);
}

fp4_status fp4_instance_named(const char *problem, const char *options, fp4_instance *instance,
                              fp4_error *error) {
    fp4_task task = {0};
    FP4_TRY(fp4_problem_find(problem, &task.problem, error));
    task.out_type = fp4_problem_describe(task.problem)->out_type;
    *instance = fp4_instance_of(&task);
    return fp4_instance_parse(instance, options, error);
}
