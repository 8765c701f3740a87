#include "train/cue_trainer.h"

#include "core/quantile.h"
#include "train/array/trainer.h"

#include <math.h>
#include <stdlib.h>

/* The first that is on gives the calibration's headline figures, so the one that answers most comes first. */
static const struct cue_trainer_kind *const KINDS[] = {&array_trainer_kind, &ripple_trainer_kind, &echo_trainer_kind};

bool cue_trainers_start(struct cue_trainers *trainers, const struct take_plan *plan, struct error *err)
{
    for (; trainers->count < COUNT_OF(KINDS); trainers->count++)
        if (!(trainers->each[trainers->count] = KINDS[trainers->count]->create(plan, err)))
            return false;
    return true;
}

bool cue_trainers_add_take(struct cue_trainers *trainers, struct training_take take, const float *mono,
                           struct error *err)
{
    const float *all_channels = take.samples;
    for (size_t i = 0; i < trainers->count; i++) {
        take.samples = trainers->each[i]->kind->multichannel ? all_channels : mono;
        if (!trainers->each[i]->kind->add_take(trainers->each[i], &take, err))
            return false;
    }
    return true;
}

size_t cue_trainers_first_channel(struct cue_trainers *trainers)
{
    for (size_t i = 0; i < trainers->count; i++)
        if (trainers->each[i]->kind->first_channel)
            return trainers->each[i]->kind->first_channel(trainers->each[i]);
    return 0;
}

static bool hear_labels(struct cue_trainer *trainer, struct pool *pool, const struct corpus *corpus,
                        struct cue_metric *metric, struct error *err)
{
    double *label_deg = POOL_NEW(pool, double, corpus->cloud_count);
    struct cloud_place *heard = POOL_NEW(pool, struct cloud_place, corpus->cloud_count);
    if (!pool_ok(pool, err))
        return false;
    for (size_t n = 0; n < corpus->cloud_count; n++) {
        label_deg[n] = corpus->clouds[n].usable_takes ? corpus->clouds[n].label_deg : NAN;
        heard[n] = (struct cloud_place){NAN, NAN, NAN, NAN};
    }
    if (!trainer->kind->hear_labels(trainer, label_deg, heard, err))
        return false;
    for (size_t n = 0; n < corpus->cloud_count; n++)
        if (!isnan(heard[n].azimuth_deg))
            metric->heard = heard;
    return true;
}

bool cue_trainers_measure(struct cue_trainers *trainers, struct pool *pool, struct corpus *corpus,
                          struct suspects *suspects, struct cue_metric *metric, struct error *err)
{
    *metric = (struct cue_metric){0};
    for (size_t i = 0; i < trainers->count; i++) {
        struct cue_metric own = {0};
        if (trainers->each[i]->kind->measure &&
            !trainers->each[i]->kind->measure(trainers->each[i], pool, corpus, suspects, &own, err))
            return false;
        if (trainers->each[i]->kind->measure && !metric->separations.clouds)
            *metric = own;
    }
    for (size_t i = 0; i < trainers->count; i++)
        if (trainers->each[i]->kind->hear_labels)
            return hear_labels(trainers->each[i], pool, corpus, metric, err);
    return true;
}

struct cue_trainer *cue_trainers_placer(struct cue_trainers *trainers)
{
    for (size_t i = 0; i < trainers->count; i++)
        if (trainers->each[i]->kind->place)
            return trainers->each[i];
    return NULL;
}

void cue_trainers_end(struct cue_trainers *trainers)
{
    for (size_t i = 0; i < trainers->count; i++)
        trainers->each[i]->kind->destroy(trainers->each[i]);
    trainers->count = 0;
}

bool fold_asks(const struct sites *sites, enum fold fold, size_t index)
{
    if (fold == FOLD_TAKES)
        return sites->sites[index].takes >= 2;
    /* Leaving out an end would test a guess that the locator never makes. */
    const bool at_end =
        sites_hole_after(sites, index) || sites_hole_after(sites, (index + sites->count - 1) % sites->count);
    return !at_end && index % 2 == (fold == FOLD_ODD_SITES);
}

static struct trial_summary summarise(const struct cloud_errors *errors, size_t count, bool whole_clouds,
                                      double *values)
{
    struct trial_summary summary = {0};
    for (size_t n = 0; n < count; n++) {
        const double error_deg = whole_clouds ? errors[n].cloud_deg : errors[n].take_deg;
        summary.asked += !isnan(error_deg);
        if (isfinite(error_deg))
            values[summary.answered++] = error_deg;
    }
    summary.median_error_deg = quantile(values, summary.answered, 0.5);
    summary.p90_error_deg = quantile(values, summary.answered, 0.9);
    return summary;
}

bool validation_summarise(const struct corpus *corpus, struct cloud_errors *errors, struct cue_trials *trials,
                          struct error *err)
{
    const size_t count = corpus->cloud_count;
    size_t lone_slices = 0;
    for (size_t n = 0; n < count; n++)
        if (corpus->clouds[n].sliced && corpus->clouds[n].takes == 1) {
            errors[n].take_deg = NAN;
            lone_slices++;
        }
    double *values = NEW(double, count, err);
    if (!values)
        return false;
    *trials = (struct cue_trials){summarise(errors, count, false, values), summarise(errors, count, true, values)};
    if (2 * lone_slices > count)
        trials->takes_left_out = trials->clouds_left_out;
    free(values);
    return true;
}
