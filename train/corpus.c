#include "train/corpus.h"

#include "core/signal/steadiness.h"
#include "core/vector.h"
#include "db/takes.h"
#include "sound/resample.h"
#include "train/array/trainer.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { LEVEL_BLOCK_FRAMES = CUE_RATE_HZ / 16 };

static const double SILENT_DBFS = -160; /* under the last bit of any recording */

static const struct cue_trainer_kind *const KINDS[TRAINERS] = {&array_trainer_kind, &ripple_trainer_kind,
                                                               &echo_trainer_kind};

struct corpus_reading {
    struct pool *pool;
    struct corpus *corpus;
    const struct progress *progress;
    size_t steady_takes;
};

/* Without DC. */
static double measure_level_dbfs(struct sound mono, bool *steady)
{
    const size_t blocks = MAX(mono.frames / LEVEL_BLOCK_FRAMES, 1), frames = mono.frames / blocks;
    double power = 0;
    float roots = 0, inverses = 0;
    for (const float *block = mono.samples; block < mono.samples + blocks * frames; block += frames) {
        const float mean = vector_sum(block, frames) / (float)frames;
        float energy = 0;
#pragma omp simd reduction(+ : energy)
        for (size_t n = 0; n < frames; n++)
            energy += (block[n] - mean) * (block[n] - mean);
        power += (energy / (double)frames + 1e-20) / (double)blocks;
        roots += sqrtf(energy + 1e-20F);
        inverses += 1 / (energy + 1e-20F);
    }
    *steady = levels_are_steady(&roots, &inverses, 1, (double)blocks);
    return fmin(fmax(10 * log10(power), -200), 400);
}

static bool hear(struct corpus_reading *reading, const struct take *take, struct sound sound, struct error *err)
{
    struct corpus *corpus = reading->corpus;
    float *room = sound.channels > 1 ? NEW(float, sound.frames, err) : NULL;
    if (sound.channels > 1 && !room)
        return false;
    const struct sound mono = room ? sound_keep_channels(sound, 1ULL << corpus->mono_channel, room) : sound;
    bool steady;
    const double level_dbfs = measure_level_dbfs(mono, &steady);
    const bool silent = level_dbfs < SILENT_DBFS;
    struct training_take heard = {corpus->take_count, corpus->cloud_count - 1,  sound.samples,
                                  sound.frames,       take->kind == TAKE_SLICE, corpus->bandwidth_hz};
    corpus->takes[corpus->take_count++] =
        (struct corpus_take){take->id, pool_copy_text(reading->pool, take->origin), level_dbfs, silent, !silent};
    corpus->clouds[heard.cloud].takes++;
    corpus->clouds[heard.cloud].usable_takes += !silent;
    reading->steady_takes += steady;
    bool done = true;
    for (size_t i = 0; done && i < TRAINERS; i++) {
        heard.samples = i == TRAINER_ARRAY ? sound.samples : mono.samples;
        done = corpus->trainers[i]->kind->add_take(corpus->trainers[i], &heard, err);
    }
    free(room);
    return done;
}

static bool add_take(void *context, const struct take *take, struct error *err)
{
    struct corpus_reading *reading = context;
    struct corpus *corpus = reading->corpus;
    const bool new_cloud = !corpus->cloud_count || corpus->clouds[corpus->cloud_count - 1].id != take->cloud_id;
    if (corpus->take_count == corpus->set.takes || (new_cloud && corpus->cloud_count == corpus->set.clouds) ||
        (size_t)take->sound.channels != corpus->channels)
        return error_set(err, "the store's takes do not match its own count of them");
    if (new_cloud)
        corpus->clouds[corpus->cloud_count++] = (struct corpus_cloud){take->cloud_id,
                                                                      pool_copy_text(reading->pool, take->cloud),
                                                                      take->azimuth_deg,
                                                                      take->distance_m,
                                                                      take->elevation_deg,
                                                                      .first_take = corpus->take_count,
                                                                      .sliced = take->kind == TAKE_SLICE};
    struct sound sound = take->sound;
    const bool resampled = sound.rate_hz != CUE_RATE_HZ;
    if (resampled && !resample(take->sound, CUE_RATE_HZ, &sound, err))
        return false;
    corpus->bandwidth_hz = MIN(corpus->bandwidth_hz, cue_bandwidth_hz(take->sound.rate_hz));
    const bool done = hear(reading, take, sound, err);
    if (resampled)
        free(sound.samples);
    progress_report(reading->progress, "Reading takes", corpus->take_count, corpus->set.takes);
    return done && pool_ok(reading->pool, err);
}

