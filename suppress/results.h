/* All that a run writes: the cleaned sound, what was removed, the events, a tally and a portrait for a report. */
#ifndef SUPPRESS_RESULTS_H
#define SUPPRESS_RESULTS_H

#include "core/memory.h"
#include "core/suppress/events.h"
#include "file/whole_file.h"
#include "suppress/io.h"

enum { COINCIDENCE_SLOTS = 4096 }; /* of 10 ms: more than a block, whose channels are listed one after another */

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

/* Start from {.portrait = ...}. */
struct results {
    struct sink cleaned, residual;
    struct whole_file events;
    struct portrait *portrait; /* borrowed; may be NULL */
    struct event_tally tally;
    struct onset_slot {
        uint64_t number;
        uint64_t channels;       /* a bit for each that has heard the transient that started here */
    } onsets[COINCIDENCE_SLOTS]; /* a ring */
};

/* Opens every file, so that a name that cannot be written fails before the work. */
bool results_begin(struct results *results, const struct result_names *names, struct sound_format format,
                   struct error *err);

/* The next frames, interleaved. */
bool results_add_sound(struct results *results, const float *original, const float *cleaned, size_t frames,
                       struct error *err);

/* Its frame counts from the start of the input. Those of a channel that are shown in the portrait must come from one
 * diffusion map. */
bool results_add_event(struct results *results, int channel, const struct event *event, bool shown, struct error *err);

bool results_finish(struct results *results, struct error *err);

/* Abandons what was not finished. */
void results_release(struct results *results);

#endif
