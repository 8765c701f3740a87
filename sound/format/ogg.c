/* Vorbis and Opus. A file may be a chain of links, each a whole stream; libogg finds them, and libsndfile decodes each.
 */
#include "sound/format/reader.h"

#include <ogg/ogg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK_BYTES = 1 << 14 };

struct ogg_pages {
    int descriptor;
    off_t read_to, page_start, page_end;
    ogg_sync_state sync;
    ogg_page page;
};

static bool next_page(struct ogg_pages *pages)
{
    for (;;) {
        const long bytes = ogg_sync_pageseek(&pages->sync, &pages->page); /* negative for bytes passed over */
        pages->page_start = pages->page_end;
        pages->page_end += labs(bytes);
        if (bytes > 0)
            return true;
        if (bytes < 0)
            continue;
        char *room = ogg_sync_buffer(&pages->sync, BLOCK_BYTES);
        const ssize_t got = room ? pread(pages->descriptor, room, BLOCK_BYTES, pages->read_to) : 0;
        if (got <= 0)
            return false;
        ogg_sync_wrote(&pages->sync, got);
        pages->read_to += got;
    }
}

/* The first pages of all of a link's tracks come together. */
static off_t link_end(const struct sound_reader *reader, off_t start)
{
    struct ogg_pages pages = {reader->descriptor, start, .page_end = start};
    bool ended = false;
    for (bool opening = true; !ended && next_page(&pages); opening &= ogg_page_bos(&pages.page) != 0)
        ended = !opening && ogg_page_bos(&pages.page);
    ogg_sync_clear(&pages.sync);
    return ended ? pages.page_start : reader->status.st_size;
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
