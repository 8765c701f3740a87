/* A table of capsules and, after a form feed, one of the yaw. What is accepted must track a sound in finite numbers. */
#include "core/limits.h"
#include "core/random.h"
#include "locate/models.h"
#include "locate/recording.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <string.h>

enum { FRAMES = CUE_RATE_HZ / 4 };

static bool check_line(void *context, const pinna_line *line, struct error *err)
{
    (void)context, (void)err;
    for (size_t i = 0; i < line->source_count; i++)
        assert(isfinite(line->sources[i].azimuth_deg + line->sources[i].sigma_deg));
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
    struct model *model = array_model_read(fuzz_file(data, capsule_bytes), &err);
    const struct locator_config config = {model, {.playback = NO_PLAYBACK, .turns = yaw}, .every_s = 0.05};
    pinna_locator *locator = model ? locator_create(&config, &err) : NULL;
    const bool accepted =
        locator && (!yaw || locator_read_yaw(locator, fuzz_file(yaw + 1, size - capsule_bytes - 1), &err));
    const bool done =
        accepted && recording_run_sound(locator, "bursts", bursts(model->calibration.header->layout.offered),
                                        (struct result_reader){.take_line = check_line}, &err);
    assert(accepted ? done : *err.message && (!model || locator));
    pinna_locator_destroy(locator);
    model_destroy(model);
    return 0;
}
