#include "sim/simulated_rig.h"

#include "core/angle.h"
#include "core/memory.h"
#include "core/random.h"
#include "core/signal/stft.h"
#include "core/vector.h"

#include <stdlib.h>

struct simulated_rig {
    struct simulated_rig_config config;
    struct random random;
    struct room *room;
    struct stft *transform;
    size_t taps, frames; /* of a response and of a transform */
    float *response;     /* padded with zeros to a transform */
    float complex *transfer, *spectrum;
    float *block;
    float *ringing; /* what the microphone has yet to hear of the sound played so far */
    struct pool pool;
};

struct simulated_rig_config simulated_rig_defaults(uint64_t seed, double rate_hz)
{
    return (struct simulated_rig_config){.room = room_draw(seed, rate_hz),
                                         .radius_m = 2,
                                         .angle_error_deg = 0.1,
                                         .position_error_m = 0.002,
                                         .noise_dbfs = -64,
                                         .noise_seed = ~seed};
}

static struct room *create_room(const struct simulated_rig_config *config, struct error *err)
{
    struct room_config room = config->room;
    for (int axis = 0; axis < 3; axis++) {
        const double centre_m = room.mic_m[axis] + (axis == 2 ? config->height_m : 0);
        const double swing_m = axis == 2 ? 0 : config->radius_m;
        if (!(config->radius_m > 0 && centre_m > swing_m && centre_m + swing_m < room.size_m[axis])) {
            error_set(err, "an arm of %g m at a height of %g m does not fit the simulated room", config->radius_m,
                      config->height_m);
            return NULL;
        }
        room.mic_m[axis] += config->mic_offset_m[axis];
    }
    return room_create(&room, err);
}

static bool allocate(struct simulated_rig *rig, struct error *err)
{
    rig->taps = room_taps(rig->room);
    rig->frames = room_transform_frames(rig->room);
    rig->response = POOL_NEW(&rig->pool, float, rig->frames);
    rig->block = POOL_NEW(&rig->pool, float, rig->frames);
    rig->ringing = POOL_NEW(&rig->pool, float, rig->frames);
    rig->transfer = POOL_NEW(&rig->pool, float complex, rig->frames / 2 + 1);
    rig->spectrum = POOL_NEW(&rig->pool, float complex, rig->frames / 2 + 1);
    rig->transform = stft_create(&(struct stft_config){rig->frames, rig->frames, STFT_RECTANGLE}, err);
    return rig->transform && pool_ok(&rig->pool, err);
}

struct simulated_rig *simulated_rig_create(const struct simulated_rig_config *config, struct error *err)
{
    struct simulated_rig *rig = NEW(struct simulated_rig, 1, err);
    if (!rig)
        return NULL;
    rig->config = *config;
    rig->random.state = config->noise_seed;
    rig->room = create_room(config, err);
    if (!rig->room || !allocate(rig, err)) {
        simulated_rig_destroy(rig);
        return NULL;
    }
    simulated_rig_place(rig, 0);
    return rig;
}

static void put_source(struct simulated_rig *rig, double azimuth_deg, double error_m)
{
    const struct simulated_rig_config *config = &rig->config;
    double source_m[] = {config->radius_m * cos(azimuth_deg * RAD_PER_DEG),
                         config->radius_m * sin(azimuth_deg * RAD_PER_DEG), config->height_m};
    for (int axis = 0; axis < 3; axis++)
        source_m[axis] += config->room.mic_m[axis] + error_m * random_gaussian(&rig->random);
    room_response(rig->room, source_m, rig->response);
    memcpy(rig->transfer, stft_forward(rig->transform, rig->response), (rig->frames / 2 + 1) * sizeof *rig->transfer);
}

void simulated_rig_move(struct simulated_rig *rig, double azimuth_deg)
{
    const double error_deg = rig->config.angle_error_deg * random_gaussian(&rig->random);
    put_source(rig, azimuth_deg + error_deg, rig->config.position_error_m);
}

void simulated_rig_place(struct simulated_rig *rig, double azimuth_deg)
{
    put_source(rig, azimuth_deg, 0);
}

const float *simulated_rig_response(const struct simulated_rig *rig)
{
    return rig->response;
}

size_t simulated_rig_taps(const struct simulated_rig *rig)
{
    return rig->taps;
}

/* One step of overlap-add convolution. */
static void play_block(struct simulated_rig *rig, const float *played, size_t frames)
{
    if (played)
        memcpy(rig->block, played, frames * sizeof(float));
    else
        random_noise(&rig->random, SIMULATED_RIG_LEVEL, rig->block, frames);
    memset(rig->block + frames, 0, (rig->frames - frames) * sizeof(float));
    const float complex *spectrum = stft_forward(rig->transform, rig->block);
    for (size_t k = 0; k <= rig->frames / 2; k++)
        rig->spectrum[k] = spectrum[k] * rig->transfer[k];
    stft_add_inverse(rig->transform, rig->spectrum, rig->ringing);
}

void simulated_rig_stream(struct simulated_rig *rig, const float *played, float *heard, size_t frames)
{
    for (size_t done = 0, count; done < frames; done += count) {
        count = MIN(frames - done, rig->frames - rig->taps);
        play_block(rig, played ? played + done : NULL, count);
        if (heard) {
            random_noise(&rig->random, (float)pow(10, rig->config.noise_dbfs / 20), heard + done, count);
            vector_add(heard + done, 1, rig->ringing, count);
        }
        memmove(rig->ringing, rig->ringing + count, (rig->frames - count) * sizeof(float));
        memset(rig->ringing + rig->frames - count, 0, count * sizeof(float));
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
    stft_destroy(rig->transform);
    pool_release(&rig->pool);
    free(rig);
}
