#include "serve/wanderer.h"

#include "core/angle.h"
#include "core/clock.h"
#include "core/memory.h"

#include <math.h>
#include <string.h>

/* A round: rest, turn, rest, silence. */
static const double REST_S = 2, TURN_S = 10, SILENCE_S = 2, TURN_DEG_PER_S = 5;
static const double FIRST_DEG = 30, LEAP_DEG = 137.5; /* the golden angle: rounds start evenly round the circle */
static const double STEP_S = 0.05;                    /* between moves */
static const double LONGEST_LAG_S = 1;                /* after which it gives up catching up, as a card would */

/* NaN while it is silent. */
static double azimuth_at(double time_s)
{
    const double round_s = 2 * REST_S + TURN_S + SILENCE_S, round = floor(time_s / round_s);
    const double into_s = time_s - round * round_s, turned_s = fmin(fmax(into_s - REST_S, 0), TURN_S);
    const double way = fmod(round, 2) == 0 ? 1 : -1;
    return into_s < round_s - SILENCE_S ? FIRST_DEG + LEAP_DEG * round + way * TURN_DEG_PER_S * turned_s : NAN;
}

/* The two go opposite ways, so that they cross now and then. Each walks and stands in turn, and drifts in and out. */
static void direct_talkers(struct talker talkers[2], double time_s)
{
    talkers[0].turn_deg_s = fmod(time_s, 12) < 4 ? 0 : 15;
    talkers[1].turn_deg_s = fmod(time_s, 17) < 9 ? 0 : -20;
    for (int i = 0; i < 2; i++)
        talkers[i].spot.distance_m = 1.5 + 0.5 * sin(talkers[i].spot.azimuth_deg * RAD_PER_DEG * (1.3 + i));
}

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
    const double azimuth_deg = azimuth_at(wanderer->heard_s + duration_s / 2);
    if (wanderer->info.channels > 1) {
        direct_talkers(wanderer->talkers, wanderer->heard_s);
        talkers_play(wanderer->talkers, COUNT_OF(wanderer->talkers), wanderer->rig, frames);
        simulated_rig_listen(wanderer->rig, samples, frames);
    } else if (isnan(azimuth_deg)) {
        simulated_rig_listen(wanderer->rig, samples, frames);
    } else {
        simulated_rig_place(wanderer->rig, azimuth_deg);
        simulated_rig_stream(wanderer->rig, NULL, samples, frames);
    }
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
    return (struct wanderer){.source = {open_room, read_room, close_room},
                             .config = *config,
                             .info = {.card = "Simulated room",
                                      .rate_hz = (int)rate_hz,
                                      .channels = channels,
                                      .layout = channel_layout_all(channels)},
                             .talkers = {talker_at((struct spot){FIRST_DEG, 1.5, 0.3}, 1, rate_hz),
                                         talker_at((struct spot){FIRST_DEG + LEAP_DEG, 1.5, 0.1}, 2, rate_hz)}};
}
