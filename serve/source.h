/* Where the service's sound comes from. Each kind of source begins with this table, and follows sound/pcm.h. */
#ifndef SERVE_SOURCE_H
#define SERVE_SOURCE_H

#include "sound/pcm.h"

struct source {
    /* What it is, until it is closed. NULL if it cannot be had just now. */
    const struct pcm_info *(*open)(struct source *source, struct error *err);
    /* Waits for the frames, and tells when the last was captured. Does not allocate. */
    enum pcm_result (*read)(struct source *source, float *samples, size_t frames, struct timespec *time,
                            struct error *err);
    void (*close)(struct source *source);
    /* May be NULL. Whether opening it again would give a board that has been plugged in since. */
    bool (*has_better)(struct source *source);
    /* NULL unless it is a recording, which does not come back once it is lost. At its proper end the error has no
     * message. */
    struct sound_reader *recording;
    const char *calibrated; /* set before each opening: NULL without a calibration, else its card's name or "" */
};

struct microphone {
    struct source source;
    const char *name;
    char board_name[DEVICE_NAME_BYTES];
    bool had_board;
    uint64_t channels;
    struct pcm *pcm;
};

/* An ALSA microphone. Opens nothing yet, and borrows the name. Without one it is a board that pinna knows, or else
 * ALSA's default. A calibration that was not made with that board, or that was made through the default, keeps the
 * default. channels is a mask, or 0 for all. */
struct microphone microphone_named(const char *name, uint64_t channels);

struct replay {
    struct source source;
    struct pcm_info info;
    double frames_per_s, started_s;
    uint64_t frames_given, frames_read;
};

/* A sound file or a pipe, at the pace at which it was recorded. End the replay even if this fails. */
bool replay_begin(struct replay *replay, const char *path, uint64_t channels, struct error *err);
void replay_end(struct replay *replay);

#endif
