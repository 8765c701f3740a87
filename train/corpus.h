/* What the store says of the takes that a model is trained on. Their sound goes to the cues' trainers.
 * Here and in all of train/, results belong to the pool that is passed. */
#ifndef TRAIN_CORPUS_H
#define TRAIN_CORPUS_H

#include "core/model/model.h"
#include "core/progress.h"
#include "db/sweeps.h"

struct corpus_take {
    int64_t id;
    const char *origin;
    double level_dbfs;
    bool silent;
    bool usable; /* it is neither silent nor unlike the other takes of its cloud */
};

struct corpus_cloud {
    int64_t id;
    const char *name;
    double label_deg;                 /* NaN unless a pivot */
    double distance_m, elevation_deg; /* 0 unless they were recorded */
    size_t first_take, takes, usable_takes;
    bool sliced; /* its first take was cut from a longer recording */
    bool masked; /* a hum lay over it, so that it may not sound like its neighbours */
};

/* The first cue that is on gives the calibration's headline figures, so the one that answers most comes first. */
enum { TRAINER_ARRAY, TRAINER_RIPPLE, TRAINER_ECHO, TRAINERS };

struct corpus {
    struct training_set set;
    const struct model *array; /* as for train */
    size_t take_count, cloud_count;
    struct corpus_take *takes; /* cloud by cloud, each in the order of storing */
    struct corpus_cloud *clouds;
    size_t channels;
    size_t mono_channel; /* the one that the one-microphone cues hear */
    double bandwidth_hz; /* that all takes have */
    bool steady;         /* most takes keep their level, as noise does and speech does not */
    struct cue_trainer *trainers[TRAINERS];
};

/* Reads the chosen sweeps, a take at a time, and starts the trainers and has them hear each. Says what to record if the
 * takes are too few to train on. Call corpus_end even if this fails. */
bool corpus_read(struct pool *pool, struct store *store, const struct model *array, const struct progress *progress,
                 struct corpus *corpus, struct error *err);

/* Destroys the trainers. */
void corpus_end(struct corpus *corpus);

/* Marks a take as not usable. */
void corpus_set_aside(struct corpus *corpus, size_t cloud, size_t take);

/* The takes, pivots and clouds that the trainer doubts, each with a sentence for the user. */

struct suspect {
    struct suspect *next;
    enum suspect_kind kind;
    int64_t id;
    const char *sentence;
};

/* Start from {pool}. Running out of memory is left for pool_ok to tell. */
struct suspects {
    struct pool *pool;
    struct suspect *first, *last;
    size_t count, text_bytes;
};

void suspects_add(struct suspects *suspects, enum suspect_kind kind, int64_t id, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* fault is what the take is, as in "is silent". */
void suspects_add_take(struct suspects *suspects, const struct corpus_cloud *cloud, const struct corpus_take *take,
                       const char *fault);

#endif
