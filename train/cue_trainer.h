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
    const float *samples; /* at CUE_RATE_HZ, borrowed: all channels interleaved if the cue is multichannel, or else one
                           */
    size_t frames;
    bool may_move; /* it is a slice of a longer recording, such as of a turning table; its label is for its middle */
};

struct cloud_place {
    double azimuth_deg;               /* NaN if the cloud was left out */
    double sigma_deg;                 /* 0 for a pivot */
    double distance_m, elevation_deg; /* NaN unless they were recorded */
};

/* How alike the clouds sound to a cue. It serves to order them and to check their labels. */
struct cue_metric {
    struct separations separations; /* of no clouds if the takes do not give one, */
    struct error fault;             /* and then this says why */

    /* Mahalanobis distances, at which two takes from one place are about 1 apart. */
    const void *context;
    float (*between_clouds)(const void *context, size_t one, size_t other);
    float (*between_takes)(const void *context, size_t one, size_t other);

    const struct cloud_place *heard; /* for each cloud, as hear_labels gives it; NULL if no cue heard any */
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

/* The functions come in the order of their calls. But for place, each fails only if memory or arithmetic does: takes
 * that do not support the cue are no failure. */
struct cue_trainer_kind {
    const char *name;  /* of its cue */
    bool multichannel; /* it hears all channels of a take, and not just one */
    struct cue_trainer *(*create)(const struct take_plan *plan, struct error *err);
    bool (*add_take)(struct cue_trainer *trainer, const struct training_take *take, struct error *err);

    /* Optional. The first channel that the takes show to be a working microphone. */
    size_t (*first_channel)(struct cue_trainer *trainer);

    /* Optional, and not called for a walk. May set takes aside, and name them among the suspects. */
    bool (*measure)(struct cue_trainer *trainer, struct pool *pool, struct corpus *corpus, struct suspects *suspects,
                    struct cue_metric *metric, struct error *err);

    /* Optional, and not called for speech. label_deg is NaN but for the pivots, of which there may be any number. Fits
     * the cue's own smooth model robustly to all of them, and gives the azimuth and sigma at which that model hears
     * each pivot, in the labels' frame; of places that sound the same, the nearest to its label. The labels' fit takes
     * a lone outlier among these for a wrong label, and a step for a slip. heard is NaN to begin with, and stays so
     * where the cue has no means to tell. Labels that the model cannot follow get a wide sigma, not NaN. */
    bool (*hear_labels)(struct cue_trainer *trainer, const double *label_deg, struct cloud_place *heard,
                        struct error *err);

    /* Optional. Places the clouds of several channels that no metric orders along a circle. label_deg is NaN but for
     * the pivots. Fills each azimuth and sigma, and the graph, with its kernel applied, whose diffusion map ordered
     * them. If they cannot be placed, it fails with what to do. */
    bool (*place)(struct cue_trainer *trainer, struct pool *pool, const double *label_deg, struct cloud_place *places,
                  struct graph *graph, struct error *err);

    /* Writes the cue's note and, unless the cue is to stay off, its part, which the pool owns. */
    bool (*build)(struct cue_trainer *trainer, struct pool *pool, const struct placement *placement,
                  struct model_cue *result, struct error *err);

    void (*destroy)(struct cue_trainer *trainer);
};

extern const struct cue_trainer_kind ripple_trainer_kind, echo_trainer_kind;

/* All the cues' trainers, driven as one. Start from {0}. */
struct cue_trainers {
    struct cue_trainer *each[MODEL_MOST_CUES];
    size_t count;
};

bool cue_trainers_start(struct cue_trainers *trainers, const struct take_plan *plan, struct error *err);

/* The take has all its channels. mono holds the one for the one-microphone cues. */
bool cue_trainers_add_take(struct cue_trainers *trainers, struct training_take take, const float *mono,
                           struct error *err);

/* 0, unless a trainer knows better. */
size_t cue_trainers_first_channel(struct cue_trainers *trainers);

/* Gives the metric of the first trainer that has one, with what the first that can hears of the labels. */
bool cue_trainers_measure(struct cue_trainers *trainers, struct pool *pool, struct corpus *corpus,
                          struct suspects *suspects, struct cue_metric *metric, struct error *err);

/* The trainer that can place clouds itself, or NULL. */
struct cue_trainer *cue_trainers_placer(struct cue_trainers *trainers);

/* Leaves them as {0}. */
void cue_trainers_end(struct cue_trainers *trainers);

/* What the cues' cross-validations share: the folds, and the summary of the errors. */

/* One take of each site is left out; then every even site; then every odd one. */
enum fold { FOLD_TAKES, FOLD_EVEN_SITES, FOLD_ODD_SITES, FOLDS };

/* Whether a fold asks about a site. */
bool fold_asks(const struct sites *sites, enum fold fold, size_t index);

/* Of the errors that a cue left for the corpus's clouds. Half a slice of a turning table is found by its other half
 * better than any other sound would be, so that error is struck out, and leaving out a take counts as leaving out its
 * cloud. */
bool validation_summarise(const struct corpus *corpus, struct cloud_errors *errors, struct cue_trials *trials,
                          struct error *err);

#endif
