#include "sound/format/span.h"

#include "core/memory.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

size_t read_fully(int descriptor, void *bytes, size_t count)
{
    size_t done = 0;
    for (ssize_t got = 1; done < count && got > 0; done += (size_t)MAX(got, 0))
        got = TEMP_FAILURE_RETRY(read(descriptor, (char *)bytes + done, count - done));
    return done;
}

static sf_count_t on_length(void *context)
{
    const struct byte_span *span = context;
    return span->piped ? SF_COUNT_MAX / 2 : span->end - span->start;
}

static sf_count_t on_tell(void *context)
{
    return ((const struct byte_span *)context)->position;
}

static sf_count_t on_seek(sf_count_t offset, int whence, void *context)
{
    struct byte_span *span = context;
    if (!span->piped)
        span->position = offset + (whence == SEEK_CUR ? span->position : whence == SEEK_END ? on_length(span) : 0);
    return span->position;
}

static size_t read_pipe(struct byte_span *span, char *bytes, size_t count)
{
    const size_t given = MIN((size_t)span->position, span->held_bytes), held = MIN(count, span->held_bytes - given);
    memcpy(bytes, span->held + given, held);
    return held + read_fully(span->descriptor, bytes + held, count - held);
}

static sf_count_t on_read(void *bytes, sf_count_t count, void *context)
{
    struct byte_span *span = context;
    const size_t wanted = (size_t)MAX(MIN(count, on_length(span) - span->position), 0);
    const ssize_t got = span->piped ? (ssize_t)read_pipe(span, bytes, wanted)
                                    : pread(span->descriptor, bytes, wanted, span->start + span->position);
    if (got < 0) {
        span->failure = errno;
        return 0;
    }
    span->position += got;
    return got;
}

SNDFILE *span_open(struct byte_span *span, SF_INFO *info)
{
    SF_VIRTUAL_IO io = {.get_filelen = on_length, .seek = on_seek, .read = on_read, .tell = on_tell};
    span->position = 0;
    return sf_open_virtual(&io, SFM_READ, info, span);
}

bool span_copy(int descriptor, off_t start, off_t end, FILE *stream)
{
    char block[1 << 14];
    for (ssize_t got; start < end; start += got) {
        got = pread(descriptor, block, (size_t)MIN(end - start, (off_t)sizeof block), start);
        if (got <= 0 || fwrite(block, (size_t)got, 1, stream) != 1)
            return false;
    }
    return true;
}
