#include "sim/simulated_rig.h"

#include "core/angle.h"
#include "core/memory.h"
#include "core/random.h"
#include "core/signal/stft.h"
#include "core/vector.h"

#include <stdlib.h>

static const double WALL_CLEARANCE_M = 0.2, NEAREST_M = 0.3;

struct simulated_rig_config simulated_rig_defaults(uint64_t seed, double rate_hz)
{
    return (struct simulated_rig_config){.room = room_draw(seed, rate_hz),
                                         .radius_m = 2,
                                         .angle_error_deg = 0.1,
                                         .position_error_m = 0.002,
                                         .noise_dbfs = -64,
                                         .noise_seed = ~seed};
}

static bool allocate(struct simulated_rig *rig, struct error *err)
{
    rig->taps = room_taps(rig->room);
    rig->frames = room_transform_frames(rig->room);
    rig->bins = rig->frames / 2 + 1;
    rig->channels = body_channels(&rig->config.room.body);
    rig->responses = POOL_NEW(&rig->pool, float, rig->channels * rig->frames);
    rig->block = POOL_NEW(&rig->pool, float, rig->frames);
    rig->ringing = POOL_NEW(&rig->pool, float, rig->channels * rig->frames);
    rig->transfers = POOL_NEW(&rig->pool, float complex, rig->bins * rig->channels * SIMULATED_RIG_SOURCES);
    rig->played = POOL_NEW(&rig->pool, float complex, rig->bins);
    rig->spectrum = POOL_NEW(&rig->pool, float complex, rig->bins);
    rig->transform = stft_new(&rig->pool, (struct stft_config){rig->frames, rig->frames, STFT_RECTANGLE});
    return pool_ok(&rig->pool, err);
}

struct simulated_rig *simulated_rig_create(const struct simulated_rig_config *config, struct error *err)
{
    struct simulated_rig *rig = NEW(struct simulated_rig, 1, err);
    if (!rig)
        return NULL;
    rig->config = *config;
    rig->random.state = config->noise_seed;
    struct room_config room = config->room;
    for (int axis = 0; axis < 3; axis++)
        room.mic_m[axis] += config->mic_offset_m[axis];
    rig->room = room_create(&room, err);
    if (!rig->room || !allocate(rig, err)) {
        simulated_rig_destroy(rig);
        return NULL;
    }
    simulated_rig_place(rig, 0);
    return rig;
}

static float complex *transfer_of(const struct simulated_rig *rig, size_t source, size_t capsule)
{
    return rig->transfers + (source * rig->channels + capsule) * rig->bins;
}

static void put_source(struct simulated_rig *rig, size_t source, struct spot spot, const double error_m[3])
{
    double source_m[] = {spot.distance_m * cos(spot.azimuth_deg * RAD_PER_DEG),
                         spot.distance_m * sin(spot.azimuth_deg * RAD_PER_DEG), spot.height_m};
    for (int axis = 0; axis < 3; axis++)
        source_m[axis] += rig->config.room.mic_m[axis] + error_m[axis];
    for (size_t capsule = 0; capsule < rig->channels; capsule++) {
        float *response = rig->responses + capsule * rig->frames;
        room_response(rig->room, source_m, capsule, response);
        memcpy(transfer_of(rig, source, capsule), stft_forward(rig->transform, response),
               rig->bins * sizeof(float complex));
    }
    rig->spots[source] = spot;
}

static void turn_arm(struct simulated_rig *rig, double azimuth_deg, double deviation_m)
{
    double error_m[3];
    for (int axis = 0; axis < 3; axis++)
        error_m[axis] = deviation_m * random_gaussian(&rig->random);
    put_source(rig, 0, (struct spot){azimuth_deg, rig->config.radius_m, rig->config.height_m}, error_m);
}

void simulated_rig_move(struct simulated_rig *rig, double azimuth_deg)
{
    const double error_deg = rig->config.angle_error_deg * random_gaussian(&rig->random);
    turn_arm(rig, azimuth_deg + error_deg, rig->config.position_error_m);
}

