#include "serve/wanderer.h"

#include "core/clock.h"
#include "core/memory.h"

#include <math.h>

static const double STEP_S = 0.05;     /* between moves */
static const double LONGEST_LAG_S = 1; /* after which it gives up catching up, as a card would */
static const double ROUND_S = 24;

/* What each of the two talkers does until so far into a round. */
struct scene_part {
    double until_s;
    bool speaks[2];
    double turn_deg_s[2];
};

/* They talk at once and walk past each other, and then stand and take turns. */
static const struct scene_part FOR_ARRAY[] = {
    {2, {true, true}, {0, 0}},   {12, {true, true}, {15, -21}}, {14, {true, true}, {0, 0}},
    {18, {false, true}, {0, 0}}, {19, {false, false}, {0, 0}},  {INFINITY, {true, false}, {0, 0}},
};

/* The first walks along the calibrated circle, and the second answers from a place that only its echoes give away. */
static const struct scene_part FOR_ONE_MICROPHONE[] = {
    {2, {true, false}, {0, 0}},   {10, {true, false}, {5, 0}}, {12, {true, false}, {0, 0}},
    {13, {false, false}, {0, 0}}, {23, {false, true}, {0, 0}}, {INFINITY, {false, false}, {0, 0}},
};

static const struct pcm_info *open_room(struct source *source, struct error *err)
{
    struct wanderer *wanderer = (struct wanderer *)source;
    wanderer->rig = simulated_rig_create(&wanderer->config, err);
    wanderer->started_s = clock_now_s() - wanderer->heard_s;
    return wanderer->rig ? &wanderer->info : NULL;
}

static void sound_step(struct wanderer *wanderer, float *samples, size_t frames)
{
    const double duration_s = (double)frames / wanderer->info.rate_hz;
    const struct scene_part *part = wanderer->info.channels > 1 ? FOR_ARRAY : FOR_ONE_MICROPHONE;
    while (part->until_s < fmod(wanderer->heard_s + duration_s / 2, ROUND_S))
        part++;
    for (size_t i = 0; i < COUNT_OF(wanderer->talkers); i++) {
        wanderer->talkers[i].gain = part->speaks[i];
        wanderer->talkers[i].turn_deg_s = part->turn_deg_s[i];
    }
    talkers_play(wanderer->talkers, COUNT_OF(wanderer->talkers), wanderer->rig, frames);
    simulated_rig_listen(wanderer->rig, samples, frames);
    wanderer->heard_s += duration_s;
}

static enum pcm_result read_room(struct source *source, float *samples, size_t frames, struct timespec *time,
                                 struct error *err)
{
    (void)err;
    struct wanderer *wanderer = (struct wanderer *)source;
    const size_t step_frames = (size_t)(STEP_S * wanderer->info.rate_hz);
    for (size_t done = 0; done < frames; done += step_frames)
        sound_step(wanderer, samples + done * (size_t)wanderer->info.channels, MIN(step_frames, frames - done));
    const double early_s = wanderer->started_s + wanderer->heard_s - clock_now_s();
    if (early_s > 0)
        nanosleep(&(struct timespec){(time_t)early_s, (long)(1e9 * fmod(early_s, 1))}, NULL);
    else if (early_s < -LONGEST_LAG_S)
        wanderer->started_s -= early_s;
    *time = clock_date();
    return PCM_OK;
}

static void close_room(struct source *source)
{
    simulated_rig_destroy(((struct wanderer *)source)->rig);
}

struct wanderer wanderer_in(const struct simulated_rig_config *config)
{
    const double rate_hz = config->room.rate_hz;
    const int channels = (int)body_channels(&config->room.body);
    const struct spot on_circle = {30, config->radius_m, config->height_m};
    const struct spot first = channels > 1 ? (struct spot){30, 1.5, 0.7} : on_circle, second = {167.5, 1.2, 0.4};
    return (struct wanderer){.source = {.open = open_room, read_room, close_room},
                             .config = *config,
                             .info = {.card = "Simulated room",
                                      .rate_hz = (int)rate_hz,
                                      .channels = channels,
                                      .layout = channel_layout_all(channels)},
                             .talkers = {talker_at(first, 1, rate_hz), talker_at(second, 2, rate_hz)}};
}
