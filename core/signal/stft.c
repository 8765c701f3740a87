#include "core/signal/stft.h"

#include "core/memory.h"
#include "core/vector.h"

#include <assert.h>
#include <fftw3.h>
#include <math.h>
#include <pthread.h>

struct stft {
    size_t frames;
    float *analysis, *synthesis; /* tapers */
    float power_scale;
    float *samples;
    float complex *spectrum;
    fftwf_plan forward, inverse;
};

/* FFTW's planner is shared by the whole process. */
static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

static void make_tapers(struct stft *stft, const struct stft_config *config)
{
    const size_t frames = stft->frames, hop = config->hop_frames;
    for (size_t n = 0; n < frames; n++) {
        const float root = config->taper == STFT_RECTANGLE ? 1 : sinf((float)(M_PI * (double)n / (double)frames));
        stft->analysis[n] = config->taper == STFT_HANN ? root * root : root;
    }
    stft->power_scale = 1 / vector_dot(stft->analysis, stft->analysis, frames);
    for (size_t phase = 0; phase < hop; phase++) {
        float overlap = 0;
        for (size_t n = phase; n < frames; n += hop)
            overlap += stft->analysis[n] * stft->analysis[n];
        for (size_t n = phase; n < frames && overlap > 0; n += hop)
            stft->synthesis[n] = stft->analysis[n] / (overlap * (float)frames);
    }
}

static void release(void *owner)
{
    struct stft *stft = owner;
    pthread_mutex_lock(&planner);
    fftwf_destroy_plan(stft->forward);
    fftwf_destroy_plan(stft->inverse);
    pthread_mutex_unlock(&planner);
    fftwf_free(stft->samples);
    fftwf_free(stft->spectrum);
}

static bool plan(struct stft *stft)
{
    stft->samples = fftwf_alloc_real(stft->frames);
    stft->spectrum = fftwf_alloc_complex(stft_bins(stft));
    if (!stft->samples || !stft->spectrum)
        return false;
    pthread_mutex_lock(&planner);
    stft->forward = fftwf_plan_dft_r2c_1d((int)stft->frames, stft->samples, stft->spectrum, FFTW_ESTIMATE);
    stft->inverse = fftwf_plan_dft_c2r_1d((int)stft->frames, stft->spectrum, stft->samples, FFTW_ESTIMATE);
    pthread_mutex_unlock(&planner);
    return stft->forward && stft->inverse;
}

struct stft *stft_new(struct pool *pool, struct stft_config config)
{
    const size_t frames = config.window_frames;
    assert(frames >= 4 && frames % 2 == 0 && config.hop_frames >= 1 && config.hop_frames <= frames);
    struct stft *stft = pool_new_owner(pool, sizeof *stft, release);
    if (stft)
        *stft = (struct stft){frames, POOL_NEW(pool, float, frames), .synthesis = POOL_NEW(pool, float, frames)};
    if (!stft || pool->failed || !plan(stft)) {
        pool->failed = true;
        return NULL;
    }
    make_tapers(stft, &config);
    return stft;
}

size_t stft_bins(const struct stft *stft)
{
    return stft->frames / 2 + 1;
}

VECTORISED const float complex *stft_forward(struct stft *stft, const float *samples)
{
    for (size_t n = 0; n < stft->frames; n++)
        stft->samples[n] = stft->analysis[n] * samples[n];
    fftwf_execute(stft->forward);
    return stft->spectrum;
}

VECTORISED void stft_power(struct stft *stft, const float *samples, float *power)
{
    const float *parts = (const float *)stft_forward(stft, samples);
    const float scale = stft->power_scale;
    for (size_t k = 0, bins = stft_bins(stft); k < bins; k++)
        power[k] = scale * (parts[2 * k] * parts[2 * k] + parts[2 * k + 1] * parts[2 * k + 1]);
}

VECTORISED void stft_add_inverse(struct stft *stft, const float complex *spectrum, float *sum)
{
    memmove(stft->spectrum, spectrum, stft_bins(stft) * sizeof *spectrum);
    fftwf_execute(stft->inverse);
    for (size_t n = 0; n < stft->frames; n++)
        sum[n] += stft->synthesis[n] * stft->samples[n];
}
