#include "train/suspects.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void suspects_add(struct suspects *suspects, enum suspect_kind kind, int64_t id, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *sentence = POOL_NEW(suspects->pool, char, bytes);
    struct suspect *suspect = POOL_NEW(suspects->pool, struct suspect, 1);
    if (!sentence || !suspect)
        return;
    va_start(arguments, format);
    vsnprintf(sentence, bytes, format, arguments);
    va_end(arguments);

    *suspect = (struct suspect){.kind = kind, .id = id, .sentence = sentence};
    *(suspects->last ? &suspects->last->next : &suspects->first) = suspect;
    suspects->last = suspect;
    suspects->count++;
    suspects->text_bytes += bytes;
}

void suspects_add_take(struct suspects *suspects, const struct corpus_cloud *cloud, const struct corpus_take *take,
                       const char *fault)
{
    suspects_add(suspects, SUSPECT_TAKE, take->id, "Take %" PRId64 " (%s) of cloud %s %s, and was left out.", take->id,
                 take->origin, cloud->name, fault);
}
