/* The inside of a sound_reader, for sound/ only. libsndfile decodes a file, but stops where the first header says that
 * the sound ends, and knows only a few tags. Each family of formats makes up for that in its own way. FFmpeg's
 * libraries would do for some of them, but take 35 ms and 24 MB to load. */
#ifndef SOUND_FORMAT_READER_H
#define SOUND_FORMAT_READER_H

#include "sound/sound_file.h"

#include <sndfile.h>
#include <stdio.h>
#include <sys/stat.h>

/* Names for a message, with commas between them. Start from {0}. */
struct name_list {
    char text[512];
};

/* Each name appears once. A list that grows too long ends with "and more". */
void name_list_add(struct name_list *list, const char *format, ...) PRINTF_LIKE(2, 3);

/* The common tags, such as title and artist, which libsndfile carries across. This comes before the first sound. */
void tags_copy(SNDFILE *from, SNDFILE *to);

/* The same as an ID3v2.4 tag, to go before an MP3. libsndfile would write Latin-1, and mostly as ID3v1. */
void tags_write_id3(SNDFILE *from, FILE *stream);

/* Names the tags that the copy, which may be NULL, lacks or has garbled. */
void tags_note_lost(SNDFILE *original, SNDFILE *copy, struct name_list *lost);

/* Names a tag by its key in FLAC or WAV, unless it is a common one or names the encoder. */
void tags_note_uncommon(const char *key, size_t key_bytes, struct name_list *uncommon);

enum { SPAN_HELD_BYTES = 9 };

/* A stretch of bytes that libsndfile takes for a whole file. */
struct byte_span {
    int descriptor;
    off_t start, end; /* in a regular file */
    off_t position;   /* from start */
    bool piped;       /* then it is all that is still to come, after the bytes that were taken to look at: */
    unsigned char held[SPAN_HELD_BYTES];
    size_t held_bytes;
    int failure; /* errno of a failed read */
};

/* Reads until it has them all, the descriptor ends, or it fails. Returns the count. */
size_t read_fully(int descriptor, void *bytes, size_t count);

/* A little-endian number in a regular file; 0 past its end. */
uint32_t read_le32(int descriptor, off_t offset);

/* Appends a stretch of a regular file to a stream. */
bool span_copy(int descriptor, off_t start, off_t end, FILE *stream);

/* Where these bytes first occur in a stretch of a regular file; its end if they do not. */
off_t span_find(int descriptor, off_t start, off_t end, const void *bytes, size_t count);

/* A stretch of sound that one header describes. */
struct file_part {
    SNDFILE *file; /* NULL after the last */
    struct byte_span span;
    sf_count_t frames_left;
    bool length_is_known;
};

struct sound_reader {
    const char *name;
    int descriptor;
    int header_descriptor; /* libsndfile's copy of it */
    struct stat status;
    const struct family *family;
    SNDFILE *header; /* the file as libsndfile sees it; NULL for MP3 on a pipe */
    SF_INFO info;
    size_t frames; /* of the whole sound; 0 if that shows only at its end */
    size_t frames_read;
    struct file_part part;
    struct mpg123_handle_struct *decoder; /* of MP3, which has no parts */

    /* The bytes before head_end and from tail_start on can be put round new sound of the same length and encoding. */
    bool wraps;
    off_t head_end, tail_start;
    bool lengths_mended; /* the header's were wrong */
};

/* Any of these may be NULL. */
struct family {
    /* Finds the true extent of the sound, once libsndfile has read the header. */
    bool (*begin)(struct sound_reader *reader, struct error *err);

    /* At the end of a part: begins the next one, or refuses if there is sound that cannot be read. */
    bool (*go_on)(struct sound_reader *reader, struct file_part ended, struct error *err);

    /* Names all that the file holds besides its sound and the common tags. */
    void (*list_extras)(const struct sound_reader *reader, struct name_list *extras);
    const char *extras; /* or, for formats that are not searched, what they may hold */

    /* For a reader that wraps: ends an output that has its head and new sound. Adds the tail, and corrects the head. */
    bool (*finish_wrapping)(const struct sound_reader *reader, FILE *output, const char *output_path);
};

extern const struct family chunked_family, flac_family, mpeg_family, ogg_family;

/* Makes the span the current part. info is as for sf_open. */
bool reader_begin_part(struct sound_reader *reader, struct byte_span span, SF_INFO info, struct error *err);

/* Whether a part of this rate and channel count may follow. */
bool reader_check_part(const struct sound_reader *reader, long rate_hz, int channels, struct error *err);

/* Refuses a pipe that has more to give. */
bool reader_check_pipe_ended(const struct sound_reader *reader, struct error *err);

bool reader_refuse_as_truncated(const struct sound_reader *reader, size_t frames, struct error *err);
bool reader_refuse_as_unreadable(const struct sound_reader *reader, const char *cause, struct error *err);
bool reader_refuse_as_joined(const struct sound_reader *reader, struct error *err);

/* Adds to the message the command that turns the file into WAV, with these options for ffmpeg's input. */
bool reader_advise_conversion(const struct sound_reader *reader, const char *options, struct error *err);

static inline bool reader_is_file(const struct sound_reader *reader)
{
    return S_ISREG(reader->status.st_mode);
}

/* The size of a sample in one of libsndfile's encodings; 0 if it is compressed. */
size_t sample_bytes(int encoding);

/* libsndfile's format for the reader's samples alone. */
int chunked_sample_format(const struct sound_reader *reader);

/* Whether another file of the first one's kind begins at start, or after no more than some tags. */
bool chunked_is_joined(const struct sound_reader *reader, off_t start);

/* Whether Vorbis and Opus give that many channels the order and the roles of loudspeakers, unlike WAV's. */
bool ogg_is_surround(int channels);

/* Whether MP3 is what a pipe is about to give. Takes nothing from it. */
bool mpeg_is_coming(int pipe);

/* Reads the header from a pipe, where libsndfile 1.2.0 reads outside its buffer. */
bool mpeg_open_pipe(struct sound_reader *reader, struct error *err);

/* *got starts at 0, and is less than wanted only at the end. */
bool mpeg_read(struct sound_reader *reader, float *interleaved, size_t wanted, size_t *got, struct error *err);

#endif
