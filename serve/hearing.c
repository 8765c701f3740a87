#include "serve/hearing.h"

#include "core/clock.h"
#include "core/memory.h"
#include "locate/yaw.h"
#include "serve/fitness.h"
#include "serve/worker.h"
#include "sound/resample.h"
#include "sound/sound_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Longer than speech takes to be located. A new model that has no answer by then takes over all the same. */
enum { LONGEST_OVERLAP_FRAMES = 4 * CUE_RATE_HZ };
static const double SHORTEST_BLOCK_S = 0.008; /* while waiting for a resampler, which gives its sound in bursts */
static const double SEEK_BOARD_EVERY_S = 2;
static const double LATEST_YAW_S = 2; /* after the start of a block. Beyond that the date has jumped */

/* From the opening of the source until its loss. */
struct capture {
    const struct pcm_info *info;
    struct resampler resampler;
    float *block;
    size_t most_frames;
    uint64_t frames, beats; /* at the engine's rate, and the readings that they have given */
    struct board_search search;
    size_t restarts; /* of the card, as the models know them */
    bool after_gap;
    double sought_s; /* when a board was last looked for */
};

struct hearing {
    struct hearing_config config;
    struct fitness fitness;
    struct condition gap_condition;
    struct worker worker;
    struct capture capture;
    /* A new engine has heard nothing, so both listen until it has an answer: the change of model then leaves no gap.
     * Either may be NULL. */
    struct loaded_model *current, *next;
    size_t overlap_frames;
    bool has_had_model; /* that heard the microphone */
    uint64_t seq, gaps;
    struct error failure; /* of a recording */
};

/* The models. */

static bool has_model(const struct loaded_model *loaded)
{
    return loaded && !loaded->is_blank;
}

static bool is_calibrated(const struct loaded_model *loaded)
{
    return has_model(loaded) && calibration_has_clouds(&loaded->model->calibration);
}

static bool is_listening(const struct loaded_model *loaded)
{
    return loaded && loaded->engine && !*loaded->mismatch.message;
}

/* A calibration has learnt the channels as they come. Places need them raw, and from the device that has those places.
 */
static bool check_device(const struct loaded_model *loaded, const struct pcm_info *info, struct error *err)
{
    const struct array_preset *preset = loaded->board ? loaded->board : loaded->named;
    const char *oriented = loaded->stored.microphone;
    if (*oriented && strcmp(oriented, info->card) != 0)
        return error_set(err, "this is '%s', but '%s' was oriented; plug that one in, or run 'pinna orient' again",
                         info->card, oriented);
    if (preset && info->board && !(preset->card && strcmp(preset->card, info->board->card) == 0))
        return error_set(err, "this is the %s, and not the %s; leave out --array", info->board->title, preset->title);
    return pcm_check_raw(info, err);
}

/* Only at the start that the user made can the first talker be trusted to stand in front. */
static void restart(struct hearing *hearing, struct loaded_model *loaded)
{
    const struct pcm_info *info = hearing->capture.info;
    if (!loaded || !loaded->engine || !info)
        return;
    *loaded->mismatch.message = '\0';
    if (has_model(loaded) && !is_calibrated(loaded) && !hearing->config.source->recording &&
        !check_device(loaded, info, &loaded->mismatch))
        return;
    if (!engine_restart(loaded->engine, info->rate_hz, info->layout, &loaded->mismatch))
        error_prefix(&loaded->mismatch, "the microphone");
    else if (hearing->config.half_turn != HALF_TURN_AS_HEARD)
        engine_doubt_half_turn(loaded->engine, info->board && info->board->may_rotate,
                               hearing->config.half_turn == HALF_TURN_BY_FIRST_TALKER && !hearing->has_had_model);
    hearing->has_had_model |= has_model(loaded);
}

