/* What a sweep is asked to do. */
#ifndef FP4_EXPERIMENTS_HARNESS_SWEEP_REQUEST_H
#define FP4_EXPERIMENTS_HARNESS_SWEEP_REQUEST_H

#include "experiments/harness/data/generate.h"
#include "experiments/harness/data/own.h"
#include "experiments/harness/data/signature.h"
#include "experiments/harness/timing/timer.h"
#include "experiments/suites/suite.h"

#define FP4_MAX_PATTERNS 64
#define FP4_MAX_SETTINGS 32
#define FP4_MAX_SETTING_VALUES 64
#define FP4_MAX_PLUGINS 8
#define FP4_MAX_INPUT_FILES 256
#define FP4_MAX_PATH 4096
#define FP4_MAX_SAVED_FAILURES 20
#define FP4_MAX_ROWS (1 << 20)

#define FP4_ALL_DATA ((1U << FP4_DATA_COUNT) - 1)

/* Beside the generated kinds: the operands in the request's files. */
#define FP4_DATA_OWN FP4_DATA_COUNT

/* The values to try for a parameter, in every selected variant that has it. */
typedef struct fp4_setting {
    char name[48];
    int count;
    int values[FP4_MAX_SETTING_VALUES];
} fp4_setting;

/* The values to run for an option, in every problem that has it. */
typedef struct fp4_option_setting {
    char name[48];
    int count;
    char values[FP4_MAX_SETTING_VALUES][32];
} fp4_option_setting;

/* A GPU MODE submission, which a worker in Python adds as the only plugin. */
typedef struct fp4_submission {
    char file[FP4_MAX_PATH]; /* empty if there is none */
    char variant[96];
    int is_interpreted; /* the CPU counts as a model, and no other variant runs */
    int wraps_casts;
} fp4_submission;

/* Plain data, so that a worker process can share it. It is large: keep it off the stack. */
typedef struct fp4_request {
    unsigned data;      /* a bit for each fp4_data, or the bit FP4_DATA_OWN alone */
    unsigned protocols; /* a bit for each fp4_protocol; with none, rows are only checked */
    uint64_t seed;
    int wants_bf16;  /* in place of the problem's usual output type */
    int all_configs; /* every choice of each parameter that has no setting */
    int omits_guards, omits_diagnoses;
    double seconds; /* the limit on sampling one row */
    double budget;  /* if not 0, the sweep tunes, for this many seconds a shape */

    int pattern_count, setting_count, option_count, plugin_count;
    char patterns[FP4_MAX_PATTERNS][128]; /* with none, every variant that has a device */
    fp4_setting settings[FP4_MAX_SETTINGS];
    fp4_option_setting options[FP4_MAX_SETTINGS];
    char plugins[FP4_MAX_PLUGINS][FP4_MAX_PATH];
    fp4_submission submission;
    fp4_abilities abilities;    /* of a function of this process, which is then the only plugin */
    char save_to[FP4_MAX_PATH]; /* if set, a folder for the only row's operands and output */
    char failures_to[FP4_MAX_PATH]; /* if set, for a folder of those for each failed check */

    /* With FP4_DATA_OWN. The names in `files` are unused, since pointers cannot be shared. The
     * files decide the suite, except that without an A each of its items gives an M. */
    fp4_own_files files;
    char file_names[FP4_OPERAND_COUNT][FP4_MAX_PATH], bias_name[FP4_MAX_PATH];
    fp4_suite suite;
} fp4_request;

fp4_status fp4_request_add_data(fp4_request *request, const char *name, fp4_error *error);
fp4_status fp4_request_add_protocol(fp4_request *request, const char *name, fp4_error *error);
fp4_status fp4_request_add_pattern(fp4_request *request, const char *glob, fp4_error *error);
fp4_status fp4_request_add_plugin(fp4_request *request, const char *path, fp4_error *error);

fp4_status fp4_request_use_files(fp4_request *request, const fp4_own_files *files,
                                 fp4_error *error);
fp4_own_files fp4_request_files(const fp4_request *request); /* with their names */

/* Files that are read, and so must not be written. Zeroed, there are none. */
typedef struct fp4_input_files {
    const char *names[FP4_MAX_INPUT_FILES + 1]; /* ends with NULL */
    int count;
    fp4_pool memory; /* the caller frees it */
} fp4_input_files;

/* Copies the name. NULL and "" add nothing. */
fp4_status fp4_input_files_add(fp4_input_files *inputs, const char *name, fp4_error *error);

/* Adds the operands, the plugins and the submission. */
fp4_status fp4_request_list_inputs(const fp4_request *request, fp4_input_files *inputs,
                                   fp4_error *error);

/* "NAME=V1,V2,...", or several of those with spaces between, as in a row's `config`. */
fp4_status fp4_request_add_settings(fp4_request *request, const char *text, fp4_error *error);

/* The same for a problem's options. */
fp4_status fp4_request_add_options(fp4_request *request, const char *text, fp4_error *error);

/* The item with the options' values in their combination `number`. Returns 0 after the last. */
int fp4_request_instance(const fp4_request *request, const fp4_suite_item *item, int64_t number,
                         fp4_instance *instance);

/* Gives the option of a setting one of its values. */
fp4_status fp4_option_setting_apply(const fp4_option_setting *setting, int value,
                                    fp4_instance *instance, fp4_error *error);

/* Copies text into a field of the request, or fails if it is empty or does not fit. */
fp4_status fp4_request_set(char *field, int size, const char *text, fp4_error *error);

#endif
