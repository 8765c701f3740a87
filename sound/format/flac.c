/* FLAC, whose blocks of metadata libsndfile neither lists nor copies (RFC 9639, section 8). */
#include "sound/format/reader.h"

#include "core/memory.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_AHEAD_BYTES = 1 << 16, /* more than libFLAC's */
    ID3V1_BYTES = 128,
    SIGNATURE_BYTES = 4,
    BLOCK_HEAD_BYTES = 4,
};

enum block_type { STREAMINFO, PADDING, APPLICATION, SEEKTABLE, VORBIS_COMMENT, CUESHEET, PICTURE, LAST_BLOCK = 0x80 };

struct flac_block {
    off_t start, end; /* with its head */
    enum block_type type;
    bool last;
};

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
    unsigned char head[BLOCK_HEAD_BYTES];
    if (block->last || pread(descriptor, head, sizeof head, block->end) != sizeof head)
        return false;
    const off_t end = block->end + (off_t)sizeof head + (head[1] << 16 | head[2] << 8 | head[3]);
    *block = (struct flac_block){block->end, end, head[0] & ~LAST_BLOCK, head[0] & LAST_BLOCK};
    return true;
}

static bool begin(struct sound_reader *reader, struct error *err)
{
    (void)err;
    struct flac_block block = {.end = id3_head_end(reader) + SIGNATURE_BYTES};
    while (next_block(reader->descriptor, &block))
        continue;
    reader->wraps = block.last;
    reader->head_end = block.end;
    reader->tail_start = id3_tail_start(reader);
    return true;
}

/* Another file shows by its signature and the head of its STREAMINFO, near the end of the sound that was read. */
static bool go_on(struct sound_reader *reader, struct file_part ended, struct error *err)
{
    static const char openings[][8] = {"fLaC\0\0\0\x22", "fLaC\x80\0\0\x22"};
    const off_t stop = lseek(reader->descriptor, 0, SEEK_CUR);
    const off_t start = MAX(stop - READ_AHEAD_BYTES, reader->head_end), end = stop + READ_AHEAD_BYTES;
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (span_find(reader->descriptor, start, end, openings[i], sizeof openings[i]) < end)
            return reader_refuse_as_joined(reader, err);
    if (ended.frames_left || reader->status.st_size < end)
        return true;
    error_set(err, "%s goes on after the %.3f s that its header states", reader->name,
              (double)reader->frames_read / reader->info.samplerate);
    return reader_advise_conversion(reader, "", err);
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

/* Writes a block's head anew, and clears it if it is padding. The stream keeps a failure to write. */
static bool rewrite(FILE *output, struct flac_block block)
{
    if (fseeko(output, block.start, SEEK_SET) != 0)
        return false;
    fputc((int)block.type | (block.last ? LAST_BLOCK : 0), output);
    const off_t length = block.end - block.start - BLOCK_HEAD_BYTES;
    for (int shift = 16; shift >= 0; shift -= 8)
        fputc((int)(length >> shift), output);
    for (off_t i = 0; block.type == PADDING && i < length; i++)
        fputc(0, output);
    return true;
}

/* A whole new file follows the old metadata. Its STREAMINFO takes the place of the old one, and then all of its own
 * metadata becomes the last block, of padding. So does a seek table, which would point into the old sound. */
static bool finish_wrapping(const struct sound_reader *reader, FILE *output, const char *output_path)
{
    const int written = open(output_path, O_RDONLY | O_CLOEXEC);
    if (written < 0)
        return false;
    struct flac_block old = {.end = id3_head_end(reader) + SIGNATURE_BYTES};
    struct flac_block fresh = {.end = reader->head_end + SIGNATURE_BYTES};
    bool mended = span_copy(reader->descriptor, reader->tail_start, reader->status.st_size, output) &&
                  fseeko(output, old.end, SEEK_SET) == 0 && next_block(written, &fresh) &&
                  span_copy(written, fresh.start, fresh.end, output);
    while (mended && next_block(reader->descriptor, &old))
        mended =
            rewrite(output, (struct flac_block){old.start, old.end, old.type == SEEKTABLE ? PADDING : old.type, false});
    while (next_block(written, &fresh))
        continue;
    close(written);
    return mended && fresh.last && rewrite(output, (struct flac_block){reader->head_end, fresh.end, PADDING, true});
}

const struct family flac_family = {begin, go_on, list_extras, .finish_wrapping = finish_wrapping};
