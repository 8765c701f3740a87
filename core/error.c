#include "core/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

PRINTF_LIKE(3, 0) static void compose(struct error *err, const char *cause, const char *format, va_list arguments)
{
    vsnprintf(err->message, sizeof err->message, format, arguments);
    const size_t used = strlen(err->message);
    if (cause)
        snprintf(err->message + used, sizeof err->message - used, ": %.*s", (int)sizeof err->message - 3, cause);
}

bool(error_set)(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(err, NULL, format, arguments);
    va_end(arguments);
    return false;
}

bool(error_set_errno)(struct error *err, const char *format, ...)
{
    const char *cause = strerror(errno);
    va_list arguments;
    va_start(arguments, format);
    compose(err, cause, format, arguments);
    va_end(arguments);
    return false;
}

bool(error_prefix)(struct error *err, const char *format, ...)
{
    const struct error cause = *err;
    va_list arguments;
    va_start(arguments, format);
    compose(err, cause.message, format, arguments);
    va_end(arguments);
    return false;
}
