/* The seam between training and the cues. Labels, pivots and the map are settled once; each cue's trainer hears the
 * takes, is told where their clouds turned out to be, and makes its part of the model. */
#ifndef TRAIN_CUE_TRAINER_H
#define TRAIN_CUE_TRAINER_H

#include "core/cue.h"
#include "core/model/model.h"
#include "train/corpus.h"
#include "train/place/order.h"
#include "train/place/sites.h"

/* What is about to be heard. */
struct take_plan {
    size_t takes, clouds;
    size_t channels; /* of every take */
    const struct training_set *set;
    const struct model *array; /* NULL, or the device as a preset or a table of capsules has it */
};

/* Takes come cloud by cloud, and both are numbered from 0 in that order. */
struct training_take {
    size_t index, cloud;
    const float *samples; /* at CUE_RATE_HZ, borrowed: all channels interleaved for the array, and otherwise one */
    size_t frames;
    bool may_move; /* it is a slice of a longer recording, such as of a turning table; its label is for its middle */
    double bandwidth_hz; /* that it and all earlier takes have */
};

struct cloud_place {
    double azimuth_deg;               /* NaN if the cloud was left out */
    double sigma_deg;                 /* 0 for a pivot */
    double distance_m, elevation_deg; /* NaN unless they were recorded */
};

/* How alike the clouds sound to the ripple cue. It serves to order them and to check their labels. */
struct cue_metric {
    struct separations separations; /* of no clouds if the takes do not give one, */
    struct error fault;             /* and then this says why */

    /* Mahalanobis distances, at which two takes from one place are about 1 apart. */
    const void *context;
    float (*between_clouds)(const void *context, size_t one, size_t other);
    float (*between_takes)(const void *context, size_t one, size_t other);
};

/* Of a cross-validation, in degrees: NaN if it was not tried, and infinite if there was no answer. */
struct cloud_errors {
    float take_deg;  /* of one of the cloud's takes, by a model that had its others */
    float cloud_deg; /* the same, by a model that had none of the cloud */
};

/* All that is known once every take has been heard. */
struct placement {
    const struct calibration *calibration; /* a trainer that bridges its gaps says so in its header */
    const struct cloud_place *clouds;
    double bandwidth_hz; /* that all takes have */
    const struct progress *progress;

    const struct sites *sites; /* the best-covered circle, in the order of the calibration's clouds */
    const size_t *site_of;     /* for each cloud; NO_SITE if it is on another circle, or was left out */
    bool on_circle;            /* or else the clouds lie anywhere, as after a walk, and the sites are all of them */

    struct cloud_errors *errors; /* for the trainer to fill: one for each cloud, NaN to begin with */
};

/* A trainer's own state begins with this. */
struct cue_trainer {
    const struct cue_trainer_kind *kind;
};

/* The functions come in the order of their calls. Each fails only if memory or arithmetic does: takes that do not
 * support the cue are no failure. */
struct cue_trainer_kind {
    const char *name; /* of its cue */
    struct cue_trainer *(*create)(const struct take_plan *plan, struct error *err);
    bool (*add_take)(struct cue_trainer *trainer, const struct training_take *take, struct error *err);

    /* Writes the cue's note and, unless the cue is to stay off, its part, which the pool owns. */
    bool (*build)(struct cue_trainer *trainer, struct pool *pool, const struct placement *placement,
                  struct model_cue *result, struct error *err);

    void (*destroy)(struct cue_trainer *trainer);
};

extern const struct cue_trainer_kind ripple_trainer_kind, echo_trainer_kind;

/* Once all takes are heard, unless they are a walk. May set takes aside, and name them among the suspects. */
bool ripple_trainer_measure(struct cue_trainer *base, struct pool *pool, struct corpus *corpus,
                            struct suspects *suspects, struct cue_metric *metric, struct error *err);

#endif
