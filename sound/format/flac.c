/* FLAC, whose blocks of metadata libsndfile neither lists nor copies (RFC 9639, section 8). */
#include "sound/format/reader.h"

#include "core/memory.h"

#include <string.h>
#include <unistd.h>

enum {
    READ_AHEAD_BYTES = 1 << 16, /* more than libFLAC's */
    ID3V1_BYTES = 128,
    SIGNATURE_BYTES = 4,
};

enum block_type { STREAMINFO, PADDING, APPLICATION, SEEKTABLE, VORBIS_COMMENT, CUESHEET, PICTURE, LAST_BLOCK = 0x80 };

struct flac_block {
    off_t start, end; /* with its head of four bytes */
    enum block_type type;
    bool last;
};

/* Whether another file's signature and first block header come after the sound that was read. */
static bool go_on(struct sound_reader *reader, struct file_part ended, struct error *err)
{
    char bytes[2 * READ_AHEAD_BYTES];
    const off_t stop = lseek(reader->descriptor, 0, SEEK_CUR), start = MAX(stop - READ_AHEAD_BYTES, 0);
    const ssize_t count = pread(reader->descriptor, bytes, sizeof bytes, start);
    const char *end = bytes + MAX(count, 0);
    size_t signatures = 0;
    for (const char *at = bytes; (at = memmem(at, (size_t)(end - at), "fLaC", 4)) && at + 8 <= end; at++)
        signatures += (at[4] & 0x7f) == 0 && memcmp(at + 5, "\0\0\x22", 3) == 0;
    if (signatures > (start == 0))
        return reader_refuse_as_joined(reader, err);
    if (ended.frames_left || reader->status.st_size - stop < READ_AHEAD_BYTES)
        return true;
    error_set(err, "%s goes on after the %.3f s that its header states", reader->name,
              (double)reader->frames_read / reader->info.samplerate);
    return reader_advise_conversion(reader, "", err);
}

/* Some programs put an ID3v2 tag before a FLAC file, or an ID3v1 tag after it. */
static off_t id3_head_end(const struct sound_reader *reader)
{
    unsigned char head[10];
    if (pread(reader->descriptor, head, sizeof head, 0) != sizeof head || memcmp(head, "ID3", 3) != 0)
        return 0;
    return (off_t)sizeof head + (head[6] << 21 | head[7] << 14 | head[8] << 7 | head[9]);
}

static off_t id3_tail_start(const struct sound_reader *reader)
{
    char head[3];
    const off_t start = reader->status.st_size - ID3V1_BYTES;
    const bool tagged =
        pread(reader->descriptor, head, sizeof head, start) == sizeof head && memcmp(head, "TAG", 3) == 0;
    return tagged ? start : reader->status.st_size;
}

/* Start from {.end = the end of the signature}. After the last block, its end is where the sound begins. */
static bool next_block(int descriptor, struct flac_block *block)
{
    unsigned char head[4];
    if (block->last || pread(descriptor, head, sizeof head, block->end) != sizeof head)
        return false;
    const off_t end = block->end + (off_t)sizeof head + (head[1] << 16 | head[2] << 8 | head[3]);
    *block = (struct flac_block){block->end, end, head[0] & ~LAST_BLOCK, head[0] & LAST_BLOCK};
    return true;
}

/* The block has the encoder's name, a count, and KEY=value texts. Each of those but the count follows its length. */
static void list_comments(int descriptor, struct flac_block block, struct name_list *extras)
{
    const off_t first = block.start + 12 + read_le32(descriptor, block.start + 4);
    for (off_t at = first; at + 4 < block.end; at += 4 + (off_t)read_le32(descriptor, at)) {
        char key[40] = "";
        if (pread(descriptor, key, MIN(sizeof key - 1, read_le32(descriptor, at)), at + 4) > 0)
            tags_note_uncommon(key, strcspn(key, "="), extras);
    }
}

static void list_extras(const struct sound_reader *reader, struct name_list *extras)
{
    for (struct flac_block block = {.end = id3_head_end(reader) + SIGNATURE_BYTES};
         next_block(reader->descriptor, &block);)
        if (block.type == VORBIS_COMMENT)
            list_comments(reader->descriptor, block, extras);
        else if (block.type == PICTURE || block.type == CUESHEET)
            name_list_add(extras, block.type == PICTURE ? "the picture" : "the cue sheet");
        else if (block.type != STREAMINFO && block.type != PADDING && block.type != SEEKTABLE)
            name_list_add(extras, "another program's data");
}

static bool copy_block(int descriptor, struct flac_block block, FILE *output)
{
    return fputc(block.type, output) != EOF && span_copy(descriptor, block.start + 1, block.end, output);
}

/* A seek table would point into the old sound. An empty block of padding ends the metadata. */
bool flac_copy_with_metadata(const struct sound_reader *reader, FILE *encoded, FILE *output)
{
    struct flac_block old = {.end = id3_head_end(reader) + SIGNATURE_BYTES}, new = {.end = SIGNATURE_BYTES};
    bool copied = span_copy(reader->descriptor, 0, old.end, output);
    while (copied && next_block(fileno(encoded), &new))
        copied = new.type != STREAMINFO || copy_block(fileno(encoded), new, output);
    while (copied && next_block(reader->descriptor, &old))
        copied = old.type == STREAMINFO || old.type == SEEKTABLE || old.type == PADDING ||
                 copy_block(reader->descriptor, old, output);
    return copied && old.last && new.last &&fwrite((unsigned char[4]){PADDING | LAST_BLOCK}, 4, 1, output) == 1 &&
           fseeko(encoded, 0, SEEK_END) == 0 && span_copy(fileno(encoded), new.end, ftello(encoded), output) &&
           span_copy(reader->descriptor, id3_tail_start(reader), reader->status.st_size, output);
}

const struct family flac_family = {.go_on = go_on, .list_extras = list_extras};
