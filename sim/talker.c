#include "sim/talker.h"

#include "core/memory.h"
#include "core/vector.h"

static const double STEP_S = 0.04;

struct talker talker_at(struct spot spot, uint64_t seed, double rate_hz)
{
    return (struct talker){.spot = spot, .gain = 1, .voice = voice_draw(seed, rate_hz)};
}

static void utter(struct talker *talker, float *samples, size_t frames)
{
    if (talker->sound == TALKER_VOICE)
        voice_speak(&talker->voice, samples, frames);
    else if (talker->sound == TALKER_NOISE)
        random_noise(&talker->voice.random, 1, samples, frames);
    else
        for (size_t n = 0; n < frames; n++)
            samples[n] = talker->recording[(talker->played_frames + n) % talker->recording_frames];
    talker->played_frames += frames;
    vector_scale(samples, (float)talker->gain * (talker->sound == TALKER_RECORDING ? 1 : SIMULATED_RIG_LEVEL), frames);
}

static void walk(struct talker *talker, double duration_s)
{
    talker->spot.azimuth_deg += talker->turn_deg_s * duration_s;
    talker->spot.distance_m += talker->recede_m_s * duration_s;
}

void talkers_play(struct talker *talkers, size_t count, struct simulated_rig *rig, size_t frames)
{
    for (size_t i = 0; i < count; i++) {
        struct talker *talker = &talkers[i];
        const double duration_s = (double)frames / talker->voice.rate_hz;
        walk(talker, duration_s / 2);
        if (talker->gain != 0) {
            simulated_rig_put(rig, i + 1, talker->spot);
            utter(talker, rig->block, frames);
            simulated_rig_play(rig, i + 1, frames);
        }
        walk(talker, duration_s / 2);
    }
}

void talkers_stream(struct talker *talkers, size_t count, struct simulated_rig *rig, float *heard, size_t frames)
{
    const size_t step_frames = (size_t)(STEP_S * rig->config.room.rate_hz);
    for (size_t done = 0; done < frames; done += step_frames) {
        const size_t step = MIN(step_frames, frames - done);
        talkers_play(talkers, count, rig, step);
        simulated_rig_listen(rig, heard + done * rig->channels, step);
    }
}