static struct estimate estimate_of(struct loaded_model *loaded)
{
    if (!has_model(loaded))
        return estimate_blank(ESTIMATE_NO_MODEL, 0);
    if (is_listening(loaded))
        return engine_estimate(loaded->engine);
    struct estimate estimate = estimate_blank(ESTIMATE_UNKNOWN, loaded->model->id);
    snprintf(estimate.message, sizeof estimate.message, "%.*s", ESTIMATE_MESSAGE_BYTES - 1, loaded->mismatch.message);
    return estimate;
}

static void hand_over(struct hearing *hearing)
{
    model_watch_retire(hearing->config.watch, hearing->current);
    hearing->current = hearing->next;
    hearing->next = NULL;
    if (hearing->current)
        hearing->current->voice = hearing->config.voice;
}

/* For a source that has been opened, has had a gap, or is gone. There is no answer to keep up then. */
static void restart_models(struct hearing *hearing)
{
    if (hearing->next)
        hand_over(hearing);
    restart(hearing, hearing->current);
}

static void take_up_offer(struct hearing *hearing)
{
    struct loaded_model *offered = model_watch_take(hearing->config.watch);
    if (!offered)
        return;
    model_watch_retire(hearing->config.watch, hearing->next);
    hearing->next = offered;
    hearing->overlap_frames = 0;
    restart(hearing, offered);
    if (offered->is_blank || !hearing->capture.info || !has_model(hearing->current))
        hand_over(hearing);
}

/* The answer of whichever model is then in use. */
static struct estimate estimate_now(struct hearing *hearing)
{
    const struct estimate current = estimate_of(hearing->current);
    if (!hearing->next)
        return current;
    const struct estimate next = estimate_of(hearing->next);
    const bool would_leave_gap = current.status == ESTIMATE_OK && next.status != ESTIMATE_OK;
    if (would_leave_gap && hearing->overlap_frames < LONGEST_OVERLAP_FRAMES)
        return current;
    hand_over(hearing);
    return next;
}

/* The readings. */

static void post(struct hearing *hearing, struct reading *reading)
{
    const struct loaded_model *loaded = hearing->current;
    reading->lowest_label_deg = has_model(loaded) && calibration_has_degrees(&loaded->model->calibration)
                                    ? loaded->model->calibration.header->lowest_label_deg
                                    : 0;
    reading->estimate.is_tracked = true;
    reading->seq = ++hearing->seq;
    mailbox_post(hearing->config.readings, reading);
}

