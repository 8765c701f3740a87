#include "sim/simulated_sweep.h"

#include "core/memory.h"
#include "db/sweeps.h"
#include "db/takes.h"
#include "sound/sound_writer.h"

#include <math.h>
#include <stdlib.h>

static struct sound record(struct simulated_rig *rig, float *samples, size_t frames)
{
    const struct sound sound = {samples, frames, SIMULATED_SWEEP_RATE_HZ, (int)rig->channels};
    simulated_rig_record(rig, NULL, samples, frames);
    for (size_t i = 0; i < sound_sample_count(sound); i++)
        samples[i] = rintf(samples[i] * 0x1p15F) * 0x1p-15F;
    return sound;
}

static bool store_takes(struct simulated_rig *rig, struct store *store, struct simulated_plan plan, float *samples,
                        const struct progress *progress, struct error *err)
{
    int64_t sweep_id;
    if (!sweeps_add(store, &(struct sweep){.plan = "simulated", .rate_hz = SIMULATED_SWEEP_RATE_HZ}, &sweep_id, err))
        return false;
    const int angles = plan.angles, passes = plan.passes;
    for (int i = 0; i < angles * passes; i++) {
        struct take take = {.sweep_id = sweep_id,
                            .azimuth_deg = i % angles * plan.step_deg,
                            .distance_m = rig->config.radius_m,
                            .pass = i / angles + 1,
                            .origin = "simulated rig"};
        simulated_rig_move(rig, take.azimuth_deg);
        take.sound = record(rig, samples, plan.frames);
        if (!takes_add(store, &take, err))
            return false;
        progress_report(progress, "Sweeping a simulated room", (size_t)i + 1, (size_t)angles * (size_t)passes);
    }
    return sweeps_finish(store, sweep_id, err);
}

bool simulated_sweep(struct simulated_rig *rig, struct store *store, struct simulated_plan plan,
                     const struct progress *progress, struct error *err)
{
    float *samples = NEW(float, rig->channels *plan.frames, err);
    const bool stored = samples && store_begin_writing(store, err) &&
                        store_end(store, store_takes(rig, store, plan, samples, progress, err), err);
    free(samples);
    return stored;
}

bool simulated_scene_write(struct simulated_rig *rig, struct talker *talkers, size_t count, double seconds,
                           const char *path, struct error *err)
{
    const double rate_hz = rig->config.room.rate_hz;
    const size_t channels = rig->channels, frames = (size_t)(seconds * rate_hz);
    const size_t ringing_frames = rig->taps;
    float *samples = memory_new(ringing_frames + frames, channels * sizeof(float), err);
    if (!samples)
        return false;
    talkers_stream(talkers, count, rig, samples, ringing_frames + frames);
    const struct sound sound = {samples + ringing_frames * channels, frames, (int)rate_hz, (int)channels};
    const bool written = sound_file_write(path, sound, REPLACE_NOTHING, err);
    free(samples);
    return written;
}
