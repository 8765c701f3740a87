/* How every module reports a failure: it returns false or NULL and leaves a sentence for the user here. */
#ifndef CORE_ERROR_H
#define CORE_ERROR_H

#include <stdbool.h>

#define PRINTF_LIKE(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))

struct error {
    char message[768]; /* the thing, its value and what would do; no final full stop or newline */
};

/* The three functions return false, so that a caller can write `return error_set(...)`. */
bool error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* The formatted text, a colon and the description of errno. */
bool error_set_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts the formatted text and a colon before the message that is there. */
bool error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

#ifdef __clang_analyzer__ /* which does not follow variadic calls, and so would not see that they return false */
#define error_set(...) ((error_set)(__VA_ARGS__) && false)
#define error_set_errno(...) ((error_set_errno)(__VA_ARGS__) && false)
#define error_prefix(...) ((error_prefix)(__VA_ARGS__) && false)
#endif

#endif
