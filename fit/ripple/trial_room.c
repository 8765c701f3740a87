#include "fit/ripple/trial_room.h"

#include "core/random.h"
#include "core/vector.h"
#include "train/train.h"

#include <err.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>

static struct error error;

static void require(bool done)
{
    if (!done)
        errx(1, "%s", error.message);
}

struct trial_room *trial_room_create(const char *folder, struct simulated_rig_config config, struct simulated_plan plan)
{
    static unsigned stores;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%u.db", folder, stores++);
    struct trial_room *room = NEW(struct trial_room, 1, &error);
    struct simulated_rig *rig = simulated_rig_create(&config, &error);
    require(room && rig);
    *room = (struct trial_room){config, plan, store_open(path, STORE_CREATE, &error),
                                .sounds = NEW(struct trial_sound, TRIAL_ROOM_MOST_SOUNDS, &error)};
    require(room->store && room->sounds && simulated_sweep(rig, room->store, plan, NULL, &error));
    simulated_rig_destroy(rig);
    return room;
}

/* Adds a rumble, which falls by 6 dB an octave from 270 Hz. */
static void add_fan(struct simulated_rig *rig, float gain, float *heard, size_t frames)
{
    static float fan[2 * CUE_RATE_HZ];
    simulated_rig_put(rig, 0, (struct spot){200, 2.3, -0.7});
    simulated_rig_record(rig, NULL, fan, frames);
    for (size_t n = 1; n < frames; n++)
        fan[n] += 0.9F * fan[n - 1];
    vector_add(heard, gain * sqrtf(vector_dot(heard, heard, frames) / vector_dot(fan, fan, frames)), fan, frames);
}

void trial_room_add_sounds(struct trial_room *room, struct simulated_rig_config config, struct sound speech,
                           float fan_gain, size_t count)
{
    struct random random = {config.noise_seed += room->count + 1};
    struct simulated_rig *rig = simulated_rig_create(&config, &error);
    struct analyser *analyser = analyser_create(&error);
    require(rig && analyser);
    for (size_t i = 0; i < count && room->count < TRIAL_ROOM_MOST_SOUNDS; i++) {
        static float heard[2 * CUE_RATE_HZ];
        struct spectrum_sum sum = {0};
        struct trial_sound *sound = &room->sounds[room->count];
        const size_t frames = (1 + i % 2) * CUE_RATE_HZ;
        const size_t start =
            (size_t)random_uniform(&random, 0, (double)(speech.frames - frames - simulated_rig_taps(rig)));
        sound->batch = room->batches;
        sound->azimuth_deg = random_uniform(&random, 0, room->plan.step_deg * (room->plan.angles - 1));
        simulated_rig_place(rig, sound->azimuth_deg);
        simulated_rig_record(rig, i % 2 ? speech.samples + start : NULL, heard, frames);
        if (fan_gain > 0)
            add_fan(rig, fan_gain, heard, frames);
        analyser_feed(analyser, heard, frames, &sum);
        analyser_finish(analyser, &sum);
        room->count += spectrum_from_sum(&sum, EMPHASIS_LOUD, &sound->spectrum);
    }
    room->batches++;
    analyser_destroy(analyser);
    simulated_rig_destroy(rig);
}

void trial_room_solve(struct trial_room *room)
{
    model_destroy(room->model);
    room->model = train(room->store, NULL, &(struct training_set){0}, &error);
    require(room->model && ripple_model_open(model_part(room->model, "ripple"), &room->ripple, &error));
    struct search *search = search_create(&room->ripple, &error);
    require(search);
    for (struct trial_sound *sound = room->sounds; sound < room->sounds + room->count; sound++) {
        struct matches matches;
        observation_start(&sound->observation, &room->ripple, &sound->spectrum, cue_bandwidth_hz(CUE_RATE_HZ));
        search_read(search, &sound->observation, 0);
        search_everywhere(search, &sound->observation, STRETCH_NEAR, &matches);
        sound->match = matches.each[0];
        sound->rival = search_rival(search, &sound->observation, sound->match.likeliest_class);
    }
    search_destroy(search);
}
