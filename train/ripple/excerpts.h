/* The takes as the ripple's features. An excerpt is a take or, where most clouds have only one, half of it: the noise
 * is measured between the excerpts of a cloud. */
#ifndef TRAIN_RIPPLE_EXCERPTS_H
#define TRAIN_RIPPLE_EXCERPTS_H

#include "core/ripple/features.h"
#include "train/cue_trainer.h"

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

    struct analyser *analyser;
    struct features *extractor;
    struct spectrum spectrum;
};

/* Start from {0}, and call excerpts_end even if this fails. */
bool excerpts_start(struct pool *pool, const struct take_plan *plan, struct excerpts *excerpts, struct error *err);

void excerpts_add(struct excerpts *excerpts, const struct training_take *take);

/* Frees what the pool does not own. */
void excerpts_end(struct excerpts *excerpts);

#endif
