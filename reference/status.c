#include "reference/status.h"

#include <stdarg.h>
#include <stdio.h>

fp4_status fp4_fail(fp4_error *error, fp4_status status, const char *format, ...) {
    if (!error)
        return status;
    fp4_error message;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);
    for (char *c = message.text; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7F)
            *c = ' ';
    *error = message;
    return status;
}
