/* From clouds of known directions to an array's model, and how far that can be trusted in each direction. */
#ifndef TRAIN_ARRAY_FIT_H
#define TRAIN_ARRAY_FIT_H

#include "train/array/responses.h"

struct array_evidence {
    const struct array_clouds *clouds;
    struct sighting *sightings; /* three or more */
    size_t count;
    const struct geometry *known; /* NULL, or where the capsules are said to be, in the sightings' frame */
    size_t bins;                  /* that the takes fill */
    double sigma_deg;             /* of the sightings' directions */
    bool elevations_known;        /* or else they are only guessed */
};

/* Fills all of a model but its slots. errors_deg takes each sighting's error in a model that was fitted without it:
 * infinite if it got no one answer, and NaN if there are too few to leave any out. The pool owns the model. */
bool array_fit(struct pool *pool, const struct array_evidence *evidence, struct array_model *model, float *errors_deg,
               struct error *err);

#endif
