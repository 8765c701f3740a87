/* The clouds' means and the Mahalanobis metric between them (the review, eq. 4).
 *
 * A few takes cannot give a covariance in a thousand dimensions, so all clouds share one: a noise variance per cell. */
#ifndef TRAIN_RIPPLE_CLOUDS_H
#define TRAIN_RIPPLE_CLOUDS_H

#include "core/ripple/model.h"
#include "train/cue_trainer.h"

/* The takes as the ripple's features. An excerpt is a take or, where most clouds have only one, half of it: the noise
 * is measured between the excerpts of a cloud. */

struct excerpt {
    double seconds;
    bool usable;
};

struct cloud_excerpts {
    size_t first, count;
    bool masked;                                 /* as in struct corpus_cloud */
    struct spectrum_sum first_sound, last_sound; /* of two of them, for cross-validation */
};

struct excerpts {
    size_t per_take; /* 1 or 2; excerpt e is of take e / per_take */
    bool may_move;   /* some takes are slices of a recording of a turning table */
    size_t count, cloud_count;
    struct excerpt *each; /* cloud by cloud */
    struct cloud_excerpts *clouds;
    struct matrix features;         /* a row per excerpt */
    float white_variance[FEATURES]; /* of each feature, for a second of white noise */
    double *scratch;                /* a number for each excerpt, and so for each cloud */
    struct analyser analyser;
};

/* Start from {0}. */
bool excerpts_start(struct pool *pool, const struct take_plan *plan, struct excerpts *excerpts, struct error *err);

void excerpts_add(struct excerpts *excerpts, const struct training_take *take);

struct clouds {
    bool differ; /* from each other by more than noise. If not, only fault is of use */
    struct error fault;
    double bandwidth_hz;
    float centre[FEATURES], scale[FEATURES]; /* as in struct ripple_model */
    struct ripple_cell cells[CELLS];         /* those in which directions differ by more than noise */
    size_t cell_count;
    double take_seconds; /* the median excerpt's */
    struct matrix means; /* of scaled features, a row for each of the corpus's clouds */
    size_t *takes;       /* usable excerpts in each; a cloud with none has no mean */
};

/* Scales the excerpts' features in place. Those that do not belong in their clouds become unusable. */
bool clouds_measure(struct pool *pool, struct excerpts *excerpts, double bandwidth_hz, struct clouds *clouds,
                    struct error *err);

/* After the excerpts have changed. The means stay where they are in memory. */
void clouds_measure_again(struct excerpts *excerpts, struct clouds *clouds);

/* Whether late echoes tell directions apart in several bands. */
bool clouds_are_reverberant(const struct clouds *clouds);

/* Between two rows of scaled features, such that two excerpts from one place are about 1 apart. */
float clouds_distance(const struct clouds *clouds, const float *one, const float *other);

/* The intrinsic distance between clouds (the review, eq. 5), from their ripple.
 *
 * A band stays alike while the loudspeaker moves less than about half its wavelength. So the bands in which two clouds
 * still agree tell how far apart they are: the high ones to centimetres, the low ones to a metre. */
bool separations_measure(struct pool *pool, const struct clouds *clouds, struct separations *separations,
                         struct error *err);

#endif
