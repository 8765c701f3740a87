/* From clouds of known directions to an array's model, and how far that can be trusted in each direction. */
#ifndef TRAIN_ARRAY_FIT_H
#define TRAIN_ARRAY_FIT_H

#include "train/array/geometry.h"
#include "train/cue_trainer.h"

struct array_evidence {
    const struct array_clouds *clouds;
    struct sighting *sightings; /* three or more */
    size_t count;
    struct round_body body; /* as it is assumed */
    size_t bins;            /* that the takes fill */
    double step_deg;        /* the usual gap between the directions that differ */
    double sigma_deg;       /* of the sightings' directions */
};

/* Fills all of a model but its slots, and the error that each sighting's cloud has in a model that was fitted without
 * it, unless there are too few to leave any out. The pool owns the model. */
bool array_fit(struct pool *pool, const struct array_evidence *evidence, struct array_model *model,
               struct cloud_errors *errors, struct error *err);

#endif
