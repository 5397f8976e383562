#include "experiments/suites/suite.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "kernels/descriptor.h"
#include "support/line.h"
#include "support/mapping.h"
#include "support/table.h"
#include "support/text.h"

enum { MAX_FILE_BYTES = 16 << 20, MAX_LINE = 256 };

fp4_shape_name fp4_name_shape(fp4_shape shape) {
    fp4_shape_name name;
    int used = snprintf(name.text, sizeof name.text, "%" PRId64 "x%" PRId64 "x%" PRId64, shape.m,
                        shape.n, shape.k);
    if (shape.l != 1)
        (void)snprintf(name.text + used, sizeof name.text - (size_t)used, "x%" PRId64, shape.l);
    return name;
}

/* Copies a line up to its comment, in lower case, with one spelling for each kind of separator. */
static fp4_status normalise(const char *line, char *to, fp4_error *error) {
    static const struct {
        const char *text;
        char becomes;
    } spellings[] = {{"\xC3\x97", 'x'}, {"*", 'x'}, {"\xC2\xA0", ' '}, {"\t", ' '}, {"\"", ' '},
                     {",", ' '},        {";", ' '}, {"|", ' '},        {"_", '-'}};
    int used = 0, is_quoted = 0;
    while (*line && *line != '#' && *line != '\n') {
        char next = (char)tolower((unsigned char)*line);
        size_t length = 1;
        is_quoted ^= next == '"';
        int parts_digits = is_quoted && next == ','; /* "8,192" is not two sizes */
        for (int i = 0; !parts_digits && i < FP4_COUNT(spellings); i++) {
            if (strncmp(line, spellings[i].text, strlen(spellings[i].text)) == 0) {
                next = spellings[i].becomes;
                length = strlen(spellings[i].text);
            }
        }
        line += length;
        if (next == ' ' && (used == 0 || to[used - 1] == ' '))
            continue;
        if (used == MAX_LINE - 1)
            return fp4_fail(error, FP4_INVALID, "the line is over %d characters long", used);
        to[used++] = next;
    }
    to[used > 0 && to[used - 1] == ' ' ? used - 1 : used] = '\0';
    return FP4_OK;
}

/* Sizes are all joined by x, or all stand apart. A mixture would let 4x2,880x512 pass. */
static int parse_shape(const char *text, fp4_shape *shape) {
    int64_t sizes[4] = {0, 0, 0, 1};
    int count = 0, joined = 0;
    for (;;) {
        char *end = NULL;
        if (count == 4 || !isdigit((unsigned char)*text))
            return 0;
        sizes[count++] = strtoll(text, &end, 10);
        if (!*end)
            break;
        text = end + (*end == ' ');
        if (*text == 'x') {
            joined++;
            text += 1 + (text[1] == ' ');
        }
    }
    *shape = (fp4_shape){sizes[0], sizes[1], sizes[2], sizes[3]};
    return count >= 3 && (joined == 0 || joined == count - 1);
}

/* Spells the options in one way, so that repeats are found. */
static fp4_status make_item(fp4_problem problem, fp4_shape shape, const char *options,
                            fp4_suite_item *item, fp4_error *error) {
    fp4_instance usual = fp4_instance_of(&(fp4_task){problem, shape, FP4_BF16, 0}),
                 instance = usual;
    *item = (fp4_suite_item){problem, shape, ""};
    FP4_TRY(fp4_instance_parse(&instance, options, error));
    if (memcmp(instance.options, usual.options, sizeof usual.options) != 0)
        fp4_instance_format(&instance, item->options, sizeof item->options);
    return fp4_about(fp4_name_shape(shape).text, fp4_instance_validate(&instance, error), error);
}

static fp4_status add_item(fp4_suite *suite, fp4_problem problem, fp4_shape shape,
                           const char *options, fp4_error *error) {
    fp4_suite_item item;
    FP4_TRY(make_item(problem, shape, options, &item, error));
    for (int i = 0; i < suite->count; i++)
        if (suite->items[i].problem == problem &&
            memcmp(&suite->items[i].shape, &shape, sizeof shape) == 0 &&
            strcmp(suite->items[i].options, item.options) == 0)
            return FP4_OK;
    if (suite->count == FP4_MAX_SUITE_SHAPES)
        return fp4_fail(error, FP4_INVALID, "more than the limit of %d shapes", suite->count);
    suite->items[suite->count++] = item;
    return FP4_OK;
}

/* If no problem takes the shape, the first one says why. */
static fp4_status add_for_all(fp4_suite *suite, fp4_shape shape, const char *options,
                              fp4_error *error) {
    int takers = 0;
    for (const fp4_descriptor *const *problem = fp4_descriptors; *problem; problem++) {
        fp4_suite_item item;
        if (make_item((*problem)->id, shape, options, &item, NULL) != FP4_OK)
            continue;
        FP4_TRY(add_item(suite, (*problem)->id, shape, options, error));
        takers++;
    }
    return takers ? FP4_OK : add_item(suite, (fp4_problem)0, shape, options, error);
}

/* Ends the line before its first word with an =, and returns the rest. */
static const char *cut_options(char *line) {
    char *end = strchr(line, '=');
    while (end && end > line && *end != ' ')
        end--;
    if (!end || end == line)
        return "";
    *end = '\0';
    return end + 1;
}

