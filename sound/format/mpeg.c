#include "sound/format/mpeg.h"

#include "core/memory.h"

#include <fcntl.h>
#include <mpg123.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <xxhash.h>

enum { STEP_FRAMES = 1152 }; /* so that no tag passes unseen */

static bool fail(const struct sound_origin *origin, struct error *err)
{
    error_set(err, "%s is damaged after %.3f s (%s)", origin->name,
              (double)origin->frames_read / origin->info.samplerate, mpg123_strerror(origin->decoder));
    return origin_advise_conversion(origin, "", err);
}

/* Of the ID3v2 tag that was met last. */
static uint64_t tag_hash(const struct sound_origin *origin)
{
    unsigned char *tag = NULL;
    size_t bytes = 0;
    mpg123_id3_raw(origin->decoder, NULL, NULL, &tag, &bytes);
    return XXH3_64bits(tag, bytes);
}

static bool open_decoder(struct sound_origin *origin, long *rate_hz, int *channels, struct error *err)
{
    mpg123_handle *decoder = origin->decoder = mpg123_new(NULL, NULL);
    if (!decoder)
        return error_set(err, "out of memory");
    mpg123_param(decoder, MPG123_ADD_FLAGS, MPG123_QUIET | MPG123_FORCE_FLOAT | MPG123_STORE_RAW_ID3 | MPG123_PICTURE,
                 0);
    mpg123_param(decoder, MPG123_RESYNC_LIMIT, -1, 0);
    if (mpg123_open_fd(decoder, origin->descriptor) != MPG123_OK ||
        mpg123_getformat(decoder, rate_hz, channels, NULL) != MPG123_OK) {
        error_set(err, "%s starts like MP3, but cannot be read as that", origin->name);
        return origin_advise_conversion(origin, "", err);
    }
    origin->first_tags_hash = tag_hash(origin);
    return true;
}

bool mpeg_is_coming(int pipe)
{
    unsigned char first[2] = "";
    int copy[2];
    if (recv(pipe, first, sizeof first, MSG_PEEK) < 0 && pipe2(copy, O_CLOEXEC) == 0) {
        const ssize_t count = tee(pipe, copy[1], sizeof first, 0);
        read_fully(copy[0], first, (size_t)MAX(count, 0));
        close(copy[0]);
        close(copy[1]);
    }
    return first[0] == 'I' || (first[0] == 0xff && (first[1] & 0x06)); /* "ID3", or a frame of one of the layers */
}

bool mpeg_open_pipe(struct sound_origin *origin, struct error *err)
{
    long rate_hz;
    int channels;
    origin->family = &mpeg_family;
    if (!open_decoder(origin, &rate_hz, &channels, err))
        return false;
    origin->info = (SF_INFO){.samplerate = (int)rate_hz, channels, SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III};
    return true;
}

static bool begin(struct sound_origin *origin, struct error *err)
{
    if (origin->decoder)
        return true;
    lseek(origin->descriptor, 0, SEEK_SET);
    if (!open_decoder(origin, NULL, NULL, err))
        return false;
    size_t tag_bytes;
    if (mpg123_id3_raw(origin->decoder, NULL, NULL, NULL, &tag_bytes) != MPG123_OK ||
        mpg123_scan(origin->decoder) != MPG123_OK)
        return fail(origin, err);
    origin->frames = (size_t)MAX(mpg123_length(origin->decoder), 0);
    origin->wraps = origin->info.format == (SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III);
    origin->head_end = (off_t)tag_bytes;
    return true;
}

static bool check_format(const struct sound_origin *origin, struct error *err)
{
    long rate_hz;
    int channels;
    return mpg123_getformat(origin->decoder, &rate_hz, &channels, NULL) == MPG123_OK
               ? origin_check_part(origin, rate_hz, channels, err)
               : fail(origin, err);
}

/* Tags may follow the last frame, but the start of a further frame is no tag. */
static void note_frame_end(struct sound_origin *origin)
{
    struct mpg123_frameinfo frame;
    if (mpg123_info(origin->decoder, &frame) == MPG123_OK)
        origin->tail_start = MAX(origin->tail_start, mpg123_framepos(origin->decoder) + frame.framesize);
    unsigned char next = 0;
    if (origin->frames_read >= origin->frames && pread(origin->descriptor, &next, 1, origin->tail_start) == 1 &&
        next == 0xff)
        origin->tail_start = origin->status.st_size;
}

static bool read_frames(struct sound_origin *origin, float *interleaved, size_t wanted, size_t *got, struct error *err)
{
    const size_t channels = (size_t)origin->info.channels, frame_bytes = channels * sizeof(float);
    int result = MPG123_OK;
    while (*got < wanted && result == MPG123_OK) {
        size_t bytes = 0;
        result = mpg123_read(origin->decoder, interleaved + *got * channels,
                             MIN(wanted - *got, STEP_FRAMES) * frame_bytes, &bytes);
        *got += bytes / frame_bytes;
        origin->frames_read += bytes / frame_bytes;
        if (mpg123_meta_check(origin->decoder) & MPG123_NEW_ID3 && mpg123_id3(origin->decoder, NULL, NULL) == MPG123_OK)
            origin->tags_differ |= tag_hash(origin) != origin->first_tags_hash;
        if (result == MPG123_NEW_FORMAT && !check_format(origin, err))
            return false;
        result = result == MPG123_NEW_FORMAT ? MPG123_OK : result;
    }
    if (origin_is_file(origin))
        note_frame_end(origin);
    /* Sound that is cut within a frame ends with an error, when no byte is left. */
    return result == MPG123_OK || result == MPG123_DONE || (origin->frames && origin->frames_read >= origin->frames) ||
           (!origin->frames && !read_fully(origin->descriptor, &(char){0}, 1)) || fail(origin, err);
}

static bool seek(struct sound_origin *origin, size_t frame)
{
    return mpg123_seek(origin->decoder, (off_t)frame, SEEK_SET) == (off_t)frame;
}

static void close_decoder(struct sound_origin *origin)
{
    mpg123_delete(origin->decoder);
}

static void list_extras(const struct sound_origin *origin, struct name_list *extras)
{
    mpg123_id3v2 *tag = NULL;
    unsigned char *raw;
    size_t raw_bytes;
    if (mpg123_id3(origin->decoder, NULL, &tag) != MPG123_OK || !tag)
        return;
    if (!origin->header && (tag->title || tag->artist || tag->album))
        name_list_add(extras, "the tags, which are not read from a pipe");
    for (size_t i = 0; i < tag->texts; i++)
        tags_note_uncommon(tag->text[i].id, sizeof tag->text[i].id, extras);
    for (size_t i = 0; i < tag->extras; i++)
        name_list_add(extras, "the tag %s", tag->extra[i].description.p ? tag->extra[i].description.p : "TXXX");
    if (tag->pictures)
        name_list_add(extras, "the picture");
    if (mpg123_id3_raw(origin->decoder, NULL, NULL, &raw, &raw_bytes) == MPG123_OK && raw &&
        memmem(raw, raw_bytes, "CHAP", 4))
        name_list_add(extras, "the chapters");
}

const struct family mpeg_family = {
    .begin = begin, .read = read_frames, .seek = seek, .close = close_decoder, .list_extras = list_extras};
