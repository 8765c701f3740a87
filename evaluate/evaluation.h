/* How well a model did on labelled sounds, in all and by cue. docs/evaluate.md defines the figures. */
#ifndef EVALUATE_EVALUATION_H
#define EVALUATE_EVALUATION_H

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

/* The file, and for a slice its start. Returns room. */
enum { OUTCOME_NAME_BYTES = 320 };
const char *outcome_name(const struct outcome *outcome, char room[OUTCOME_NAME_BYTES]);

enum { EVALUATION_MOST_WORST = 5 };

/* All figures are of the answered sounds, and NaN if there are none. */
struct score {
    const char *cue; /* NULL for all */
    size_t answered, wrong;
    double median_deg, p90_deg;
    double bias_deg, sigma_deg; /* medians of the signed error and of sigma */
    double within_2_sigma;      /* a share */
    double distance_error_m;    /* a median, where both the label and the answer have a distance */
};

struct evaluation {
    struct outcome *outcomes; /* in the manifest's order */
    size_t count;
    int64_t model_id;
    double tolerance_deg; /* an answer that is further off is wrong */
    size_t statuses[ESTIMATE_ERROR + 1];
    double fit;                              /* the median, of unanswered sounds too */
    struct score all, cues[MODEL_MOST_CUES]; /* those that answered */
    size_t cue_count;
    const struct outcome *worst[EVALUATION_MOST_WORST]; /* the answers that are furthest off */
    size_t worst_count;
};

/* Locates and scores every row that has an azimuth, with memory from the manifest's pool; its clouds must have been
 * formed. Rows that name the same sound label several sources in it. A sound that cannot be read has the status of an
 * error, and fails nothing. A tolerance of NaN means 5 degrees, or the calibration's step if that is more. */
bool evaluation_make(const struct model *model, struct manifest *manifest, uint64_t channels, double tolerance_deg,
                     const struct progress *progress, struct evaluation *evaluation, struct error *err);

/* The object that `pinna evaluate --json` prints. NULL if out of memory. */
cJSON *evaluation_to_json(const struct evaluation *evaluation);

#endif
