#include "serve/hearing.h"

#include "core/clock.h"
#include "core/memory.h"
#include "core/vector.h"
#include "serve/reading.h"
#include "serve/succession.h"
#include "serve/worker.h"
#include "sound/resample.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct hearing {
    struct hearing_config config;
    struct condition *mic_condition, *gap_condition;
    struct worker worker;
    struct succession succession;
    uint64_t seq, gaps;
};

/* From the opening of the source until its loss. */
struct session {
    const struct pcm_info *info;
    struct resampler *resampler;
    float *heard, *resampled;
    size_t resampled_room;
    struct pool pool;
    uint64_t blocks;
    bool after_gap;
    bool described, described_as_other; /* what the microphone's condition says */
};

static void post(struct hearing *hearing, struct reading *reading)
{
    reading->seq = ++hearing->seq;
    mailbox_post(hearing->config.readings, reading);
}

static void post_blank(struct hearing *hearing, enum estimate_status status)
{
    const int64_t model_id = succession_model(&hearing->succession)->id;
    post(hearing, &(struct reading){.time = clock_date(), .estimate = estimate_blank(status, model_id)});
}

static bool rest_one_beat(const struct hearing *hearing)
{
    return worker_rest(&hearing->worker, (int)lround(1000 / hearing->config.readings_per_s));
}

/* Returns whether it is another microphone than the calibrated one. */
static bool describe_microphone(struct hearing *hearing, struct session *session)
{
    const struct pcm_info *info = session->info;
    const char *calibrated = succession_model(&hearing->succession)->microphone;
    const bool other = *calibrated && strcmp(calibrated, info->card) != 0;
    if (session->described && other == session->described_as_other)
        return other;
    if (other)
        condition_report(hearing->mic_condition, false, "this is '%s', but the model was calibrated with '%s'",
                         info->card, calibrated);
    else
        condition_report(hearing->mic_condition, true, "%s, %d Hz", info->card, info->rate_hz);
    session->described = true;
    return session->described_as_other = other;
}

static void add_likelihood(struct reading *reading, struct tracker *tracker)
{
    float relative[READING_LIKELIHOOD_STEPS];
    tracker_likelihood(tracker, relative, READING_LIKELIHOOD_STEPS);
    for (size_t i = 0; i < READING_LIKELIHOOD_STEPS; i++)
        reading->likelihood_percent[i] = (uint8_t)lroundf(100 * relative[i]);
}

static bool locate_block(struct hearing *hearing, struct session *session, size_t frames, struct timespec time,
                         struct error *err)
{
    size_t got;
    if (!succession_prepare(&hearing->succession, session->info->rate_hz, err) ||
        !resampler_process(session->resampler, session->heard, frames, session->resampled, session->resampled_room,
                           &got, err))
        return false;
    succession_feed(&hearing->succession, session->resampled, got);
    struct reading reading = {.time = time, .estimate = succession_estimate(&hearing->succession)};
    reading.other_mic = describe_microphone(hearing, session);
    if (reading.estimate.status == ESTIMATE_NO_MODEL) /* so that the microphone can be checked before the sweep */
        reading.estimate.level_dbfs = 10 * log10(vector_dot(session->heard, session->heard, frames) / (double)frames);
    else if (hearing->config.with_likelihood)
        add_likelihood(&reading, hearing->succession.current->tracker);
    post(hearing, &reading);
    return true;
}

/* The source may have moved meanwhile, so the evidence goes. The log gets the 1st, 2nd, 4th, 8th... gap. */
static void bridge_gap(struct hearing *hearing, const struct session *session, const struct error *cause)
{
    hearing->gaps++;
    if ((hearing->gaps & (hearing->gaps - 1)) == 0)
        condition_report(hearing->gap_condition, true, "at least %" PRIu64 " so far (%s)", hearing->gaps,
                         cause->message);
    succession_forget(&hearing->succession);
    post_blank(hearing, succession_model(&hearing->succession)->id ? ESTIMATE_UNKNOWN : ESTIMATE_NO_MODEL);
    if (session->after_gap) /* a card that gives nothing but gaps must not set the pace */
        rest_one_beat(hearing);
}

static bool hear_block(struct hearing *hearing, struct session *session, struct error *err)
{
    const double block_frames = session->info->rate_hz / hearing->config.readings_per_s;
    const double block = (double)session->blocks++;
    const size_t frames = (size_t)(floor((block + 1) * block_frames) - floor(block * block_frames));
    struct source *source = hearing->config.source;
    struct timespec time;
    const enum pcm_result result = source->read(source, session->heard, frames, &time, err);
    if (result == PCM_GAP)
        bridge_gap(hearing, session, err);
    session->after_gap = result == PCM_GAP;
    return result == PCM_GAP || (result == PCM_OK && locate_block(hearing, session, frames, time, err));
}

static bool equip(struct session *session, double readings_per_s, struct error *err)
{
    const size_t most_frames = (size_t)(session->info->rate_hz / readings_per_s) + 2;
    session->resampler = resampler_create(session->info->rate_hz, TRACKER_RATE_HZ, 1, err);
    if (!session->resampler)
        return false;
    session->resampled_room = resampler_room(session->resampler, most_frames);
    session->heard = POOL_NEW(&session->pool, float, most_frames);
    session->resampled = POOL_NEW(&session->pool, float, session->resampled_room);
    return pool_ok(&session->pool, err);
}

/* Returns true when the service stops, and false if the source cannot be opened or is lost. */
static bool hear_source(struct hearing *hearing, struct error *err)
{
    struct source *source = hearing->config.source;
    struct session session = {.info = source->open(source, err)};
    if (!session.info)
        return false;
    bool alive = equip(&session, hearing->config.readings_per_s, err) &&
                 succession_prepare(&hearing->succession, session.info->rate_hz, err);
    while (alive && worker_rest(&hearing->worker, 0))
        alive = hear_block(hearing, &session, err);
    source->close(source);
    resampler_destroy(session.resampler);
    pool_release(&session.pool);
    return alive;
}

/* For a second. Returns false when the service stops. */
static bool do_without_source(struct hearing *hearing)
{
    struct error unused; /* with no source there is nothing to tune */
    succession_forget(&hearing->succession);
    succession_prepare(&hearing->succession, 0, &unused);
    for (int beat = 0; beat < hearing->config.readings_per_s; beat++) {
        post_blank(hearing, ESTIMATE_NO_MIC);
        if (!rest_one_beat(hearing))
            return false;
    }
    return true;
}

static void run(void *context)
{
    struct hearing *hearing = context;
    for (struct error err; !hear_source(hearing, &err);) {
        condition_report(hearing->mic_condition, false, "%s", err.message);
        if (!do_without_source(hearing))
            break;
    }
    succession_end(&hearing->succession);
}

struct hearing *hearing_start(const struct hearing_config *config, struct health *health, struct error *err)
{
    struct hearing *hearing = NEW(struct hearing, 1, err);
    if (!hearing)
        return NULL;
    hearing->config = *config;
    hearing->succession.watch = config->watch;
    hearing->mic_condition = health_add(health, "mic", err);
    hearing->gap_condition = health_add(health, "gaps", err);
    if (hearing->mic_condition && hearing->gap_condition &&
        worker_start(&hearing->worker, (struct worker_job){"pinna-audio", run, hearing, 0}, err))
        return hearing;
    hearing_stop(hearing);
    return NULL;
}

void hearing_stop(struct hearing *hearing)
{
    if (hearing)
        worker_stop(&hearing->worker);
    free(hearing);
}
