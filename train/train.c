#include "train/train.h"

#include "core/angle.h"
#include "core/cue.h"
#include "core/quantile.h"
#include "db/models.h"
#include "train/cue_trainer.h"
#include "train/place/placing.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* The calibration, as the model keeps it. */

/* The labels' own range: 0 to 360, -180 to 180, or one that holds an arc such as 330 to 390 in one piece. An arc's
 * range starts opposite to it, so that an answer just short of its first label does not jump by a turn. */
static double lowest_label_deg(const struct corpus *corpus, const struct sites *sites)
{
    double lowest = INFINITY, highest = -INFINITY;
    for (const struct site *site = sites->sites; site < sites->sites + sites->count; site++)
        if (site->labelled) {
            lowest = fmin(lowest, corpus->clouds[site->cloud].label_deg);
            highest = fmax(highest, corpus->clouds[site->cloud].label_deg);
        }
    const double arc_deg = sites->sites[sites->count - 1].azimuth_deg - sites->sites[0].azimuth_deg;
    if (!sites->closed && lowest <= highest && highest - lowest <= arc_deg + 1e-3)
        return (lowest + highest) / 2 - 180;
    return lowest >= 0 && highest <= 360 ? 0 : lowest >= -180 && highest <= 180 ? -180 : lowest;
}

static double median_level_dbfs(const struct corpus *corpus, double *scratch)
{
    size_t count = 0;
    for (const struct corpus_take *take = corpus->takes; take < corpus->takes + corpus->take_count; take++)
        if (take->usable)
            scratch[count++] = take->level_dbfs;
    return quantile(scratch, count, 0.5);
}

static void describe_header(const struct corpus *corpus, const struct places *places, double *scratch,
                            struct calibration_header *header)
{
    header->closed = places->sites.closed;
    header->layout = corpus->set.layout;
    header->mono_channel = (uint32_t)corpus->mono_channel;
    header->circles = places->on_circle ? (uint32_t)places->circles : 0;
    header->labelled_links = (uint32_t)places->map.labelled_links;
    header->take_level_dbfs = median_level_dbfs(corpus, scratch);
    header->step_deg = places->sites.step_deg;
    header->lowest_label_deg = corpus->set.pivots ? lowest_label_deg(corpus, &places->sites) : NAN;
    header->scale_curve = places->map.scale_curve;
    memcpy(header->eigenvalues, places->map.eigenvalues, sizeof header->eigenvalues);
}

static uint32_t add_text(struct calibration *calibration, uint32_t *used, const char *text)
{
    const uint32_t offset = *used, bytes = (uint32_t)strlen(text) + 1;
    memcpy(calibration->text + offset, text, bytes);
    *used += bytes;
    return offset;
}

static void tabulate_distances(const struct cue_metric *metric, const struct sites *sites, struct matrix table)
{
    for (size_t r = 0; r < table.rows; r++)
        for (size_t c = 0; c < r; c++)
            matrix_row(table, r)[c] = matrix_row(table, c)[r] =
                metric->between_clouds(metric->context, sites->sites[r * sites->count / table.rows].cloud,
                                       sites->sites[c * sites->count / table.rows].cloud);
}

/* Fills everything but what cross-validation finds. */
static bool describe_calibration(struct pool *pool, const struct corpus *corpus, const struct cue_metric *metric,
                                 const struct places *places, const struct suspects *suspects,
                                 struct calibration *calibration, struct error *err)
{
    const struct sites *sites = &places->sites;
    struct calibration_sizes sizes = {(uint32_t)sites->count, (uint32_t)suspects->count,
                                      places->on_circle ? (uint32_t)MIN(sites->count, CALIBRATION_MOST_TABLE_ROWS) : 0,
                                      (uint32_t)suspects->text_bytes};
    for (size_t i = 0; i < sites->count; i++)
        sizes.text_bytes += (uint32_t)strlen(corpus->clouds[sites->sites[i].cloud].name) + 1;
    double *scratch = POOL_NEW(pool, double, corpus->take_count);
    if (!pool_ok(pool, err) || !calibration_create(pool, sizes, calibration, err))
        return false;
    describe_header(corpus, places, scratch, calibration->header);
    uint32_t used = 0;
    for (size_t i = 0; i < sites->count; i++) {
        const struct site *site = &sites->sites[i];
        const struct corpus_cloud *cloud = &corpus->clouds[site->cloud];
        calibration->clouds[i] =
            (struct calibration_cloud){cloud->id,
                                       add_text(calibration, &used, cloud->name),
                                       (uint32_t)site->takes,
                                       cloud->label_deg,
                                       angle_from(calibration->header->lowest_label_deg, site->azimuth_deg),
                                       corpus->set.pivots ? site->sigma_deg : NAN,
                                       .take_error_deg = NAN,
                                       .cloud_error_deg = NAN};
        memcpy(calibration->clouds[i].coordinates, matrix_row(places->map.coordinates, i),
               MAP_COORDINATES * sizeof(float));
    }
    struct calibration_suspect *next = calibration->suspects;
    for (const struct suspect *suspect = suspects->first; suspect; suspect = suspect->next)
        *next++ =
            (struct calibration_suspect){suspect->id, suspect->kind, add_text(calibration, &used, suspect->sentence)};
    tabulate_distances(metric, sites, calibration->distance_table);
    return true;
}

