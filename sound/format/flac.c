/* FLAC, whose other blocks of metadata libFLAC reads and writes. */
#include "sound/format/origin.h"

#include "core/memory.h"

#include <FLAC/metadata.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_AHEAD_BYTES = 1 << 16, /* more than libFLAC's */
    ID3V1_BYTES = 128,
};

/* Whether another file's signature and first block header come after the sound that was read. */
static bool go_on(struct sound_origin *origin, struct file_part ended, struct error *err)
{
    char bytes[2 * READ_AHEAD_BYTES];
    const off_t stop = lseek(origin->descriptor, 0, SEEK_CUR), start = MAX(stop - READ_AHEAD_BYTES, 0);
    const ssize_t count = pread(origin->descriptor, bytes, sizeof bytes, start);
    const char *end = bytes + MAX(count, 0);
    size_t signatures = 0;
    for (const char *at = bytes; (at = memmem(at, (size_t)(end - at), "fLaC", 4)) && at + 8 <= end; at++)
        signatures += (at[4] & 0x7f) == 0 && memcmp(at + 5, "\0\0\x22", 3) == 0;
    if (signatures > (start == 0))
        return origin_refuse_as_joined(origin, err);
    if (ended.frames_left || origin->status.st_size - stop < READ_AHEAD_BYTES)
        return true;
    error_set(err, "%s goes on after the %.3f s that its header states", origin->name,
              (double)origin->frames_read / origin->info.samplerate);
    return origin_advise_conversion(origin, "", err);
}

static size_t on_read(void *bytes, size_t size, size_t count, FLAC__IOHandle stream)
{
    return fread(bytes, size, count, stream);
}

static size_t on_write(const void *bytes, size_t size, size_t count, FLAC__IOHandle stream)
{
    return fwrite(bytes, size, count, stream);
}

static int on_seek(FLAC__IOHandle stream, FLAC__int64 offset, int whence)
{
    return fseeko(stream, offset, whence);
}

static FLAC__int64 on_tell(FLAC__IOHandle stream)
{
    return ftello(stream);
}

static int on_eof(FLAC__IOHandle stream)
{
    return feof(stream);
}

static const FLAC__IOCallbacks STDIO = {on_read, on_write, on_seek, on_tell, on_eof, NULL};

struct flac_blocks {
    FLAC__Metadata_Chain *chain;
    FLAC__Metadata_Iterator *at; /* starts at the block that describes the stream */
};

static bool blocks_read(struct flac_blocks *blocks, FILE *stream)
{
    *blocks = (struct flac_blocks){FLAC__metadata_chain_new(), FLAC__metadata_iterator_new()};
    if (!stream || !blocks->chain || !blocks->at ||
        !FLAC__metadata_chain_read_with_callbacks(blocks->chain, stream, STDIO))
        return false;
    FLAC__metadata_iterator_init(blocks->at, blocks->chain);
    return true;
}

/* Leaves the descriptor where the decoder had it. */
static bool blocks_read_origin(struct flac_blocks *blocks, const struct sound_origin *origin)
{
    const off_t position = lseek(origin->descriptor, 0, SEEK_CUR);
    FILE *stream = fdopen(fcntl(origin->descriptor, F_DUPFD_CLOEXEC, 0), "r");
    const bool read = blocks_read(blocks, stream);
    if (stream)
        fclose(stream);
    return lseek(origin->descriptor, position, SEEK_SET) == position && read;
}

static void blocks_release(struct flac_blocks blocks)
{
    if (blocks.at)
        FLAC__metadata_iterator_delete(blocks.at);
    if (blocks.chain)
        FLAC__metadata_chain_delete(blocks.chain);
}

