#include "reference/text/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reference/grow.h"

typedef struct raw_file {
    unsigned char *bytes; /* followed by a zero */
    int64_t count;
} raw_file;

static fp4_status read_stream(FILE *file, int64_t max_bytes, raw_file *raw, fp4_error *error) {
    int64_t capacity = 0;
    do {
        unsigned char *bytes = fp4_grow(raw->bytes, raw->count + 1, &capacity, 1);
        if (!bytes)
            return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
        raw->bytes = bytes;
        int64_t room = capacity - 1 - raw->count;
        raw->count += (int64_t)fread(bytes + raw->count, 1, (size_t)room, file);
        bytes[raw->count] = 0;
        if (ferror(file))
            return fp4_fail(error, FP4_IO_ERROR, "%s", strerror(errno));
        if (raw->count > max_bytes)
            return fp4_fail(error, FP4_INVALID, "larger than the limit of %" PRId64 " bytes",
                            max_bytes);
    } while (!feof(file));
    return FP4_OK;
}

int fp4_utf8_length(const char *text) {
    const unsigned char *at = (const unsigned char *)text;
    if (at[0] < 0x80)
        return 1;
    if (at[0] < 0xC2 || at[0] > 0xF4)
        return 0;
    int length = 2 + (at[0] >= 0xE0) + (at[0] >= 0xF0);
    uint32_t point = at[0] & (0x7FU >> length);
    for (int i = 1; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        point = point << 6 | (at[i] & 0x3FU);
    }
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    int is_surrogate = point >= 0xD800 && point <= 0xDFFF;
    return point < least[length] || point > 0x10FFFF || is_surrogate ? 0 : length;
}

static char *put_utf8(char *to, uint32_t point) {
    static const unsigned lead[] = {0x00, 0xC0, 0xE0, 0xF0};
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *to++ = (char)(lead[more] | point >> (6 * more));
    while (more-- > 0)
        *to++ = (char)(0x80 | (point >> (6 * more) & 0x3F));
    return to;
}

static char *from_utf16(const raw_file *raw, int high, char *to) {
    uint32_t pending = 0; /* the first half of a surrogate pair */
    for (int64_t i = 0; i + 1 < raw->count; i += 2) {
        uint32_t unit = (uint32_t)raw->bytes[i + high] << 8 | raw->bytes[i + 1 - high];
        if (unit >> 10 == 0x37)
            to = put_utf8(to,
                          pending ? 0x10000 + ((pending & 0x3FF) << 10) + (unit & 0x3FF) : 0xFFFD);
        else if (unit >> 10 != 0x36)
            to = put_utf8(to, unit);
        pending = unit >> 10 == 0x36 ? unit : 0;
    }
    return to;
}

/* A byte that is no part of a UTF-8 character is taken as Windows-1252. */
static char *from_bytes(const raw_file *raw, char *to) {
    static const uint16_t from_0x80[32] = {
        0x20AC, 0xFFFD, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021, 0x02C6, 0x2030, 0x0160,
        0x2039, 0x0152, 0xFFFD, 0x017D, 0xFFFD, 0xFFFD, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
        0x2013, 0x2014, 0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0xFFFD, 0x017E, 0x0178};
    for (int64_t i = 0; i < raw->count;) {
        int length = fp4_utf8_length((const char *)raw->bytes + i);
        if (length == 0) {
            unsigned byte = raw->bytes[i++];
            to = put_utf8(to, byte < 0xA0 ? from_0x80[byte - 0x80] : byte);
        }
        while (length-- > 0)
            *to++ = (char)raw->bytes[i++];
    }
    return to;
}

static char *decode(const raw_file *raw, char *to) {
    const unsigned char *at = raw->bytes;
    if (raw->count >= 2 && ((at[0] == 0xFF && at[1] == 0xFE) || (at[0] && !at[1])))
        return from_utf16(raw, 1, to);
    if (raw->count >= 2 && ((at[0] == 0xFE && at[1] == 0xFF) || (!at[0] && at[1])))
        return from_utf16(raw, 0, to);
    return from_bytes(raw, to);
}

/* Marks can be anywhere, since files get joined. 0x1A is the end-of-file mark of DOS. */
static void normalise(char *text, const char *end) {
    char *to = text;
    for (const char *at = text; at < end && !(*at == 0x1A && at + 1 == end);) {
        if (strncmp(at, "\xEF\xBB\xBF", 3) == 0) {
            at += 3;
        } else if (strncmp(at, "\xC2\xA0", 2) == 0) {
            at += 2;
            *to++ = ' ';
        } else if (*at == '\r') {
            size_t returns = strspn(at, "\r");
            at += at[returns] == '\n' ? returns + 1 : 1;
            *to++ = '\n';
        } else {
            *to++ = *at++;
        }
    }
    *to = '\0';
}

static fp4_status convert(const raw_file *raw, char **text, fp4_error *error) {
    if (raw->count >= 4 &&
        (memcmp(raw->bytes, "PK\3\4", 4) == 0 || memcmp(raw->bytes, "\xD0\xCF\x11\xE0", 4) == 0))
        return fp4_fail(error, FP4_INVALID, "a workbook or an archive, not text: save it as CSV");
    char *decoded = calloc((size_t)raw->count + 1, 3);
    if (!decoded)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    char *end = decode(raw, decoded);
    if (decoded + strlen(decoded) != end) {
        free(decoded);
        return fp4_fail(error, FP4_INVALID, "not a text file: it holds a zero byte");
    }
    normalise(decoded, end);
    *text = decoded;
    return FP4_OK;
}

fp4_status fp4_text_read(const char *path, int64_t max_bytes, char **text, fp4_error *error) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return fp4_fail(error, FP4_IO_ERROR, "%s: %s", path, strerror(errno));
    raw_file raw = {0};
    fp4_error cause;
    fp4_status status = read_stream(file, max_bytes, &raw, &cause);
    (void)fclose(file);
    if (status == FP4_OK)
        status = convert(&raw, text, &cause);
    free(raw.bytes);
    return status == FP4_OK ? FP4_OK : fp4_fail(error, status, "%s: %s", path, cause.text);
}

char *fp4_text_trim(char *text) {
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && (text[length - 1] == ' ' || text[length - 1] == '\t'))
        length--;
    text[length] = '\0';
    return text;
}
