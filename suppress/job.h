/* One run of the suppressor, from a file, a pipe or a sound card to any of them. */
#ifndef SUPPRESS_JOB_H
#define SUPPRESS_JOB_H

#include "core/memory.h"
#include "core/progress.h"
#include "core/suppress/recording.h"
#include "suppress/sink.h"

#include <signal.h>

/* What a run found, in all. */
struct event_tally {
    size_t frames;
    size_t events, kinds;
    size_t transients;        /* fewer than the events, where several channels hear the same one */
    char not_kept[512];       /* what the input has besides sound and the output lacks */
    double spoken_examples_s; /* that was left out of them */
    size_t gaps;              /* in a device's sound */
    bool cut_short;           /* the microphone failed, for this cause: */
    struct error cause;
};

struct portrait_events {
    float *x, *y, *time_s, *share;
    size_t count;
};

/* The first half minute of the first live channel, before and after, and its events. Start from {0}. */
struct portrait {
    struct sound_format format;
    float *before, *after; /* with half a window of silence at each end */
    size_t frames, capacity;
    struct portrait_events events[LIMIT_CHANNELS];
    struct channel_levels levels;
    int channel;      /* the one to show, by what has been heard so far */
    struct pool pool; /* for its owner to release */
};

/* All but the first may be NULL. */
struct result_names {
    const char *cleaned, *residual, *events;
};

struct job {
    const char *input;
    struct result_names names;
    struct sound examples; /* no samples for none */
    const char *examples_name;
    struct suppress_settings settings;
    bool stream;
    int capture_rate_hz, capture_channel;
    double most_seconds;               /* of a stream; infinite for no end */
    const volatile sig_atomic_t *stop; /* may be NULL; else a stream ends in good order once it is set */
    const struct progress *progress;
    struct portrait *portrait; /* to be filled; may be NULL */
};

/* Each file appears whole or not at all, and the cleaned sound last. */
bool job_run(const struct job *job, struct event_tally *tally, struct error *err);

#endif
