#include "experiments/tensors/npy_header.h"

#include <string.h>

typedef struct cursor {
    const char *at, *end;
} cursor;

static void skip_space(cursor *text) {
    while (text->at < text->end && *text->at && strchr(" \t\r\n", *text->at))
        text->at++;
}

static int take(cursor *text, const char *word) {
    skip_space(text);
    size_t length = strlen(word);
    if ((size_t)(text->end - text->at) < length || memcmp(text->at, word, length) != 0)
        return 0;
    text->at += length;
    return 1;
}

static int take_string(cursor *text, char *string, size_t size) {
    if (!take(text, "'") && !take(text, "\""))
        return 0;
    const char *close = memchr(text->at, text->at[-1], (size_t)(text->end - text->at));
    if (!close || (size_t)(close - text->at) >= size)
        return 0;
    memcpy(string, text->at, (size_t)(close - text->at));
    string[close - text->at] = '\0';
    text->at = close + 1;
    return 1;
}

/* A size past INT64_MAX saturates, and the check of the whole shape then refuses it. */
static int take_size(cursor *text, int64_t *size) {
    skip_space(text);
    const char *first = text->at;
    for (*size = 0; text->at < text->end && *text->at >= '0' && *text->at <= '9'; text->at++)
        *size = *size >= INT64_MAX / 10 ? INT64_MAX : *size * 10 + (*text->at - '0');
    if (text->at == first)
        return 0;
    (void)take(text, "L"); /* Python 2 */
    return 1;
}

static fp4_status malformed(const char *part, fp4_error *error) {
    return fp4_fail(error, FP4_INVALID, "the .npy header has a malformed %s", part);
}

static fp4_status parse_shape(cursor *text, fp4_array *array, fp4_error *error) {
    if (!take(text, "("))
        return malformed("shape", error);
    for (array->rank = 0; !take(text, ")");) {
        if (array->rank == FP4_MAX_RANK)
            return fp4_fail(error, FP4_INVALID, "it has over %d dimensions", FP4_MAX_RANK);
        if (!take_size(text, &array->shape[array->rank++]))
            return malformed("shape", error);
        if (!take(text, ","))
            return take(text, ")") ? FP4_OK : malformed("shape", error);
    }
    return FP4_OK;
}

static fp4_status parse_type(cursor *text, fp4_array *array, fp4_error *error) {
    if (take(text, "["))
        return fp4_fail(error, FP4_INVALID,
                        "it is a structured array; save one field: numpy.save(FILE, x['FIELD'])");
    if (!take_string(text, array->type_name, sizeof array->type_name))
        return malformed("descr", error);
    return FP4_OK;
}

enum { TYPE = 1, ORDER = 2, SHAPE = 4 };

static fp4_status parse_entry(cursor *text, fp4_array *array, int *fortran_order, int *seen,
                              fp4_error *error) {
    char key[16];
    if (!take_string(text, key, sizeof key) || !take(text, ":"))
        return malformed("key", error);
    if (strcmp(key, "descr") == 0) {
        *seen |= TYPE;
        return parse_type(text, array, error);
    }
    if (strcmp(key, "shape") == 0) {
        *seen |= SHAPE;
        return parse_shape(text, array, error);
    }
    if (strcmp(key, "fortran_order") != 0)
        return fp4_fail(error, FP4_INVALID, "the .npy header has the unknown key '%s'", key);
    *seen |= ORDER;
    *fortran_order = take(text, "True");
    return *fortran_order || take(text, "False") ? FP4_OK : malformed(key, error);
}

fp4_status fp4_npy_header_parse(const char *text, int64_t length, fp4_array *array,
                                int *fortran_order, fp4_error *error) {
    cursor rest = {text, text + length};
    int seen = 0;
    if (!take(&rest, "{"))
        return malformed("dict", error);
    while (!take(&rest, "}")) {
        FP4_TRY(parse_entry(&rest, array, fortran_order, &seen, error));
        if (take(&rest, "}"))
            break;
        if (!take(&rest, ","))
            return malformed("dict", error);
    }
    skip_space(&rest);
    if (rest.at != rest.end)
        return malformed("end", error);
    if (seen != (TYPE | ORDER | SHAPE))
        return fp4_fail(error, FP4_INVALID, "the .npy header lacks descr, fortran_order or shape");
    return fp4_array_validate(array, error);
}
