#include "core/name.h"

#include "core/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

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
