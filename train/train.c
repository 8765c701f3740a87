#include "train/train.h"

#include "core/cues.h"
#include "db/models.h"
#include "train/cue_trainers.h"
#include "train/describe.h"
#include "train/validation.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct training {
    struct pool pool;
    const struct progress *progress;
    struct cue_trainers trainers;
    struct corpus corpus;
    struct suspects suspects;
    struct cue_metric metric;
    struct places places;
    struct calibration calibration;
    struct model_cue cues[MODEL_MOST_CUES];
};

static void name_silent_takes(struct training *training)
{
    const struct corpus *corpus = &training->corpus;
    for (const struct corpus_cloud *cloud = corpus->clouds; cloud < corpus->clouds + corpus->cloud_count; cloud++)
        for (size_t t = cloud->first_take; t < cloud->first_take + cloud->takes; t++)
            if (corpus->takes[t].silent)
                suspects_add_take(&training->suspects, cloud, &corpus->takes[t], "is silent");
}

/* Speech into several channels is a walk, whose clouds lie anywhere. One microphone can use only what has a metric. */
static bool place_clouds(struct training *training, struct error *err)
{
    struct corpus *corpus = &training->corpus;
    struct cue_trainer *placer = corpus->channels > 1 ? cue_trainers_placer(&training->trainers) : NULL;
    const bool walked = placer && !corpus->steady;
    name_silent_takes(training);
    if (!walked && !cue_trainers_measure(&training->trainers, &training->pool, corpus, &training->suspects,
                                         &training->metric, err))
        return false;
    if (corpus->channels == 1 && !training->metric.separations.clouds)
        return error_set(err, "%s", training->metric.fault.message);
    return places_find(&training->pool, corpus, &training->metric, placer, &training->suspects, &training->places, err);
}

/* The first cue that is on gives the calibration's errors. */
static void keep_errors(struct training *training, size_t cue, const struct cloud_errors *errors)
{
    struct calibration *calibration = &training->calibration;
    calibration->header->leading_cue = (uint32_t)cue;
    for (size_t i = 0; i < training->places.sites.count; i++) {
        calibration->clouds[i].take_error_deg = errors[training->places.sites.sites[i].cloud].take_deg;
        calibration->clouds[i].cloud_error_deg = errors[training->places.sites.sites[i].cloud].cloud_deg;
    }
}

/* With one microphone, that another cue needs several is not what the user has to hear. */
static bool explain_no_cue(const struct training *training, struct error *err)
{
    size_t cue = 0;
    while ((training->corpus.channels == 1 || !training->corpus.set.pivots) &&
           training->trainers.each[cue]->kind->multichannel)
        cue++;
    const char *note = training->cues[cue].note;
    return error_set(err, "no model was made. %.*s", (int)strlen(note) - 1, note);
}

/* The channels follow no direction, and the ripple does not bear the labels out either. */
static bool check_labels_were_learnt(const struct training *training, struct error *err)
{
    const struct calibration_header *header = training->calibration.header;
    const struct trial_summary *trial = &header->trials[header->leading_cue].clouds_left_out;
    const bool capsules_failed =
        training->metric.heard && !training->trainers.each[header->leading_cue]->kind->multichannel;
    return !capsules_failed || 2 * trial->answered >= trial->asked ||
           error_set(
               err, "nothing in the sound bears the labels out: the differences between the channels do not follow "
                    "them, and neighbouring clouds do not sound alike. Check that the azimuth column was not sorted on "
                    "its own. If the labels are right, the channels may be processed, or not of one device: import "
                    "one of them, with --channel, and sweep in smaller steps");
}

static bool build_cues(struct training *training, struct error *err)
{
    const struct corpus *corpus = &training->corpus;
    const struct places *places = &training->places;
    bool *usable = POOL_NEW(&training->pool, bool, corpus->take_count), any = false;
    struct cloud_errors *errors = POOL_NEW(&training->pool, struct cloud_errors, corpus->cloud_count);
    if (!pool_ok(&training->pool, err))
        return false;
    for (size_t t = 0; t < corpus->take_count; t++)
        usable[t] = corpus->takes[t].usable;
    const struct placement placement = {&training->calibration, places->clouds,     usable,
                                        corpus->bandwidth_hz,   training->progress, &places->sites,
                                        places->site_of,        places->on_circle,  errors};
    for (size_t i = 0; i < training->trainers.count; i++) {
        struct cue_trainer *trainer = training->trainers.each[i];
        struct model_cue *cue = &training->cues[i];
        snprintf(cue->name, sizeof cue->name, "%s", trainer->kind->name);
        for (size_t n = 0; n < corpus->cloud_count; n++)
            errors[n] = (struct cloud_errors){NAN, NAN};
        if (!corpus->set.pivots && !trainer->kind->measure)
            snprintf(cue->note, sizeof cue->note, "It needs the clouds' azimuths.");
        else if (!trainer->kind->build(trainer, &training->pool, &placement, cue, err))
            return false;
        for (size_t n = 0; !corpus->set.pivots && n < corpus->cloud_count; n++)
            errors[n] = (struct cloud_errors){NAN, NAN}; /* they are not in degrees */
        if (!validation_summarise(corpus, errors, &training->calibration.header->trials[i], err))
            return false;
        if (cue->part.size && !any)
            keep_errors(training, i, errors);
        any |= cue->part.size > 0;
    }
    return any ? check_labels_were_learnt(training, err) : explain_no_cue(training, err);
}

static struct model *build(struct training *training, struct store *store, struct error *err)
{
    if (!corpus_read(&training->pool, store, training->progress, &training->trainers, &training->corpus, err))
        return NULL;
    progress_report(training->progress, "Mapping the clouds", 0, 0);
    if (!place_clouds(training, err) ||
        !describe_calibration(&training->pool, &training->corpus, &training->metric, &training->places,
                              &training->suspects, &training->calibration, err) ||
        !build_cues(training, err))
        return NULL;
    return model_assemble(training->calibration.part, training->cues, training->trainers.count, err);
}

struct model *train(struct store *store, const struct progress *progress, struct training_set *set, struct error *err)
{
    struct training training = {.progress = progress, .suspects = {.pool = &training.pool}};
    struct model *model = build(&training, store, err);
    *set = training.corpus.set;
    cue_trainers_end(&training.trainers);
    pool_release(&training.pool);
    if (model && cues_check(model, err) &&
        models_add(store, model->bytes, model->size, set, calibration_headline(&model->calibration)->p90_error_deg,
                   &model->id, err))
        return model;
    model_destroy(model);
    return NULL;
}
