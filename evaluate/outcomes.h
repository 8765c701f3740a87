/* What a model says of each labelled sound in a manifest. */
#ifndef EVALUATE_OUTCOMES_H
#define EVALUATE_OUTCOMES_H

#include "acquire/manifest.h"
#include "core/model/model.h"
#include "core/progress.h"
#include "locate/estimate.h"

struct outcome {
    const struct manifest_row *row;
    enum estimate_status status; /* unknown also where the sound's sources all belong to its other labels */
    const char *cue;             /* NULL unless ok; the next four are then NaN */
    double found_deg, sigma_deg, distance_m;
    double error_deg; /* from the label to what was found */
    double fit;
    const char *message; /* what is wrong with the sound, or NULL */
};

struct outcomes {
    struct outcome *items; /* in the manifest's order */
    size_t count;
};

/* Locates every row that has an azimuth; the manifest's clouds must have been formed. Rows that name the same sound
 * label several sources in it. A sound that cannot be read has the status of an error, and fails nothing. */
bool outcomes_find(struct pool *pool, const struct model *model, const struct manifest *manifest, uint64_t channels,
                   const struct progress *progress, struct outcomes *outcomes, struct error *err);

/* The file, and for a slice its start. Returns room. */
enum { OUTCOME_NAME_BYTES = 320 };
const char *outcome_name(const struct outcome *outcome, char room[OUTCOME_NAME_BYTES]);

#endif
