#include "sim/simulated_scene.h"

#include "core/memory.h"
#include "sound/sound_writer.h"

#include <stdlib.h>

bool simulated_scene_write(struct simulated_rig *rig, struct talker *talkers, size_t count, double seconds,
                           const char *path, struct error *err)
{
    const double rate_hz = simulated_rig_rate_hz(rig);
    const size_t channels = simulated_rig_channels(rig), frames = (size_t)(seconds * rate_hz);
    const size_t ringing_frames = simulated_rig_taps(rig);
    float *samples = memory_new(ringing_frames + frames, channels * sizeof(float), err);
    if (!samples)
        return false;
    talkers_stream(talkers, count, rig, samples, ringing_frames + frames);
    const struct sound sound = {samples + ringing_frames * channels, frames, (int)rate_hz, (int)channels};
    const bool written = sound_file_write(path, sound, REPLACE_NOTHING, err);
    free(samples);
    return written;
}
