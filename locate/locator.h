/* Lets all of a model's cues hear a sound, and chooses its sources from their evidence.
 * Use a locator from one thread at a time; only create allocates. */
#ifndef LOCATE_LOCATOR_H
#define LOCATE_LOCATOR_H

#include "locate/scene.h"

struct locator;

/* Borrows the model. live is as in struct cue_config. */
struct locator *locator_create(const struct model *model, bool live, struct error *err);
void locator_destroy(struct locator *locator);

/* Forgets all sound. What follows was recorded at this rate, and has one channel or all those of the calibration. */
void locator_restart(struct locator *locator, double source_rate_hz, int channels);

/* Interleaved frames at CUE_RATE_HZ. */
void locator_feed(struct locator *locator, const float *samples, size_t frames);

/* The sound has ended. Not for a live locator. */
void locator_finish(struct locator *locator);

struct inquiry {
    double span_s; /* if live, each cue keeps it between its own brief span and its memory; otherwise INFINITY */
    bool thorough; /* as in struct question */
    bool with_costly_cues;
    const struct scene *earlier; /* or NULL. A costly cue looks first where it found a source in this */
    float *profile;              /* or NULL: the first cue's, as in struct question */
};

void locator_detect(struct locator *locator, const struct inquiry *inquiry, struct scene *scene);

/* What a span says of the place of an earlier detection, beside the sources that it is known to have. The result
 * need not be credible. False if the cue has nothing to say. */
bool locator_revisit(struct locator *locator, double span_s, const struct detection *earlier, const struct scene *known,
                     struct detection *result);

#endif