struct training {
    struct pool pool;
    const struct progress *progress;
    struct corpus corpus;
    struct suspects suspects;
    struct cue_metric metric;
    struct places places;
    struct calibration calibration;
    struct model_cue cues[TRAINERS];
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
    const bool walked = corpus->channels > 1 && !corpus->steady;
    name_silent_takes(training);
    if (!walked && !ripple_trainer_measure(corpus->trainers[TRAINER_RIPPLE], &training->pool, corpus,
                                           &training->suspects, &training->metric, err))
        return false;
    if (corpus->channels == 1 && !training->metric.separations.clouds)
        return error_set(err, "%s", training->metric.fault.message);
    return places_find(&training->pool, corpus, &training->metric, &training->suspects, &training->places, err);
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

/* Half a slice of a turning table is found by its other half better than any other sound would be, so that error is
 * struck out, and leaving out a take counts as leaving out its cloud. */
static struct cue_trials summarise_trials(const struct corpus *corpus, struct cloud_errors *errors, double *scratch)
{
    const size_t count = corpus->cloud_count;
    size_t lone_slices = 0;
    for (size_t n = 0; n < count; n++)
        if (corpus->clouds[n].sliced && corpus->clouds[n].takes == 1) {
            errors[n].take_deg = NAN;
            lone_slices++;
        }
    return (struct cue_trials){summarise(errors, count, 2 * lone_slices > count, scratch),
                               summarise(errors, count, true, scratch)};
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
    const bool needs_ripple = training->corpus.channels == 1 || !training->corpus.set.pivots;
    const char *note = training->cues[needs_ripple ? TRAINER_RIPPLE : TRAINER_ARRAY].note;
    return error_set(err, "no model was made. %.*s", (int)strlen(note) - 1, note);
}

/* The channels follow no direction, and the ripple does not bear the labels out either. */
static bool check_labels_were_learnt(const struct training *training, struct error *err)
{
    const struct calibration_header *header = training->calibration.header;
    const struct trial_summary *trial = &header->trials[header->leading_cue].clouds_left_out;
    const bool capsules_failed = training->places.array_heard && header->leading_cue != TRAINER_ARRAY;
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
    bool any = false;
    struct cloud_errors *errors = POOL_NEW(&training->pool, struct cloud_errors, corpus->cloud_count);
    double *scratch = POOL_NEW(&training->pool, double, corpus->cloud_count);
    if (!pool_ok(&training->pool, err))
        return false;
    const struct placement placement = {&training->calibration, places->clouds, corpus->bandwidth_hz,
                                        training->progress,     &places->sites, places->site_of,
                                        places->on_circle,      errors};
    for (size_t i = 0; i < TRAINERS; i++) {
        struct cue_trainer *trainer = corpus->trainers[i];
        struct model_cue *cue = &training->cues[i];
        snprintf(cue->name, sizeof cue->name, "%s", trainer->kind->name);
        for (size_t n = 0; n < corpus->cloud_count; n++)
            errors[n] = (struct cloud_errors){NAN, NAN};
        if (!corpus->set.pivots && i != TRAINER_RIPPLE)
            snprintf(cue->note, sizeof cue->note, "It needs the clouds' azimuths.");
        else if (!trainer->kind->build(trainer, &training->pool, &placement, cue, err))
            return false;
        for (size_t n = 0; !corpus->set.pivots && n < corpus->cloud_count; n++)
            errors[n] = (struct cloud_errors){NAN, NAN}; /* they are not in degrees */
        training->calibration.header->trials[i] = summarise_trials(corpus, errors, scratch);
        if (cue->part.size && !any)
            keep_errors(training, i, errors);
        any |= cue->part.size > 0;
    }
    return any ? check_labels_were_learnt(training, err) : explain_no_cue(training, err);
}

static struct model *build(struct training *training, struct store *store, const struct model *array, struct error *err)
{
    if (!corpus_read(&training->pool, store, array, training->progress, &training->corpus, err))
        return NULL;
    progress_report(training->progress, "Mapping the clouds", 0, 0);
    if (!place_clouds(training, err) ||
        !describe_calibration(&training->pool, &training->corpus, &training->metric, &training->places,
                              &training->suspects, &training->calibration, err) ||
        !build_cues(training, err))
        return NULL;
    return model_assemble(training->calibration.part, training->cues, TRAINERS, err);
}

struct model *train(struct store *store, const struct model *array, const struct progress *progress,
                    struct training_set *set, struct error *err)
{
    struct training training = {.progress = progress, .suspects = {.pool = &training.pool}};
    struct model *model = build(&training, store, array, err);
    *set = training.corpus.set;
    corpus_end(&training.corpus);
    pool_release(&training.pool);
    if (model && cues_check(model, err) &&
        models_add(store, model->bytes, model->size, set, calibration_headline(&model->calibration)->p90_error_deg,
                   &model->id, err))
        return model;
    model_destroy(model);
    return NULL;
}
