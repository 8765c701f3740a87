/* Vorbis and Opus. A file may be a chain of links, each a whole stream, of which libsndfile decodes only the first. */
#include "sound/format/reader.h"

#include <string.h>

/* The first pages of all of a link's tracks come together. They have the flag 2, and a position of zero (RFC 3533). */
static off_t link_end(const struct sound_reader *reader, off_t start)
{
    static const char first_page[14] = "OggS\0\2", plain_page[6] = "OggS";
    const off_t end = reader->status.st_size;
    const off_t body = span_find(reader->descriptor, start, end, plain_page, sizeof plain_page);
    return span_find(reader->descriptor, body, end, first_page, sizeof first_page);
}

bool ogg_is_surround(int channels)
{
    return channels == 3 || (channels >= 5 && channels <= 8);
}

/* ffmpeg and opusenc move a WAV's channels into the surround order, and programs that use libsndfile do not, so a file
 * does not tell which capsule is which. Opus may declare that it has no such order, which libsndfile only logs. */
static bool check_order(const struct sound_reader *reader, struct error *err)
{
    char log[1024] = "";
    sf_command(reader->part.file, SFC_GET_LOG_INFO, log, sizeof log);
    if (!ogg_is_surround(reader->info.channels) || strstr(log, "Channel Mapping  : 255"))
        return true;
    error_set(err,
              "%s is coded as surround sound, and programs differ on the order of its %d channels. Use the original "
              "recording, or convert it and check the order",
              reader->name, reader->info.channels);
    return reader_advise_conversion(reader, "", err);
}

static bool begin_link(struct sound_reader *reader, off_t start, off_t end, struct error *err)
{
    return reader_begin_part(reader, (struct byte_span){.start = start, .end = end}, (SF_INFO){0}, err) &&
           check_order(reader, err);
}

static bool begin(struct sound_reader *reader, struct error *err)
{
    const off_t end = reader_is_file(reader) ? link_end(reader, 0) : reader->status.st_size;
    if (end == reader->status.st_size)
        return check_order(reader, err);
    reader->frames = 0;
    return begin_link(reader, 0, end, err);
}

static bool go_on(struct sound_reader *reader, struct file_part ended, struct error *err)
{
    if (!reader_is_file(reader))
        return reader_check_pipe_ended(reader, err);
    const off_t start = ended.span.end;
    return !start || start == reader->status.st_size || begin_link(reader, start, link_end(reader, start), err);
}

const struct family ogg_family = {.begin = begin, .go_on = go_on, .extras = "any other track, picture or rare tag"};
