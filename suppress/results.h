/* All that a run writes: the cleaned sound, what was removed, the events and a portrait. Start from
 * {.portrait = ...}. */
#ifndef SUPPRESS_RESULTS_H
#define SUPPRESS_RESULTS_H

#include "file/whole_file.h"
#include "suppress/coincidence.h"
#include "suppress/io.h"
#include "suppress/portrait.h"
#include "suppress/tally.h"

/* All but the first may be NULL. */
struct result_names {
    const char *cleaned, *residual, *events;
};

struct results {
    struct sink cleaned, residual;
    struct whole_file events;
    struct portrait *portrait; /* borrowed; may be NULL */
    struct event_tally tally;
    struct coincidences heard;
};

/* Opens every file, so that a name that cannot be written fails before the work. */
bool results_begin(struct results *results, const struct result_names *names, struct sound_format format,
                   struct error *err);

/* The next frames, interleaved. */
bool results_add_sound(struct results *results, const float *original, const float *cleaned, size_t frames,
                       struct error *err);

/* Its frame counts from the start of the input. */
bool results_add_event(struct results *results, int channel, const struct event *event, struct error *err);

bool results_finish(struct results *results, struct error *err);

/* Abandons what was not finished. */
void results_release(struct results *results);

#endif
