/* The seam between training and the cues. Labels, pivots and the map are settled once; each cue's trainer hears the
 * takes, is told where their clouds turned out to be, and makes its part of the model. */
#ifndef TRAIN_CUE_TRAINER_H
#define TRAIN_CUE_TRAINER_H

#include "core/cue.h"
#include "core/model/model.h"
#include "core/progress.h"

/* What is about to be heard. */
struct take_plan {
    size_t takes, clouds;
    size_t channels; /* of every take */
};

/* Takes come cloud by cloud, and both are numbered from 0 in that order. */
struct training_take {
    size_t index, cloud;
    const float *samples; /* at CUE_RATE_HZ, borrowed: all channels interleaved if the cue is multichannel, or else the
                             first */
    size_t frames;
};

struct cloud_place {
    double azimuth_deg;               /* NaN if the cloud was left out */
    double sigma_deg;                 /* 0 for a pivot */
    double distance_m, elevation_deg; /* NaN unless they were recorded */
};

/* All that is known once every take has been heard. */
struct placement {
    const struct calibration *calibration;
    const struct cloud_place *clouds;
    const bool *take_is_usable;
    double bandwidth_hz; /* that all takes have */
    const struct progress *progress;
};

/* A trainer's own state begins with this. */
struct cue_trainer {
    const struct cue_trainer_kind *kind;
};

/* Each function fails only if memory or arithmetic does. Takes that do not support the cue are no failure. */
struct cue_trainer_kind {
    const struct cue_kind *cue;
    struct cue_trainer *(*create)(const struct take_plan *plan, struct error *err);
    void (*destroy)(struct cue_trainer *trainer);
    bool (*add_take)(struct cue_trainer *trainer, const struct training_take *take, struct error *err);
    /* Writes the cue's note and, unless the cue is to stay off, its part, which the pool owns. */
    bool (*build)(struct cue_trainer *trainer, struct pool *pool, const struct placement *placement,
                  struct model_cue *result, struct error *err);
};

#endif
