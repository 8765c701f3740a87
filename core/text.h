/* Text as people type it. */
#ifndef CORE_TEXT_H
#define CORE_TEXT_H

#include "core/error.h"
#include "core/limits.h"

#include <stdbool.h>

/* Reads a finite decimal number, with a point or a comma, in any locale. Returns the rest of the text, or NULL if it
 * does not start with one. Exact as strtod for up to 15 digits, within a few units of the last place beyond that,
 * and several times as fast. */
const char *text_read_number(const char *text, double *number);

/* The same, for a text that is a number and nothing else. */
bool text_to_number(const char *text, double *number);

/* The text without the blanks around it, no-break spaces among them. Works in place. */
char *text_trim(char *text);

/* Whether the text is UTF-8 without control characters, and so safe on a terminal and in JSON. */
bool text_is_printable(const char *text);

/* The names that people give to clouds.
 *
 * The one spelling that all texts share which look alike: Unicode's NFC with plain spaces, and without
 * invisible characters or blanks at the ends. Fails if the text is not UTF-8 or is longer than a name may be. */
bool name_normalise(const char *text, char name[LIMIT_NAME_BYTES + 1], struct error *err);

#endif
