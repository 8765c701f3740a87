/* The takes that a model is trained on, as features. */
#ifndef TRAIN_CORPUS_H
#define TRAIN_CORPUS_H

#include "core/matrix.h"
#include "core/progress.h"
#include "core/ripple/features.h"
#include "db/sweeps.h"
#include "train/cue_trainers.h"

struct corpus_take {
    int64_t id;
    const char *origin;
    double seconds, level_dbfs;
    bool usable;
};

struct corpus_cloud {
    int64_t id;
    const char *name;
    double label_deg; /* NaN unless a pivot */
    size_t first_take, takes;
    struct spectrum_sum first_sound, last_sound; /* of two of its takes, for cross-validation */
};

struct corpus {
    struct training_set set;
    size_t take_count, cloud_count;
    struct corpus_take *takes; /* cloud by cloud */
    struct corpus_cloud *clouds;
    struct matrix features;         /* a row per take */
    float white_variance[FEATURES]; /* of each feature, for a second of white noise */
    double bandwidth_hz;            /* that all takes have */
};

/* Reads the chosen sweeps, one take at a time, which the trainers hear too, and says what to record if they are too
 * little to train on. Where most clouds have a single take, each half of a take counts as one, since the noise has to
 * be measured. Here and in all of train/, results belong to the pool. */
bool corpus_read(struct pool *pool, struct store *store, const struct progress *progress, struct cue_trainers *trainers,
                 struct corpus *corpus, struct error *err);

#endif
