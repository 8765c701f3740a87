#include "train/corpus.h"

#include "core/random.h"
#include "db/takes.h"
#include "sound/resample.h"

#include <stdlib.h>

struct reading {
    struct pool *pool;
    struct corpus *corpus;
    struct cue_trainers *trainers;
    size_t parts; /* that each take is cut into */
    struct analyser *analyser;
    struct features *features;
    const struct progress *progress;
    struct spectrum spectrum;
};

static void add_part(struct reading *reading, const struct take *take, const float *samples, size_t frames)
{
    struct corpus *corpus = reading->corpus;
    struct corpus_cloud *cloud = &corpus->clouds[corpus->cloud_count - 1];
    struct spectrum_sum *sum = cloud->takes++ ? &cloud->last_sound : &cloud->first_sound;
    *sum = (struct spectrum_sum){0};
    analyser_feed(reading->analyser, samples, frames, sum);
    analyser_finish(reading->analyser, sum);
    const bool usable = spectrum_from_sum(sum, EMPHASIS_LOUD, &reading->spectrum);
    if (usable)
        features_extract(reading->features, &reading->spectrum, 0, FEATURES,
                         matrix_row(corpus->features, corpus->take_count));
    corpus->takes[corpus->take_count++] =
        (struct corpus_take){take->id, pool_copy_text(reading->pool, take->origin), spectrum_sum_seconds(sum),
                             spectrum_sum_level_dbfs(sum), usable};
}

static bool add_parts(struct reading *reading, const struct take *take, struct sound sound, struct error *err)
{
    const struct corpus *corpus = reading->corpus;
    float *first_channel = NEW(float, sound.frames, err);
    bool done = first_channel;
    if (done)
        sound_keep_channels(sound, 1, first_channel);
    for (size_t part = 0, frames = sound.frames / reading->parts; done && part < reading->parts; part++) {
        const struct training_take heard = {corpus->take_count, corpus->cloud_count - 1,
                                            sound.samples + part * frames * (size_t)sound.channels, frames};
        add_part(reading, take, first_channel + part * frames, frames);
        done = cue_trainers_add_take(reading->trainers, heard, first_channel + part * frames, err);
    }
    free(first_channel);
    return done;
}

static bool add_take(void *context, const struct take *take, struct error *err)
{
    struct reading *reading = context;
    struct corpus *corpus = reading->corpus;
    const bool new_cloud = !corpus->cloud_count || corpus->clouds[corpus->cloud_count - 1].id != take->cloud_id;
    if (corpus->take_count == corpus->features.rows || (new_cloud && corpus->cloud_count == corpus->set.clouds))
        return error_set(err, "the store's takes do not match its own count of them");
    if (new_cloud) {
        struct corpus_cloud *cloud = &corpus->clouds[corpus->cloud_count++];
        cloud->id = take->cloud_id;
        cloud->name = pool_copy_text(reading->pool, take->cloud);
        cloud->label_deg = take->azimuth_deg;
        cloud->first_take = corpus->take_count;
    }
    struct sound sound = take->sound;
    const bool resampled = sound.rate_hz != CUE_RATE_HZ;
    if (resampled && !resample(take->sound, CUE_RATE_HZ, &sound, err))
        return false;
    corpus->bandwidth_hz = MIN(corpus->bandwidth_hz, cue_bandwidth_hz(take->sound.rate_hz));
    const bool done = add_parts(reading, take, sound, err);
    if (resampled)
        free(sound.samples);
    progress_report(reading->progress, "Reading takes", corpus->take_count, corpus->features.rows);
    return done && pool_ok(reading->pool, err);
}

static void measure_white_noise(struct reading *reading)
{
    enum { TRIES = 6 };
    struct random random = {1};
    for (size_t t = 0; t < TRIES; t++) {
        float samples[CUE_RATE_HZ], features[FEATURES];
        struct spectrum_sum sum = {0};
        random_noise(&random, 1, samples, CUE_RATE_HZ);
        analyser_feed(reading->analyser, samples, CUE_RATE_HZ, &sum);
        analyser_finish(reading->analyser, &sum);
        spectrum_from_sum(&sum, EMPHASIS_LOUD, &reading->spectrum);
        features_extract(reading->features, &reading->spectrum, 0, FEATURES, features);
        for (size_t i = 0; i < FEATURES; i++)
            reading->corpus->white_variance[i] += features[i] * features[i] / TRIES;
    }
}

static bool check_enough(const struct training_set *set, struct error *err)
{
    if (!set->takes)
        return error_set(err,
                         "there are no takes to train on; record some with 'pinna acquire', or use 'pinna import'");
    if (set->clouds < 3)
        return error_set(err,
                         "the takes are from only %zu of the 3 or more places needed; record white noise about "
                         "every 2 degrees along the arc, 4 times at each",
                         set->clouds);
    if (set->pivots < 2)
        return error_set(err,
                         "only %zu of the clouds has an azimuth; give one to at least 3: at both ends of the arc, "
                         "and about every 30 degrees between",
                         set->pivots);
    return true;
}

static bool read_takes(struct reading *reading, struct store *store, struct error *err)
{
    struct corpus *corpus = reading->corpus;
    if (!sweeps_training_set(store, &corpus->set, err) || !check_enough(&corpus->set, err))
        return false;
    measure_white_noise(reading);
    reading->parts = 2 * corpus->set.takes < 3 * corpus->set.clouds ? 2 : 1;
    corpus->features = matrix_new(reading->pool, reading->parts * corpus->set.takes, FEATURES);
    corpus->takes = POOL_NEW(reading->pool, struct corpus_take, corpus->features.rows);
    corpus->clouds = POOL_NEW(reading->pool, struct corpus_cloud, corpus->set.clouds);
    const struct take_plan plan = {corpus->features.rows, corpus->set.clouds,
                                   (size_t)channel_layout_count(corpus->set.layout)};
    return pool_ok(reading->pool, err) && cue_trainers_start(reading->trainers, &plan, err) &&
           takes_visit(store, TAKES_FOR_TRAINING, add_take, reading, err);
}

bool corpus_read(struct pool *pool, struct store *store, const struct progress *progress, struct cue_trainers *trainers,
                 struct corpus *corpus, struct error *err)
{
    *corpus = (struct corpus){.bandwidth_hz = CUE_RATE_HZ};
    struct reading reading = {
        .pool = pool, .corpus = corpus, .trainers = trainers, .progress = progress, .analyser = analyser_create(err)};
    reading.features = reading.analyser ? features_create(err) : NULL;
    const bool done =
        reading.features && store_begin_reading(store, err) && store_end(store, read_takes(&reading, store, err), err);
    analyser_destroy(reading.analyser);
    features_destroy(reading.features);
    return done;
}