static void post_blank(struct hearing *hearing, enum estimate_status status)
{
    const int64_t model_id = hearing->current ? hearing->current->stored.id : 0;
    post(hearing, &(struct reading){.time = clock_date(), .estimate = estimate_blank(status, model_id)});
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

static void post_estimate(struct hearing *hearing, struct timespec time)
{
    struct reading reading = {.time = time, .estimate = estimate_now(hearing)};
    const struct loaded_model *loaded = hearing->current;
    reading.restarts = hearing->capture.restarts;
    if (is_listening(loaded)) {
        reading.board = loaded->board;
        engine_gains(loaded->engine, reading.gain_db);
        if (hearing->config.with_likelihood)
            add_likelihood(&reading, loaded->engine);
    }
    fitness_judge(&hearing->fitness, hearing->capture.info, is_calibrated(loaded) ? loaded->stored.microphone : "",
                  &reading);
    post(hearing, &reading);
}

static bool rest_one_beat(const struct hearing *hearing)
{
    return worker_rest(&hearing->worker, (int)lround(1000 / hearing->config.readings_per_s));
}

/* The sound. */

/* start is the date of the sound that comes next. */
static void pass_on_yaws(struct hearing *hearing, struct timespec start)
{
    struct loaded_model *const models[] = {hearing->current, hearing->next};
    for (struct yaw_reading yaw; hearing->config.yaws && mailbox_take(hearing->config.yaws, &yaw);)
        for (size_t i = 0; i < COUNT_OF(models); i++) {
            const double later_s = yaw.time_s - clock_seconds(start);
            if (is_listening(models[i]) && later_s < LATEST_YAW_S)
                engine_turn(models[i]->engine, engine_time_s(models[i]->engine) + later_s, yaw.deg);
        }
}

/* As 'locate --every' counts them, so that the two give the same lines. */
static size_t frames_until_reading(const struct hearing *hearing)
{
    const double due_s = (double)(hearing->capture.beats + 1) * (1 / hearing->config.readings_per_s);
    return (size_t)((uint64_t)llround(due_s * CUE_RATE_HZ) - hearing->capture.frames);
}

static void locate(struct hearing *hearing, struct sound sound, struct timespec end)
{
    struct capture *capture = &hearing->capture;
    if (board_search_hear(&capture->search, sound))
        model_watch_tell_board(hearing->config.watch, capture->search.board, true);
    take_up_offer(hearing);
    pass_on_yaws(hearing, clock_add(end, -(double)sound.frames / CUE_RATE_HZ));
    for (size_t count; sound.frames > 0; sound.samples += count * (size_t)sound.channels) {
        count = MIN(sound.frames, frames_until_reading(hearing));
        if (is_listening(hearing->current))
            engine_feed(hearing->current->engine, sound.samples, count);
        if (is_listening(hearing->next))
            engine_feed(hearing->next->engine, sound.samples, count);
        hearing->overlap_frames += count;
        capture->frames += count;
        sound.frames -= count;
        if (frames_until_reading(hearing) > 0)
            continue;
        capture->beats++;
        post_estimate(hearing, clock_add(end, -(double)sound.frames / CUE_RATE_HZ));
    }
}

/* The source may have moved meanwhile, so the evidence goes. The log gets the 1st, 2nd, 4th, 8th... gap. */
static void bridge_gap(struct hearing *hearing, const struct error *cause)
{
    hearing->gaps++;
    if ((hearing->gaps & (hearing->gaps - 1)) == 0)
        condition_report(&hearing->gap_condition, true, "at least %" PRIu64 " so far (%s)", hearing->gaps,
                         cause->message);
    if (hearing->capture.info->restarts == hearing->capture.restarts && !hearing->next &&
        is_listening(hearing->current))
        engine_resume(hearing->current->engine);
    else
        restart_models(hearing);
    hearing->capture.restarts = hearing->capture.info->restarts;
    post_blank(hearing, has_model(hearing->current) ? ESTIMATE_UNKNOWN : ESTIMATE_NO_MODEL);
    if (hearing->capture.after_gap) /* a card that gives nothing but gaps must not set the pace */
        rest_one_beat(hearing);
}

/* It wakes as seldom as it can: when a reading is due, or else for each hop of the voice. */
static bool hear_block(struct hearing *hearing, struct error *err)
{
    struct capture *capture = &hearing->capture;
    const int rate_hz = capture->info->rate_hz;
    const double wanted = fmax(ceil((double)frames_until_reading(hearing) * rate_hz / CUE_RATE_HZ),
                               capture->resampler.soxr ? SHORTEST_BLOCK_S * rate_hz : 0);
    struct sound block = {capture->block, MIN((size_t)wanted, capture->most_frames), rate_hz, capture->info->channels};
    struct source *source = hearing->config.source;
    struct timespec time;
    const enum pcm_result result = source->read(source, block.samples, block.frames, &time, err);
    if (result == PCM_GAP)
        bridge_gap(hearing, err);
    capture->after_gap = result == PCM_GAP;
    if (result != PCM_OK)
        return result == PCM_GAP;
    fitness_hear(&hearing->fitness, block);
    if (!resampler_convert(&capture->resampler, block.samples, block.frames, &block, err))
        return false;
    locate(hearing, block, clock_add(time, -resampler_delay_s(&capture->resampler)));
    return true;
}

static bool begin_capture(struct hearing *hearing, struct error *err)
{
    struct capture *capture = &hearing->capture;
    const struct pcm_info *info = capture->info;
    const double longest_s =
        hearing->config.voice ? (double)VOICE_HOP_FRAMES / CUE_RATE_HZ : 1 / hearing->config.readings_per_s;
    capture->most_frames = (size_t)ceil(longest_s * info->rate_hz);
    board_search_start(&capture->search, info->board, info->layout);
    model_watch_tell_board(hearing->config.watch, capture->search.board, capture->search.is_sure);
    restart_models(hearing);
    return resampler_open(&capture->resampler, info->rate_hz, CUE_RATE_HZ, info->channels, capture->most_frames, err) &&
           (capture->block = NEW(float, capture->most_frames *(size_t)info->channels, err));
}

static void end_capture(struct hearing *hearing)
{
    resampler_close(&hearing->capture.resampler);
    free(hearing->capture.block);
    hearing->capture = (struct capture){0};
    restart_models(hearing);
    hearing->config.source->close(hearing->config.source);
}

/* The microphone may be a stand-in, which was opened before the board was plugged in. */
static bool has_found_board(struct hearing *hearing)
{
    struct source *source = hearing->config.source;
    if (!source->has_better || (has_model(hearing->current) && is_listening(hearing->current)) ||
        clock_now_s() < hearing->capture.sought_s + SEEK_BOARD_EVERY_S)
        return false;
    hearing->capture.sought_s = clock_now_s();
    return source->has_better(source);
}

/* Returns false if the source cannot be opened or is lost. */
static bool hear_source(struct hearing *hearing, struct error *err)
{
    struct source *source = hearing->config.source;
    take_up_offer(hearing);
    source->calibrated = is_calibrated(hearing->current) ? hearing->current->stored.microphone : NULL;
    if (!(hearing->capture.info = source->open(source, err)))
        return false;
    bool alive = begin_capture(hearing, err);
    while (alive && worker_rest(&hearing->worker, 0) && !has_found_board(hearing))
        alive = hear_block(hearing, err);
    end_capture(hearing);
    return alive || !worker_rest(&hearing->worker, 0);
}

/* For a second. */
static void do_without_source(struct hearing *hearing, const struct error *cause)
{
    fitness_lose_mic(&hearing->fitness, cause);
    model_watch_tell_board(hearing->config.watch, NULL, false);
    for (int beat = 0; beat < hearing->config.readings_per_s; beat++) {
        post_blank(hearing, ESTIMATE_NO_MIC);
        if (hearing->config.yaws)
            mailbox_empty(hearing->config.yaws);
        if (!rest_one_beat(hearing))
            return;
    }
}

static void run(void *context)
{
    struct hearing *hearing = context;
    for (struct error err; worker_rest(&hearing->worker, 0);) {
        if (hear_source(hearing, &err))
            continue;
        if (!hearing->config.source->recording) {
            do_without_source(hearing, &err);
            continue;
        }
        hearing->failure = err;
        mailbox_hang_up(hearing->config.readings);
        break;
    }
    hand_over(hearing);
    hand_over(hearing);
}

struct hearing *hearing_start(const struct hearing_config *config, struct health *health, struct error *err)
{
    struct hearing *hearing = NEW(struct hearing, 1, err);
    if (!hearing)
        return NULL;
    hearing->config = *config;
    fitness_begin(&hearing->fitness, config->source->recording, health);
    health_add(health, "gaps", &hearing->gap_condition);
    if (worker_start(&hearing->worker, (struct worker_job){"pinna-audio", run, hearing, 0}, err))
        return hearing;
    hearing_stop(hearing, err);
    return NULL;
}

bool hearing_stop(struct hearing *hearing, struct error *err)
{
    if (!hearing)
        return true;
    worker_dismiss(&hearing->worker);
    if (hearing->config.source->recording)
        sound_reader_abandon(hearing->config.source->recording);
    worker_stop(&hearing->worker);
    const bool succeeded = !*hearing->failure.message || error_set(err, "%s", hearing->failure.message);
    free(hearing);
    return succeeded;
}
