/* Reading anything that libsndfile reads. The path "-" is standard input. Every message names the file.
 *
 * A reader gives all of a file's sound, also past a length that was never brought up to date and through the parts of a
 * chain, or it fails. It also fails if the file holds no sound, ends well before its header says, has a sample that is
 * not a finite number, or has a rate or channel count outside core/limits.h. */
#ifndef SOUND_SOUND_FILE_H
#define SOUND_SOUND_FILE_H

#include "core/error.h"
#include "core/sound.h"
#include "sound/channel.h"

struct sound_format {
    int rate_hz, channels;
    int encoding;                      /* libsndfile's subtype, such as SF_FORMAT_PCM_24 */
    const struct sound_reader *origin; /* the file that the sound is read from, while its reader lives; or NULL */
};

struct sound_reader;

/* Borrows path for the reader's life. */
struct sound_reader *sound_reader_open(const char *path, struct error *err);
void sound_reader_close(struct sound_reader *reader);

/* From another thread: ends a pipe early. A read that is waiting for it returns after the next signal. */
void sound_reader_abandon(const struct sound_reader *reader);

struct sound_format sound_reader_format(const struct sound_reader *reader);

/* The length; 0 if that shows only at the end, as on a pipe. */
size_t sound_reader_frames(const struct sound_reader *reader);

/* The next frames, all channels interleaved. *got is less than wanted only at the end. Does not allocate. */
bool sound_reader_read(struct sound_reader *reader, float *interleaved, size_t wanted, size_t *got, struct error *err);

/* Passes over the next frames, or over all that are left: at once, where the kind of file allows. */
bool sound_reader_skip(struct sound_reader *reader, size_t frames, struct error *err);

/* The first live channel of a whole file, which is refused if longer than most_seconds. The caller frees the samples.
 */
bool sound_file_read(const char *path, double most_seconds, struct sound *sound, struct error *err);

struct file_excerpt {
    const char *path; /* borrowed for as long as excerpts are read */
    double start_s;
    double end_s; /* after the start; INFINITY for the end of the file */
};

/* As strcmp, in the order in which excerpts are read fastest. */
int excerpt_compare(struct file_excerpt a, struct file_excerpt b);

/* For reading many excerpts one after another, with all their channels. Those that follow or overlap each other in one
 * file share one pass through it. Start from {.most_seconds = ...}; an excerpt that is longer will be refused. */
struct file_excerpts {
    double most_seconds;
    struct sound_reader *reader;
    const char *path;
    struct sound held; /* the last frames that the reader gave */
    size_t held_from;  /* where in the file they start */
    size_t room;       /* in samples */
};

/* The samples must not be changed, and last until the next call. */
bool excerpts_read(struct file_excerpts *excerpts, struct file_excerpt excerpt, struct sound *sound, struct error *err);
void excerpts_close(struct file_excerpts *excerpts);

#endif
