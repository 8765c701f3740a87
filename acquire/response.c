#include "acquire/response.h"

#include "core/cue.h"
#include "core/limits.h"
#include "core/memory.h"
#include "core/random.h"
#include "core/signal/stft.h"
#include "core/vector.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

/* An impulse response has one millisecond that stands out tenfold in power: from a quarter of the rest, from all that
 * comes more than RISE_MS before it, and from all that comes more than DECAY_MS after it. */
enum { RISE_MS = 30, DECAY_MS = 100, PROMINENCE = 10 };

/* So has a recording with a click in it. But a response goes on ringing after the click has ended, at several times the
 * power of its last quarter; or, from a room without echoes, its peak is 45 dB above that. */
enum { CLICK_MS = 10, RINGING = 4, PEAK_OVER_FLOOR = 30000 };

/* What is kept around that millisecond. A room that rings for 3 s has fallen by 30 dB at the end. */
enum { KEPT_BEFORE_MS = 100, KEPT_AFTER_MS = 1500 };

/* A sweep passes through each of these bands, which are half an octave wide. Band 0 holds everything below them. */
enum { BANDS = 8, WINDOW_MS = 16, SWEEP_CREST = 5 };
static const double FIRST_BAND_HZ = 500;

static const float PEAK = 0.25F;
enum { LOWEST_HZ = 20 };

static size_t frames_in_ms(struct sound sound, size_t ms)
{
    return ms * (size_t)(sound.rate_hz / 1000);
}

/* Of the samples' differences, so that an offset and rumble count for nothing. */
static float energy_at_ms(struct sound sound, size_t ms)
{
    const size_t step = (size_t)sound.channels, first = MAX(frames_in_ms(sound, ms), 1) * step;
    const size_t end = MIN(frames_in_ms(sound, ms + 1), sound.frames) * step;
    float energy = 0;
#pragma omp simd reduction(+ : energy)
    for (size_t i = first; i < end; i++)
        energy += (sound.samples[i] - sound.samples[i - step]) * (sound.samples[i] - sound.samples[i - step]);
    return energy;
}

static size_t loudest_ms(struct sound sound)
{
    size_t loudest = 0;
    float most = 0;
    for (size_t ms = 0; frames_in_ms(sound, ms) < sound.frames; ms++) {
        const float energy = energy_at_ms(sound, ms);
        loudest = energy > most ? ms : loudest;
        most = MAX(most, energy);
    }
    return loudest;
}

static bool stands_out(struct sound sound, size_t peak_ms)
{
    const float bound = energy_at_ms(sound, peak_ms) / PROMINENCE;
    size_t ms = 0, faint = 0;
    for (; frames_in_ms(sound, ms) < sound.frames; ms++) {
        const bool is_faint = energy_at_ms(sound, ms) < bound;
        if (!is_faint && (ms + RISE_MS < peak_ms || ms > peak_ms + DECAY_MS))
            return false;
        faint += is_faint;
    }
    return 4 * faint > ms;
}

static float mean_energy(struct sound sound, size_t first_ms, size_t end_ms)
{
    float sum = 0;
    for (size_t ms = first_ms; ms < end_ms; ms++)
        sum += energy_at_ms(sound, ms);
    return sum / (float)(end_ms - first_ms);
}

static bool is_click_in_steady_sound(struct sound sound, size_t peak_ms)
{
    const size_t length_ms = sound.frames / frames_in_ms(sound, 1);
    if (length_ms < LIMIT_SHORTEST_MS)
        return false;
    const float floor = mean_energy(sound, length_ms - length_ms / 4, length_ms);
    return mean_energy(sound, peak_ms + CLICK_MS, peak_ms + DECAY_MS) < RINGING * floor &&
           energy_at_ms(sound, peak_ms) < PEAK_OVER_FLOOR * floor;
}

struct sound excitation_trim_impulse(struct sound response)
{
    const size_t peak_ms = loudest_ms(response);
    const size_t first = frames_in_ms(response, peak_ms - MIN(peak_ms, KEPT_BEFORE_MS));
    response.frames = MIN(response.frames, frames_in_ms(response, peak_ms + KEPT_AFTER_MS)) - first;
    response.samples += first * (size_t)response.channels;
    return response;
}

struct sweep_band {
    double peak, sum;
    double weight, weighted_time; /* the weights are squared powers, so that noise and ringing count for little */
    bool led;                     /* it was the strongest band at its peak */
};

static void note_window(struct sweep_band bands[BANDS], size_t window, const float *power, size_t bins, double bin_hz)
{
    double powers[BANDS] = {0}, strongest = 0;
    for (size_t band = 0, bin = 2; band < BANDS; band++) {
        for (const double top_hz = FIRST_BAND_HZ * exp2((double)band / 2); bin < bins && (double)bin * bin_hz < top_hz;)
            powers[band] += power[bin++];
        strongest = MAX(strongest, powers[band]);
    }
    for (size_t band = 0; band < BANDS; band++) {
        bands[band].sum += powers[band];
        bands[band].weight += powers[band] * powers[band];
        bands[band].weighted_time += powers[band] * powers[band] * (double)window;
        if (powers[band] > bands[band].peak) {
            bands[band].peak = powers[band];
            bands[band].led = powers[band] == strongest;
        }
    }
}

