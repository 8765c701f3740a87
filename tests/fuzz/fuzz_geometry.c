/* A table of capsules and, after a form feed, one of the yaw. What is accepted must track a sound in finite numbers. */
#include "core/limits.h"
#include "core/random.h"
#include "locate/models.h"
#include "locate/recording.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <string.h>

enum { FRAMES = CUE_RATE_HZ / 4 };

static bool check_estimate(void *context, double time_s, const struct estimate *estimate, struct error *err)
{
    (void)context, (void)time_s, (void)err;
    for (size_t i = 0; i < estimate->source_count; i++)
        assert(isfinite(estimate->sources[i].azimuth_deg + estimate->sources[i].sigma_deg));
    return true;
}

/* Bursts of noise that reach each channel a frame after the one before, or with it. */
static struct sound bursts(int channels)
{
    static float noise[FRAMES + 2], samples[FRAMES * LIMIT_CHANNELS];
    struct random random = {1};
    for (size_t n = 0; n < COUNT_OF(noise); n++)
        noise[n] = (n / 500 % 2 ? 0.1F : 1e-3F) * (float)random_gaussian(&random);
    for (int i = 0; i < FRAMES * channels; i++)
        samples[i] = noise[i / channels + i % channels % 4 / 2] + 1e-3F * (float)random_gaussian(&random);
    return (struct sound){samples, FRAMES, CUE_RATE_HZ, channels};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *yaw = memchr(data, '\f', size);
    const size_t capsule_bytes = yaw ? (size_t)(yaw - data) : size;
    struct error err = {""};
    struct recording_job job = {.every_s = 0.05, .visit = check_estimate};
    const bool has_yaw = yaw && recording_read_yaw(&job, fuzz_file(yaw + 1, size - capsule_bytes - 1), &err);
    struct model *model = array_model_read(fuzz_file(data, capsule_bytes), &err);
    const struct engine_config config = {model, {.playback = NO_PLAYBACK, .turns = has_yaw}, .whole = false};
    const bool done = model && recording_job_open(&job, config, &err) &&
                      recording_run_sound(&job, "bursts", bursts(model->calibration.header->layout.offered), &err);
    assert(model ? done : *err.message);
    recording_job_close(&job);
    model_destroy(model);
    return 0;
}
