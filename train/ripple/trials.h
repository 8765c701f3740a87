/* The trials of cross-validation: the search is run on takes that its classes were made without. */
#ifndef TRAIN_RIPPLE_TRIALS_H
#define TRAIN_RIPPLE_TRIALS_H

#include "core/ripple/match.h"
#include "train/ripple/classes.h"

struct trial {
    bool made;
    struct match match;
    struct ripple_class about; /* the take's own place */
    double error_deg;
    struct match rival; /* see search_rival; it has no evidence if the cloud was left out */
};

struct trials {
    const struct ripple_model *model;
    size_t sites;
    bool smeared; /* the takes may have moved, and so are more like each other than like a source that stands still */
    struct trial *of_take, *of_cloud; /* for each site: with one of its takes left out, and with all of them */
    double *values;                   /* scratch, a number for each site */
};

/* Leaves the model as it is, and borrows it. */
bool trials_run(struct pool *pool, const struct excerpts *excerpts, const struct placement *placement,
                const struct ripple_field *field, const struct ripple_model *model, struct trials *trials,
                struct error *err);

/* Something about a trial that was made; NaN where it does not apply. */
typedef double trial_measure(const struct ripple_model *model, const struct trial *trial);

/* Fills the scratch values with a measure of of_take or of_cloud, and returns their number. */
size_t trials_collect(const struct trials *trials, const struct trial *each, trial_measure *measure);
double trials_quantile(const struct trials *trials, const struct trial *each, trial_measure *measure, double share);

double trial_strength(const struct ripple_model *model, const struct trial *trial);

/* Whether the rival is so strong that it makes the answer ambiguous. */
bool trial_has_image(const struct trial *trial);

/* These two need the model's threshold. The second is of an answer that is on the right peak. */
double trial_answered_error_deg(const struct ripple_model *model, const struct trial *trial);
double trial_near_error_deg(const struct ripple_model *model, const struct trial *trial);

#endif
