/* Vorbis and Opus. A file may be a chain of links, each a whole stream; libogg finds them, and libsndfile decodes each.
 */
#include "sound/format/origin.h"

#include "core/memory.h"

#include <endian.h>
#include <ogg/ogg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK_BYTES = 1 << 14, PAGE_NUMBER_AT = 18 };

/* A link's pages and packets in turn. */
struct ogg_link {
    int descriptor;
    off_t read_to, page_start, page_end;
    ogg_sync_state sync;
    ogg_stream_state stream;
    ogg_page page;
};

static struct ogg_link link_at(int descriptor, off_t start)
{
    return (struct ogg_link){descriptor, start, .page_end = start};
}

static void link_release(struct ogg_link *link)
{
    ogg_stream_clear(&link->stream);
    ogg_sync_clear(&link->sync);
}

static bool next_page(struct ogg_link *link)
{
    for (;;) {
        const long bytes = ogg_sync_pageseek(&link->sync, &link->page); /* negative for bytes passed over */
        link->page_start = link->page_end;
        link->page_end += labs(bytes);
        if (bytes > 0)
            return true;
        if (bytes < 0)
            continue;
        char *room = ogg_sync_buffer(&link->sync, BLOCK_BYTES);
        const ssize_t got = room ? pread(link->descriptor, room, BLOCK_BYTES, link->read_to) : 0;
        if (got <= 0)
            return false;
        ogg_sync_wrote(&link->sync, got);
        link->read_to += got;
    }
}

/* The packet lasts until the next call. */
static bool next_packet(struct ogg_link *link, ogg_packet *packet)
{
    while (ogg_stream_packetout(&link->stream, packet) != 1) {
        if (!next_page(link) ||
            (ogg_stream_check(&link->stream) && ogg_stream_init(&link->stream, ogg_page_serialno(&link->page))))
            return false;
        ogg_stream_pagein(&link->stream, &link->page);
    }
    return true;
}

/* In both codecs the tags are the second packet. */
static bool read_tags(struct ogg_link *link, ogg_packet *tags)
{
    const bool has_first = next_packet(link, tags);
    return has_first && next_packet(link, tags);
}

/* The first pages of all of a link's streams come together. */
static off_t link_end(const struct sound_origin *origin, off_t start)
{
    struct ogg_link link = link_at(origin->descriptor, start);
    bool ended = false;
    for (bool opening = true; !ended && next_page(&link); opening &= ogg_page_bos(&link.page) != 0)
        ended = !opening && ogg_page_bos(&link.page);
    link_release(&link);
    return ended ? link.page_start : origin->status.st_size;
}

static bool have_same_tags(const struct sound_origin *origin, off_t later_start)
{
    struct ogg_link first = link_at(origin->descriptor, 0), later = link_at(origin->descriptor, later_start);
    ogg_packet a, b;
    const bool same = read_tags(&first, &a) && read_tags(&later, &b) && a.bytes == b.bytes &&
                      memcmp(a.packet, b.packet, (size_t)a.bytes) == 0;
    link_release(&first);
    link_release(&later);
    return same;
}

static bool begin(struct sound_origin *origin, struct error *err)
{
    const off_t end = origin_is_file(origin) ? link_end(origin, 0) : origin->status.st_size;
    if (end == origin->status.st_size)
        return true;
    origin->frames = 0;
    return origin_begin_part(origin, (struct byte_span){.end = end}, (SF_INFO){0}, err);
}

static bool go_on(struct sound_origin *origin, struct file_part ended, struct error *err)
{
    if (!origin_is_file(origin))
        return origin_check_pipe_ended(origin, err);
    const off_t start = ended.span.end;
    if (!start || start == origin->status.st_size)
        return true;
    origin->tags_differ |= !have_same_tags(origin, start);
    return origin_begin_part(origin, (struct byte_span){.start = start, .end = link_end(origin, start)}, (SF_INFO){0},
                             err);
}

static bool is_opus(const struct sound_origin *origin)
{
    return (origin->info.format & SF_FORMAT_SUBMASK) == SF_FORMAT_OPUS;
}

static size_t take_length(const ogg_packet *packet, size_t *at)
{
    uint32_t length = 0;
    if (*at + sizeof length <= (size_t)packet->bytes)
        memcpy(&length, packet->packet + *at, sizeof length);
    *at = MIN(*at + sizeof length, (size_t)packet->bytes);
    return MIN(le32toh(length), (size_t)packet->bytes - *at);
}

/* After its signature, the packet has the encoder's name and a count of KEY=value texts, each behind its length. */
static void list_extras(const struct sound_origin *origin, struct name_list *extras)
{
    struct ogg_link link = link_at(origin->descriptor, 0);
    ogg_packet tags;
    if (origin_is_file(origin) && read_tags(&link, &tags)) {
        size_t at = strlen(is_opus(origin) ? "OpusTags" : "\3vorbis"), length = take_length(&tags, &at);
        at += length;
        for (size_t count = take_length(&tags, &at); count; count--, at += length) {
            length = take_length(&tags, &at);
            const char *text = (const char *)tags.packet + at, *equals = memchr(text, '=', length);
            if (equals)
                tags_note_uncommon(text, (size_t)(equals - text), extras);
        }
    }
    link_release(&link);
}

static bool write_page(const ogg_page *page, FILE *output)
{
    return fwrite(page->header, (size_t)page->header_len, 1, output) == 1 &&
           fwrite(page->body, 1, (size_t)page->body_len, output) == (size_t)page->body_len;
}

/* Each header gets pages of its own. The sound's pages follow as they are, numbered on from those. */
static bool retag(const struct sound_origin *origin, FILE *encoded, FILE *output)
{
    struct ogg_link from = link_at(origin->descriptor, 0), to = link_at(fileno(encoded), 0);
    ogg_stream_state headers = {0};
    ogg_packet tags, packet;
    bool ok = read_tags(&from, &tags);
    for (int i = 0; ok && i < (is_opus(origin) ? 2 : 3); i++) {
        ok = next_packet(&to, &packet) && (i || ogg_stream_init(&headers, (int)to.stream.serialno) == 0);
        tags.granulepos = packet.granulepos = 0;
        ok = ok && ogg_stream_packetin(&headers, i == 1 ? &tags : &packet) == 0;
        for (ogg_page page; ok && ogg_stream_flush(&headers, &page);)
            ok = write_page(&page, output);
    }
    for (uint32_t number = (uint32_t)headers.pageno; ok && next_page(&to); number++) {
        memcpy(to.page.header + PAGE_NUMBER_AT, &(uint32_t){htole32(number)}, sizeof number);
        ogg_page_checksum_set(&to.page);
        ok = write_page(&to.page, output);
    }
    struct stat status;
    ok = ok && fstat(to.descriptor, &status) == 0 && to.page_end == status.st_size;
    ogg_stream_clear(&headers);
    link_release(&from);
    link_release(&to);
    return ok;
}

const struct family ogg_family = {.begin = begin, .go_on = go_on, .list_extras = list_extras, .retag = retag};
