#include "core/text.h"

#include "core/memory.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static const char NO_BREAK_SPACE[] = "\u00a0", MINUS_SIGN[] = "\u2212";

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static const char *read_sign(const char *text, bool *negative)
{
    const bool typographic = *text == *MINUS_SIGN && strncmp(text, MINUS_SIGN, strlen(MINUS_SIGN)) == 0;
    *negative = *text == '-' || typographic;
    return text + (typographic ? strlen(MINUS_SIGN) : *text == '-' || *text == '+');
}

/* Appends digits to the mantissa while they fit, and counts those that did. */
static const char *read_digits(const char *text, uint64_t *mantissa, long *kept)
{
    const char *const start = text;
    uint64_t value = *mantissa;
    for (; is_digit(*text) && value < UINT64_MAX / 10; text++)
        value = 10 * value + (uint64_t)(*text - '0');
    *mantissa = value;
    *kept = text - start;
    while (is_digit(*text))
        text++;
    return text;
}

static const char *read_exponent(const char *text, long *exponent)
{
    if (*text != 'e' && *text != 'E')
        return text;
    bool negative;
    const char *digits = read_sign(text + 1, &negative);
    uint64_t size = 0;
    long kept;
    const char *end = read_digits(digits, &size, &kept);
    *exponent += (long)MIN(size, INT32_MAX / 2) * (negative ? -1 : 1);
    return kept ? end : text;
}

static double scaled(uint64_t mantissa, long exponent)
{
    static const double exact[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                   1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const size_t size = (size_t)(exponent < 0 ? -exponent : exponent);
    const double power = size < COUNT_OF(exact) ? exact[size] : pow(10, (double)size);
    return exponent < 0 || !mantissa ? (double)mantissa / power : (double)mantissa * power;
}

const char *text_read_number(const char *text, double *number)
{
    bool negative;
    uint64_t mantissa = 0;
    long whole_digits, decimals = 0;
    const char *const start = read_sign(text, &negative);
    text = read_digits(start, &mantissa, &whole_digits);
    long exponent = text - start - whole_digits;
    if (*text == '.' || (*text == ',' && is_digit(text[1])))
        text = read_digits(text + 1, &mantissa, &decimals);
    exponent -= decimals;
    text = read_exponent(text, &exponent);
    *number = copysign(scaled(mantissa, exponent), negative ? -1 : 1);
    return whole_digits + decimals && isfinite(*number) ? text : NULL;
}

bool text_to_number(const char *text, double *number)
{
    const char *rest = text_read_number(text, number);
    return rest && !*rest;
}

static size_t blank_bytes(const char *text)
{
    if (*text == NO_BREAK_SPACE[0] && text[1] == NO_BREAK_SPACE[1])
        return 2;
    return *text == ' ' || *text == '\t' || *text == '\r' || *text == '\n';
}

char *text_trim(char *text)
{
    while (blank_bytes(text))
        text += blank_bytes(text);
    char *end = text + strlen(text);
    while (end > text && (blank_bytes(end - 1) || (end - 1 > text && blank_bytes(end - 2) == 2)))
        end -= blank_bytes(end - 1) ? 1 : 2;
    *end = '\0';
    return text;
}

bool text_is_printable(const char *text)
{
    while (*text) {
        utf8proc_int32_t letter;
        const utf8proc_ssize_t bytes =
            utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)strnlen(text, 4), &letter);
        if (bytes < 0)
            return false;
        const utf8proc_category_t category = utf8proc_category(letter);
        if (category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP)
            return false;
        text += bytes;
    }
    return true;
}

static utf8proc_int32_t plain_space(utf8proc_int32_t letter, void *context)
{
    (void)context;
    return utf8proc_category(letter) == UTF8PROC_CATEGORY_ZS ? ' ' : letter;
}

bool name_normalise(const char *text, char name[LIMIT_NAME_BYTES + 1], struct error *err)
{
    const int options = UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_IGNORE;
    utf8proc_uint8_t *normal;
    const utf8proc_ssize_t result =
        utf8proc_map_custom((const utf8proc_uint8_t *)text, 0, &normal, options, plain_space, NULL);
    if (result < 0)
        return error_set(err, result == UTF8PROC_ERROR_NOMEM ? "out of memory" : "the cloud's name is not UTF-8 text");
    const int bytes = snprintf(name, LIMIT_NAME_BYTES + 1, "%s", text_trim((char *)normal));
    free(normal);
    return bytes <= LIMIT_NAME_BYTES || error_set(err, "the cloud's name is longer than %d bytes", LIMIT_NAME_BYTES);
}