static bool check_enough(const struct corpus *corpus, struct error *err)
{
    const struct training_set *set = &corpus->set;
    if (!set->takes)
        return error_set(err,
                         "there are no takes to train on; record some with 'pinna acquire', or use 'pinna import'");
    if (set->clouds < 3 && corpus->array)
        return error_set(err, "the takes are from only %zu of the 3 or more directions needed", set->clouds);
    if (set->clouds < 3)
        return error_set(err,
                         "the takes are from only %zu of the 3 or more places needed; record white noise about "
                         "every 2 degrees along the arc, 4 times at each",
                         set->clouds);
    if (set->pivots == 1)
        return error_set(err, "only 1 of the clouds has an azimuth; give one to at least 3: at both ends of the arc, "
                              "and about every 30 degrees between");
    return true;
}

static bool read_once(struct corpus_reading *reading, struct store *store, struct error *err)
{
    struct corpus *corpus = reading->corpus;
    const struct take_plan plan = {corpus->set.takes, corpus->set.clouds, corpus->channels, &corpus->set,
                                   corpus->array};
    corpus->take_count = corpus->cloud_count = reading->steady_takes = 0;
    for (size_t i = 0; i < TRAINERS; i++)
        if (!(corpus->trainers[i] = KINDS[i]->create(&plan, err)))
            return false;
    if (!takes_visit(store, TAKES_FOR_TRAINING, add_take, reading, err))
        return false;
    corpus->steady = 2 * reading->steady_takes > corpus->take_count;
    return true;
}

/* Only all the takes together show that the first channel is dead. That is rare, so they are then read again. */
static bool read_takes(struct corpus_reading *reading, struct store *store, struct error *err)
{
    struct corpus *corpus = reading->corpus;
    if (!sweeps_training_set(store, &corpus->set, err) || !check_enough(corpus, err))
        return false;
    corpus->channels = (size_t)channel_layout_count(corpus->set.layout);
    corpus->takes = POOL_NEW(reading->pool, struct corpus_take, corpus->set.takes);
    corpus->clouds = POOL_NEW(reading->pool, struct corpus_cloud, corpus->set.clouds);
    if (!pool_ok(reading->pool, err) || !read_once(reading, store, err))
        return false;
    corpus->mono_channel = array_trainer_first_channel(corpus->trainers[TRAINER_ARRAY]);
    if (corpus->mono_channel == 0)
        return true;
    corpus_end(corpus);
    return read_once(reading, store, err);
}

bool corpus_read(struct pool *pool, struct store *store, const struct model *array, const struct progress *progress,
                 struct corpus *corpus, struct error *err)
{
    *corpus = (struct corpus){.array = array, .bandwidth_hz = CUE_RATE_HZ};
    struct corpus_reading reading = {pool, corpus, progress, 0};
    return store_begin_reading(store, err) && store_end(store, read_takes(&reading, store, err), err);
}

void corpus_end(struct corpus *corpus)
{
    for (size_t i = 0; i < TRAINERS && corpus->trainers[i]; i++) {
        corpus->trainers[i]->kind->destroy(corpus->trainers[i]);
        corpus->trainers[i] = NULL;
    }
}

void corpus_set_aside(struct corpus *corpus, size_t cloud, size_t take)
{
    corpus->clouds[cloud].usable_takes -= corpus->takes[take].usable;
    corpus->takes[take].usable = false;
}

void suspects_add(struct suspects *suspects, enum suspect_kind kind, int64_t id, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *sentence = POOL_NEW(suspects->pool, char, bytes);
    struct suspect *suspect = POOL_NEW(suspects->pool, struct suspect, 1);
    if (!sentence || !suspect)
        return;
    va_start(arguments, format);
    vsnprintf(sentence, bytes, format, arguments);
    va_end(arguments);

    *suspect = (struct suspect){.kind = kind, .id = id, .sentence = sentence};
    *(suspects->last ? &suspects->last->next : &suspects->first) = suspect;
    suspects->last = suspect;
    suspects->count++;
    suspects->text_bytes += bytes;
}

void suspects_add_take(struct suspects *suspects, const struct corpus_cloud *cloud, const struct corpus_take *take,
                       const char *fault)
{
    suspects_add(suspects, SUSPECT_TAKE, take->id, "Take %" PRId64 " (%s) of cloud %s %s, and was left out.", take->id,
                 take->origin, cloud->name, fault);
}
