#include "acquire/renderer.h"

#include "core/cue.h"
#include "core/memory.h"
#include "core/random.h"
#include "core/signal/stft.h"
#include "core/vector.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static const float PEAK = 0.25F;
enum { LOWEST_HZ = 20 };

/* The noise repeats with a period that is no shorter than the response. So one circular convolution gives the steady
 * state, whatever delay the response has. Leaving out its higher bins lowers the rate. */
struct renderer {
    int response_rate_hz;
    size_t period_s;
    struct stft *forward, *inverse; /* at the response's rate, and at the sound's */
    struct pool pool;
    float *period;
    float complex *noise, *spectrum;
    struct sound sound;
};

struct renderer *renderer_create(struct error *err)
{
    return NEW(struct renderer, 1, err);
}

static void release(struct renderer *renderer)
{
    stft_destroy(renderer->forward);
    stft_destroy(renderer->inverse);
    pool_release(&renderer->pool);
    *renderer = (struct renderer){0};
}

void renderer_destroy(struct renderer *renderer)
{
    if (renderer)
        release(renderer);
    free(renderer);
}

static struct stft *transform_of(size_t frames, struct error *err)
{
    return stft_create(&(struct stft_config){frames, frames, STFT_RECTANGLE}, err);
}

static bool prepare(struct renderer *renderer, struct sound response, struct error *err)
{
    const size_t period_s = (response.frames / (size_t)response.rate_hz / RENDERER_SECONDS + 1) * RENDERER_SECONDS;
    if (renderer->inverse && renderer->period_s == period_s && renderer->response_rate_hz == response.rate_hz &&
        renderer->sound.channels == response.channels)
        return true;
    release(renderer);
    const int rate_hz = MIN(response.rate_hz, CUE_RATE_HZ);
    const size_t frames = period_s * (size_t)rate_hz, response_frames = period_s * (size_t)response.rate_hz;
    renderer->response_rate_hz = response.rate_hz;
    renderer->period_s = period_s;
    renderer->period = POOL_NEW(&renderer->pool, float, response_frames);
    renderer->noise = POOL_NEW(&renderer->pool, float complex, frames / 2 + 1);
    renderer->spectrum = POOL_NEW(&renderer->pool, float complex, frames / 2 + 1);
    renderer->sound = (struct sound){NULL, RENDERER_SECONDS * (size_t)rate_hz, rate_hz, response.channels};
    renderer->sound.samples = POOL_NEW(&renderer->pool, float, sound_sample_count(renderer->sound));
    return pool_ok(&renderer->pool, err) && (renderer->forward = transform_of(response_frames, err)) &&
           (renderer->inverse = transform_of(frames, err));
}

static void delay(float complex *spectrum, size_t bins, double periods)
{
    const double complex step = cexp(-2 * M_PI * I * periods);
    double complex turn = 1;
    for (size_t bin = 0; bin < bins; bin++, turn *= step)
        spectrum[bin] *= (float complex)turn;
}

static void render_channel(struct renderer *renderer, struct sound response, int channel, double delay_frames)
{
    const size_t frames = renderer->period_s * (size_t)response.rate_hz, bins = stft_bins(renderer->inverse);
    memset(renderer->period, 0, frames * sizeof(float));
    sound_keep_channels(response, UINT64_C(1) << channel, renderer->period);
    const float complex *gain = stft_forward(renderer->forward, renderer->period);
    for (size_t bin = 0; bin < bins; bin++)
        renderer->spectrum[bin] = gain[bin] * renderer->noise[bin];
    if (delay_frames != 0)
        delay(renderer->spectrum, bins, delay_frames / (double)frames);
    memset(renderer->period, 0, response.frames * sizeof(float));
    stft_add_inverse(renderer->inverse, renderer->spectrum, renderer->period);
    for (size_t frame = 0; frame < renderer->sound.frames; frame++)
        renderer->sound.samples[frame * (size_t)response.channels + (size_t)channel] = renderer->period[frame];
}

/* False if it is silent. */
VECTORISED static bool fit_into_16_bits(struct sound sound)
{
    const size_t count = sound_sample_count(sound);
    float peak = 0;
#pragma omp simd reduction(max : peak)
    for (size_t i = 0; i < count; i++)
        peak = MAX(peak, fabsf(sound.samples[i]));
    const float gain = PEAK * 0x1p15F / peak;
    for (size_t i = 0; i < count; i++)
        sound.samples[i] = rintf(sound.samples[i] * gain) * 0x1p-15F;
    return isfinite(gain);
}

/* Gaussian, and not of exact power in each bin, because training takes the takes' errors to be independent. Bins below
 * LOWEST_HZ stay empty, since an offset in the response would outweigh all else. */
static void draw_noise(struct renderer *renderer, struct response response)
{
    struct random random = {XXH3_64bits(response.sound.samples, sound_sample_count(response.sound) * sizeof(float))};
    const size_t first = LOWEST_HZ * renderer->period_s, end = stft_bins(renderer->inverse) - 1;
    random_noise(&random, 1, (float *)(renderer->noise + first), 2 * (end - first));
    for (size_t bin = first; response.pink && bin < end; bin++)
        renderer->noise[bin] *= sqrtf((float)bin / (float)end);
}

bool renderer_run(struct renderer *renderer, struct response response, struct sound *rendered, struct error *err)
{
    if (!prepare(renderer, response.sound, err))
        return false;
    draw_noise(renderer, response);
    for (int channel = 0; channel < response.sound.channels; channel++)
        render_channel(renderer, response.sound, channel, response.delay_frames[channel]);
    *rendered = renderer->sound;
    return fit_into_16_bits(*rendered) || error_set(err, "the response is silent");
}
