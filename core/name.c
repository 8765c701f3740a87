#include "core/name.h"

#include "core/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

bool name_normalise(const char *text, char name[LIMIT_NAME_BYTES + 1], struct error *err)
{
    const int options = UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_IGNORE;
    utf8proc_uint8_t *normal;
    const utf8proc_ssize_t result = utf8proc_map((const utf8proc_uint8_t *)text, 0, &normal, options);
    if (result < 0)
        return error_set(err, result == UTF8PROC_ERROR_NOMEM ? "out of memory" : "the cloud's name is not UTF-8 text");
    const int bytes = snprintf(name, LIMIT_NAME_BYTES + 1, "%s", text_trim((char *)normal));
    free(normal);
    return bytes <= LIMIT_NAME_BYTES || error_set(err, "the cloud's name is longer than %d bytes", LIMIT_NAME_BYTES);
}