/* In a sweep each band has its moment, in which it is far above its own mean and above all the others. */
static bool is_sweep(const struct sweep_band bands[BANDS], size_t windows)
{
    size_t heard = 0, swept = 0;
    for (size_t band = 1; band < BANDS; band++) {
        heard += bands[band].peak > 0;
        swept += bands[band].led && bands[band].peak * (double)windows > SWEEP_CREST * bands[band].sum;
    }
    return swept >= 4 && swept + 1 >= heard;
}

static double time_between(const struct sweep_band *low, const struct sweep_band *high)
{
    return fabs(high->weighted_time / high->weight - low->weighted_time / low->weight);
}

/* An exponential sweep takes as long for a high octave as for one an octave and a half below; a linear one takes 2.8
 * times as long. */
static enum excitation kind_of_sweep(const struct sweep_band bands[BANDS])
{
    const double ratio = time_between(&bands[4], &bands[6]) / time_between(&bands[1], &bands[3]);
    return ratio > sqrt(2.8) ? EXCITATION_LINEAR_SWEEP : EXCITATION_EXPONENTIAL_SWEEP;
}

static void mix(struct sound sound, size_t first, size_t frames, float *mono)
{
    const float *samples = sound.samples + first * (size_t)sound.channels;
    for (size_t frame = 0; frame < frames; frame++) {
        mono[frame] = 0;
        for (int channel = 0; channel < sound.channels; channel++)
            mono[frame] += *samples++;
    }
}

bool excitation_of(struct sound sound, enum excitation *excitation, struct error *err)
{
    *excitation = EXCITATION_IMPULSE;
    const size_t peak_ms = loudest_ms(sound);
    if (stands_out(sound, peak_ms) && !is_click_in_steady_sound(sound, peak_ms))
        return true;
    const size_t frames = frames_in_ms(sound, WINDOW_MS);
    struct pool pool = {0};
    float *mono = POOL_NEW(&pool, float, frames), *power = POOL_NEW(&pool, float, frames);
    struct stft *stft = stft_new(&pool, (struct stft_config){frames, frames, STFT_HANN});
    const bool examined = pool_ok(&pool, err);
    struct sweep_band bands[BANDS] = {0};
    size_t windows = 0;
    for (size_t first = 0; examined && first + frames <= sound.frames; first += frames / 2, windows++) {
        mix(sound, first, frames, mono);
        stft_power(stft, mono, power);
        note_window(bands, windows, power, stft_bins(stft), sound.rate_hz / (double)frames);
    }
    *excitation = is_sweep(bands, windows) ? kind_of_sweep(bands) : EXCITATION_OTHER;
    pool_release(&pool);
    return examined;
}

void renderer_release(struct renderer *renderer)
{
    pool_release(&renderer->pool);
    *renderer = (struct renderer){0};
}

/* The noise repeats with a period that is no shorter than the response. So one circular convolution gives the steady
 * state, whatever delay the response has. Leaving out its higher bins lowers the rate. */
static bool prepare(struct renderer *renderer, struct sound response, struct error *err)
{
    const size_t period_s = (response.frames / (size_t)response.rate_hz / RENDERER_SECONDS + 1) * RENDERER_SECONDS;
    if (renderer->inverse && renderer->period_s == period_s && renderer->response_rate_hz == response.rate_hz &&
        renderer->sound.channels == response.channels)
        return true;
    renderer_release(renderer);
    const int rate_hz = MIN(response.rate_hz, CUE_RATE_HZ);
    const size_t frames = period_s * (size_t)rate_hz, response_frames = period_s * (size_t)response.rate_hz;
    renderer->response_rate_hz = response.rate_hz;
    renderer->period_s = period_s;
    renderer->period = POOL_NEW(&renderer->pool, float, response_frames);
    renderer->noise = POOL_NEW(&renderer->pool, float complex, frames / 2 + 1);
    renderer->spectrum = POOL_NEW(&renderer->pool, float complex, frames / 2 + 1);
    renderer->sound = (struct sound){NULL, RENDERER_SECONDS * (size_t)rate_hz, rate_hz, response.channels};
    renderer->sound.samples = POOL_NEW(&renderer->pool, float, sound_sample_count(renderer->sound));
    renderer->forward =
        stft_new(&renderer->pool, (struct stft_config){response_frames, response_frames, STFT_RECTANGLE});
    renderer->inverse = stft_new(&renderer->pool, (struct stft_config){frames, frames, STFT_RECTANGLE});
    return pool_ok(&renderer->pool, err);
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
