#include "serve/hearing.h"

#include "core/clock.h"
#include "core/memory.h"
#include "core/vector.h"
#include "locate/intake.h"
#include "serve/fitness.h"
#include "serve/handover.h"
#include "serve/reading.h"
#include "serve/worker.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct hearing {
    struct hearing_config config;
    struct fitness fitness;
    struct condition *gap_condition;
    struct worker worker;
    struct handover handover;
    uint64_t seq, gaps;
};

/* From the opening of the source until its loss. */
struct capture {
    const struct pcm_info *info;
    struct intake intake;
    float *heard;
    uint64_t blocks;
    bool after_gap;
};

static void post(struct hearing *hearing, struct reading *reading)
{
    const struct loaded_model *loaded = hearing->handover.current;
    reading->lowest_label_deg = loaded && loaded->model && calibration_has_degrees(&loaded->model->calibration)
                                    ? loaded->model->calibration.header->lowest_label_deg
                                    : 0;
    reading->estimate.is_tracked = true;
    reading->seq = ++hearing->seq;
    mailbox_post(hearing->config.readings, reading);
}

static void post_blank(struct hearing *hearing, enum estimate_status status)
{
    const int64_t model_id = handover_model(&hearing->handover)->id;
    post(hearing, &(struct reading){.time = clock_date(), .estimate = estimate_blank(status, model_id)});
}

static bool rest_one_beat(const struct hearing *hearing)
{
    return worker_rest(&hearing->worker, (int)lround(1000 / hearing->config.readings_per_s));
}

/* As shares of the most, or of what a plain source gives if there is less. */
static void add_likelihood(struct reading *reading, const struct engine *engine)
{
    float profile[ENGINE_PROFILE_STEPS];
    engine_profile(engine, profile);
    const float most = larger(profile[vector_largest(profile, ENGINE_PROFILE_STEPS)], ENGINE_PROFILE_OF_SOURCE);
    for (size_t i = 0; i < ENGINE_PROFILE_STEPS; i++)
        reading->likelihood_percent[i] = (uint8_t)lroundf(100 * profile[i] / most);
}

static bool locate_block(struct hearing *hearing, struct capture *session, size_t frames, struct timespec time,
                         struct error *err)
{
    struct sound converted;
    if (!intake_convert(&session->intake, session->heard, frames, &converted, err))
        return false;
    handover_look(&hearing->handover);
    handover_feed(&hearing->handover, converted);
    const size_t samples = frames * (size_t)session->info->channels;
    struct reading reading = {.time = clock_add(time, -intake_delay_s(&session->intake)),
                              .estimate = handover_estimate(&hearing->handover)};
    if (reading.estimate.status == ESTIMATE_NO_MODEL) /* so that the microphone can be checked before the sweep */
        reading.estimate.level_dbfs = 10 * log10(vector_dot(session->heard, session->heard, samples) / (double)samples);
    else if (hearing->config.with_likelihood)
        add_likelihood(&reading, hearing->handover.current->engine);
    const struct sound block = {session->heard, frames, session->info->rate_hz, session->info->channels};
    fitness_judge(&hearing->fitness, session->info, block, hearing->handover.current, &reading);
    post(hearing, &reading);
    return true;
}

/* The source may have moved meanwhile, so the evidence goes. The log gets the 1st, 2nd, 4th, 8th... gap. */
static void bridge_gap(struct hearing *hearing, const struct capture *session, const struct error *cause)
{
    hearing->gaps++;
    if ((hearing->gaps & (hearing->gaps - 1)) == 0)
        condition_report(hearing->gap_condition, true, "at least %" PRIu64 " so far (%s)", hearing->gaps,
                         cause->message);
    handover_restart(&hearing->handover, session->info);
    post_blank(hearing, handover_model(&hearing->handover)->id ? ESTIMATE_UNKNOWN : ESTIMATE_NO_MODEL);
    if (session->after_gap) /* a card that gives nothing but gaps must not set the pace */
        rest_one_beat(hearing);
}

static bool hear_block(struct hearing *hearing, struct capture *session, struct error *err)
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

static bool equip(struct capture *session, double readings_per_s, struct error *err)
{
    const size_t most_frames = (size_t)(session->info->rate_hz / readings_per_s) + 2;
    return intake_open(&session->intake, session->info->rate_hz, session->info->channels, most_frames, err) &&
           (session->heard = NEW(float, most_frames *(size_t)session->info->channels, err));
}

/* Returns true when the service stops, and false if the source cannot be opened or is lost. */
static bool hear_source(struct hearing *hearing, struct error *err)
{
    struct source *source = hearing->config.source;
    struct capture session = {.info = source->open(source, err)};
    if (!session.info)
        return false;
    bool alive = equip(&session, hearing->config.readings_per_s, err);
    handover_restart(&hearing->handover, session.info);
    while (alive && worker_rest(&hearing->worker, 0))
        alive = hear_block(hearing, &session, err);
    handover_restart(&hearing->handover, NULL);
    source->close(source);
    intake_close(&session.intake);
    free(session.heard);
    return alive;
}

/* For a second. Returns false when the service stops. */
static bool do_without_source(struct hearing *hearing)
{
    handover_look(&hearing->handover);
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
        fitness_lose_mic(&hearing->fitness, &err);
        if (!do_without_source(hearing))
            break;
    }
    handover_end(&hearing->handover);
}

struct hearing *hearing_start(const struct hearing_config *config, struct health *health, struct error *err)
{
    struct hearing *hearing = NEW(struct hearing, 1, err);
    if (!hearing)
        return NULL;
    hearing->config = *config;
    hearing->handover.watch = config->watch;
    hearing->gap_condition = fitness_begin(&hearing->fitness, health, err) ? health_add(health, "gaps", err) : NULL;
    if (hearing->gap_condition &&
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
