/* The names that people give to clouds. */
#ifndef CORE_NAME_H
#define CORE_NAME_H

#include "core/error.h"
#include "core/limits.h"

/* The one spelling that all texts share which look alike: Unicode's NFC with plain spaces, and without
 * invisible characters or blanks at the ends. Fails if the text is not UTF-8 or is longer than a name may be. */
bool name_normalise(const char *text, char name[LIMIT_NAME_BYTES + 1], struct error *err);

#endif