void simulated_rig_place(struct simulated_rig *rig, double azimuth_deg)
{
    turn_arm(rig, azimuth_deg, 0);
}

static struct spot within_walls(const struct room_config *room, struct spot spot)
{
    const double heading[] = {cos(spot.azimuth_deg * RAD_PER_DEG), sin(spot.azimuth_deg * RAD_PER_DEG)};
    spot.distance_m = fmax(spot.distance_m, NEAREST_M);
    for (int axis = 0; axis < 2; axis++) {
        const double to_wall_m = heading[axis] > 0 ? room->size_m[axis] - room->mic_m[axis] : room->mic_m[axis];
        spot.distance_m = fmin(spot.distance_m, (to_wall_m - WALL_CLEARANCE_M) / fabs(heading[axis]));
    }
    spot.height_m = fmin(fmax(spot.height_m, WALL_CLEARANCE_M - room->mic_m[2]),
                         room->size_m[2] - room->mic_m[2] - WALL_CLEARANCE_M);
    return spot;
}

void simulated_rig_put(struct simulated_rig *rig, size_t source, struct spot spot)
{
    const struct spot now = rig->spots[source], next = within_walls(&rig->config.room, spot);
    if (next.azimuth_deg != now.azimuth_deg || next.distance_m != now.distance_m || next.height_m != now.height_m)
        put_source(rig, source, next, (double[3]){0});
}

/* One step of overlap-add convolution. */
void simulated_rig_play(struct simulated_rig *rig, size_t source, size_t frames)
{
    memset(rig->block + frames, 0, (rig->frames - frames) * sizeof(float));
    memcpy(rig->played, stft_forward(rig->transform, rig->block), rig->bins * sizeof *rig->played);
    for (size_t capsule = 0; capsule < rig->channels; capsule++) {
        const float complex *transfer = transfer_of(rig, source, capsule);
        for (size_t k = 0; k < rig->bins; k++)
            rig->spectrum[k] = rig->played[k] * transfer[k];
        stft_add_inverse(rig->transform, rig->spectrum, rig->ringing + capsule * rig->frames);
    }
}

void simulated_rig_listen(struct simulated_rig *rig, float *heard, size_t frames)
{
    if (heard)
        random_noise(&rig->random, (float)pow(10, rig->config.noise_dbfs / 20), heard, frames * rig->channels);
    for (size_t capsule = 0; capsule < rig->channels; capsule++) {
        float *ringing = rig->ringing + capsule * rig->frames;
        for (size_t n = 0; heard && n < frames; n++)
            heard[n * rig->channels + capsule] += ringing[n];
        memmove(ringing, ringing + frames, (rig->frames - frames) * sizeof(float));
        memset(ringing + rig->frames - frames, 0, frames * sizeof(float));
    }
}

void simulated_rig_stream(struct simulated_rig *rig, const float *played, float *heard, size_t frames)
{
    for (size_t done = 0, count; done < frames; done += count) {
        count = MIN(frames - done, rig->frames - rig->taps);
        if (played)
            memcpy(rig->block, played + done, count * sizeof(float));
        else
            random_noise(&rig->random, SIMULATED_RIG_LEVEL, rig->block, count);
        simulated_rig_play(rig, 0, count);
        simulated_rig_listen(rig, heard ? heard + done * rig->channels : NULL, count);
    }
}

void simulated_rig_record(struct simulated_rig *rig, const float *played, float *heard, size_t frames)
{
    simulated_rig_stream(rig, played, NULL, rig->taps);
    simulated_rig_stream(rig, played ? played + rig->taps : NULL, heard, frames);
}

void simulated_rig_destroy(struct simulated_rig *rig)
{
    if (!rig)
        return;
    room_destroy(rig->room);
    pool_release(&rig->pool);
    free(rig);
}