static fp4_status add_normalised(fp4_suite *suite, char *line, fp4_error *error) {
    const char *name = "all", *options = cut_options(line);
    char *space = strchr(line, ' ');
    if (isalpha((unsigned char)*line) && space) {
        name = line;
        *space = '\0';
        line = space + 1;
    }
    int all = strcmp(name, "all") == 0;
    fp4_problem problem = 0;
    if (!all)
        FP4_TRY(fp4_problem_find(name, &problem, error));
    fp4_shape shape;
    if (!parse_shape(line, &shape))
        return fp4_fail(error, FP4_INVALID, "'%s' is not a shape like 4x2880x512 (MxNxK[xL])",
                        line);
    return all ? add_for_all(suite, shape, options, error)
               : add_item(suite, problem, shape, options, error);
}

fp4_status fp4_suite_add_line(fp4_suite *suite, const char *line, fp4_error *error) {
    char text[MAX_LINE];
    FP4_TRY(normalise(line, text, error));
    return add_normalised(suite, text, error);
}

/* A suite may be a table with named columns, as a spreadsheet or a results file is. */
typedef struct table_row {
    char problem[MAX_LINE], options[MAX_LINE];
    fp4_shape shape;
} table_row;

#define FIELD(field) FP4_FIELD(table_row, field)

static const fp4_column columns[] = {
    {"m", FP4_CELL_SIZE, FP4_COLUMN_FILLED, FIELD(shape.m), .most = FP4_MAX_DIMENSION},
    {"n", FP4_CELL_SIZE, FP4_COLUMN_FILLED, FIELD(shape.n), .most = FP4_MAX_DIMENSION},
    {"k", FP4_CELL_SIZE, FP4_COLUMN_FILLED, FIELD(shape.k), .most = FP4_MAX_DIMENSION},
    {"l", FP4_CELL_SIZE, FP4_COLUMN_OPTIONAL, FIELD(shape.l), .most = FP4_MAX_DIMENSION},
    {"problem", FP4_CELL_TEXT, FP4_COLUMN_OPTIONAL, FIELD(problem)},
    {"options", FP4_CELL_TEXT, FP4_COLUMN_OPTIONAL, FIELD(options)},
    {0}};

static const fp4_table_kind table_kind = {"a table of shapes", columns, .header_names = 3,
                                          .is_hand_written = 1};

typedef struct reading {
    fp4_suite *suite;
    int shapes; /* in this file, repeats included */
} reading;

static fp4_status add_row(const fp4_table *table, void *context, fp4_error *error) {
    reading *file = context;
    table_row row = {.shape.l = 1};
    FP4_TRY(fp4_table_get(table, &row, error));
    file->shapes++;
    fp4_line line = fp4_linef("%s %s %s", row.problem, fp4_name_shape(row.shape).text, row.options);
    return fp4_suite_add_line(file->suite, line.text, error);
}

/* Outside a table, a header is taken only in the order in which the sizes are read. */
static int is_header(const char *line) {
    static const char *const headers[] = {"m n k", "m n k l", "mxnxk", "mxnxkxl", "shape"};
    if (strncmp(line, "problem ", 8) == 0)
        line += 8;
    for (int i = 0; i < FP4_COUNT(headers); i++)
        if (strcmp(line, headers[i]) == 0)
            return 1;
    return strcmp(line, "sep=") == 0;
}

/* A bad line before the first shape is a title if a table follows, and otherwise an error. */
static fp4_status add_lines(reading *file, const char *text, fp4_error *error) {
    fp4_status status = FP4_OK;
    for (int number = 1; *text && (status == FP4_OK || file->shapes == 0); number++) {
        if (fp4_table_delimiter(&table_kind, text))
            return fp4_table_parse(&table_kind, text, number - 1, add_row, file, error);
        char line[MAX_LINE];
        fp4_error cause;
        fp4_status result = normalise(text, line, &cause);
        if (result == FP4_OK && *line && !is_header(line)) {
            result = add_normalised(file->suite, line, &cause);
            file->shapes += result == FP4_OK;
        }
        if (result != FP4_OK && status == FP4_OK)
            status = fp4_fail(error, result, "line %d: %s", number, cause.text);
        text += strcspn(text, "\n");
        text += *text == '\n';
    }
    return status;
}

/* Frees `text`. */
static fp4_status add_text(fp4_suite *suite, const char *name, char *text, fp4_error *error) {
    if (!text)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    reading file = {suite, 0};
    fp4_status status = add_lines(&file, text, error);
    free(text);
    if (status == FP4_OK && file.shapes == 0)
        status = fp4_fail(error, FP4_INVALID, "the suite has no shapes");
    return fp4_about(name, status, error);
}

fp4_status fp4_suite_add(fp4_suite *suite, const char *name, fp4_error *error) {
    char names[128] = "";
    int used = 0;
    for (const fp4_builtin_suite *builtin = fp4_builtin_suites; builtin->name; builtin++) {
        if (strcasecmp(name, builtin->name) == 0)
            return add_text(suite, name, strdup(builtin->text), error);
        used += snprintf(names + used, sizeof names - (size_t)used, "%s, ", builtin->name);
    }
    if (!strchr(name, '/') && access(name, F_OK) != 0)
        return fp4_fail(error, FP4_INVALID, "unknown suite '%s': give one of %sor a file", name,
                        names);
    char *text = NULL;
    FP4_TRY(fp4_text_read(name, MAX_FILE_BYTES, &text, error));
    return add_text(suite, name, text, error);
}