static void list_block(const FLAC__StreamMetadata *block, struct name_list *extras)
{
    if (block->type == FLAC__METADATA_TYPE_VORBIS_COMMENT)
        for (size_t i = 0; i < block->data.vorbis_comment.num_comments; i++) {
            const char *comment = (const char *)block->data.vorbis_comment.comments[i].entry;
            tags_note_uncommon(comment, comment ? strcspn(comment, "=") : 0, extras);
        }
    else if (block->type == FLAC__METADATA_TYPE_PICTURE)
        name_list_add(extras, "the picture");
    else if (block->type == FLAC__METADATA_TYPE_CUESHEET)
        name_list_add(extras, "the cue sheet");
    else if (block->type != FLAC__METADATA_TYPE_PADDING && block->type != FLAC__METADATA_TYPE_SEEKTABLE)
        name_list_add(extras, "another program's data");
}

static void list_extras(const struct sound_origin *origin, struct name_list *extras)
{
    struct flac_blocks blocks;
    if (blocks_read_origin(&blocks, origin))
        while (FLAC__metadata_iterator_next(blocks.at))
            list_block(FLAC__metadata_iterator_get_block(blocks.at), extras);
    blocks_release(blocks);
}

/* A seek table would point into the old sound. */
static bool replace_blocks(struct flac_blocks from, struct flac_blocks to)
{
    while (FLAC__metadata_iterator_next(to.at))
        FLAC__metadata_iterator_delete_block(to.at, false);
    while (FLAC__metadata_iterator_next(from.at)) {
        if (FLAC__metadata_iterator_get_block_type(from.at) == FLAC__METADATA_TYPE_SEEKTABLE)
            continue;
        FLAC__StreamMetadata *block = FLAC__metadata_object_clone(FLAC__metadata_iterator_get_block(from.at));
        if (!block)
            return false;
        if (!FLAC__metadata_iterator_insert_block_after(to.at, block)) {
            FLAC__metadata_object_delete(block);
            return false;
        }
    }
    return true;
}

/* libFLAC copies a file only if the blocks' length has changed; otherwise it writes them over the old ones. */
static bool write_blocks(FLAC__Metadata_Chain *chain, FILE *encoded, FILE *output)
{
    if (FLAC__metadata_chain_check_if_tempfile_needed(chain, false))
        return FLAC__metadata_chain_write_with_callbacks_and_tempfile(chain, false, encoded, STDIO, output, STDIO);
    return FLAC__metadata_chain_write_with_callbacks(chain, false, encoded, STDIO) &&
           fseeko(encoded, 0, SEEK_END) == 0 && span_copy(fileno(encoded), 0, ftello(encoded), output);
}

/* Some programs put an ID3v2 tag before a FLAC file, or an ID3v1 tag after it. */
static off_t id3_head_end(const struct sound_origin *origin)
{
    unsigned char head[10];
    if (pread(origin->descriptor, head, sizeof head, 0) != sizeof head || memcmp(head, "ID3", 3) != 0)
        return 0;
    return (off_t)sizeof head + (head[6] << 21 | head[7] << 14 | head[8] << 7 | head[9]);
}

static off_t id3_tail_start(const struct sound_origin *origin)
{
    char head[3];
    const off_t start = origin->status.st_size - ID3V1_BYTES;
    const bool tagged =
        pread(origin->descriptor, head, sizeof head, start) == sizeof head && memcmp(head, "TAG", 3) == 0;
    return tagged ? start : origin->status.st_size;
}

bool flac_copy_with_metadata(const struct sound_origin *origin, FILE *encoded, FILE *output)
{
    struct flac_blocks from, to = {0};
    const bool done = blocks_read_origin(&from, origin) && blocks_read(&to, encoded) && replace_blocks(from, to) &&
                      span_copy(origin->descriptor, 0, id3_head_end(origin), output) &&
                      write_blocks(to.chain, encoded, output) &&
                      span_copy(origin->descriptor, id3_tail_start(origin), origin->status.st_size, output);
    blocks_release(from);
    blocks_release(to);
    return done;
}

const struct family flac_family = {.go_on = go_on, .list_extras = list_extras};
