/* A sound file that is being read. libsndfile decodes it, but stops where the first header says that the sound ends,
 * and knows only a few tags. Each family of formats makes up for that in its own way, mostly through the library that
 * libsndfile itself uses for it. FFmpeg's libraries would do for some of them, but take 35 ms and 24 MB to load. */
#ifndef SOUND_FORMAT_ORIGIN_H
#define SOUND_FORMAT_ORIGIN_H

#include "core/error.h"
#include "sound/format/span.h"
#include "sound/format/tags.h"

#include <sys/stat.h>

/* A stretch of sound that one header describes. */
struct file_part {
    SNDFILE *file; /* NULL after the last */
    struct byte_span span;
    sf_count_t frames_left;
    bool length_is_known;
};

struct sound_origin {
    const char *name;
    int descriptor;
    struct stat status;
    const struct family *family;
    SNDFILE *header; /* the file as libsndfile sees it; NULL for MP3 on a pipe */
    SF_INFO info;
    size_t frames; /* of the whole sound; 0 if that shows only at its end */
    size_t frames_read;
    struct file_part part;
    void *decoder; /* the family's own, if it has one */

    /* The bytes before head_end and from tail_start on can be put round new sound of the same length and encoding. */
    bool wraps;
    off_t head_end, tail_start;
    bool lengths_mended; /* the header's were wrong */
};

/* Any of these may be NULL. */
struct family {
    /* Finds the true extent of the sound, once libsndfile has read the header. */
    bool (*begin)(struct sound_origin *origin, struct error *err);

    /* At the end of a part: begins the next one, or refuses if there is sound that cannot be read. */
    bool (*go_on)(struct sound_origin *origin, struct file_part ended, struct error *err);

    /* In place of libsndfile's. */
    bool (*read)(struct sound_origin *origin, float *interleaved, size_t wanted, size_t *got, struct error *err);
    bool (*seek)(struct sound_origin *origin, size_t frame);
    void (*close)(struct sound_origin *origin);

    /* Names all that the file holds besides its sound and the common tags. */
    void (*list_extras)(const struct sound_origin *origin, struct name_list *extras);
    const char *extras; /* or, for formats that are not searched, what they may hold */
};

extern const struct family chunked_family, flac_family, mpeg_family, ogg_family;

/* Whether Vorbis and Opus give that many channels the order and the roles of loudspeakers, unlike WAV's. */
bool ogg_is_surround(int channels);

/* Copies a newly encoded FLAC file to the output, with all of the origin's metadata for its own. */
bool flac_copy_with_metadata(const struct sound_origin *origin, FILE *encoded, FILE *output);

/* Start from {0}, and close also after a failure. The path is borrowed; "-" is standard input. */
bool origin_open(struct sound_origin *origin, const char *path, struct error *err);
void origin_close(struct sound_origin *origin);

/* *got is less than wanted only at the end. */
bool origin_read(struct sound_origin *origin, float *interleaved, size_t wanted, size_t *got, struct error *err);

/* Goes to a frame before the end. Returns false, and stays, where that cannot be done. */
bool origin_seek(struct sound_origin *origin, size_t frame);

/* The rest is for the families. */

/* Makes the span the current part. info is as for sf_open. */
bool origin_begin_part(struct sound_origin *origin, struct byte_span span, SF_INFO info, struct error *err);

/* Whether a part of this rate and channel count may follow. */
bool origin_check_part(const struct sound_origin *origin, long rate_hz, int channels, struct error *err);

/* Refuses a pipe that has more to give. */
bool origin_check_pipe_ended(const struct sound_origin *origin, struct error *err);

bool origin_refuse_as_truncated(const struct sound_origin *origin, size_t frames, struct error *err);
bool origin_refuse_as_unreadable(const struct sound_origin *origin, const char *cause, struct error *err);
bool origin_refuse_as_joined(const struct sound_origin *origin, struct error *err);

/* Adds to the message the command that turns the file into WAV, with these options for ffmpeg's input. */
bool origin_advise_conversion(const struct sound_origin *origin, const char *options, struct error *err);

static inline bool origin_is_file(const struct sound_origin *origin)
{
    return S_ISREG(origin->status.st_mode);
}

/* Whether new sound can be given the file's own format and all its metadata, with no lossy coding. */
static inline bool origin_is_rewritable(const struct sound_origin *origin)
{
    return origin->wraps || (origin->family == &flac_family && origin_is_file(origin));
}

#endif
