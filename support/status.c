#include "support/status.h"

#include <stdarg.h>
#include <stdio.h>

#include "support/line.h"

__attribute__((format(printf, 1, 0))) static fp4_line format_line(const char *format,
                                                                  va_list arguments) {
    fp4_line line = {""};
    (void)vsnprintf(line.text, sizeof line.text, format, arguments);
    for (char *c = line.text; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7F)
            *c = ' ';
    return line;
}

fp4_line fp4_linef(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fp4_line line = format_line(format, arguments);
    va_end(arguments);
    return line;
}

fp4_status fp4_fail(fp4_error *error, fp4_status status, const char *format, ...) {
    if (!error)
        return status;
    va_list arguments;
    va_start(arguments, format);
    fp4_line line = format_line(format, arguments);
    va_end(arguments);
    *error = line; /* only now, since an argument may be the old message */
    return status;
}
