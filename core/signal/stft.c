#include "core/signal/stft.h"

#include "core/memory.h"
#include "core/vector.h"

#include <fftw3.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

struct stft {
    size_t frames;
    float *analysis, *synthesis; /* tapers */
    float power_scale;
    float *samples;
    float complex *spectrum;
    fftwf_plan forward, inverse;
    struct pool pool;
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

static bool plan(struct stft *stft, struct error *err)
{
    stft->samples = fftwf_alloc_real(stft->frames);
    stft->spectrum = fftwf_alloc_complex(stft_bins(stft));
    if (!stft->samples || !stft->spectrum)
        return error_set(err, "out of memory");
    pthread_mutex_lock(&planner);
    stft->forward = fftwf_plan_dft_r2c_1d((int)stft->frames, stft->samples, stft->spectrum, FFTW_ESTIMATE);
    stft->inverse = fftwf_plan_dft_c2r_1d((int)stft->frames, stft->spectrum, stft->samples, FFTW_ESTIMATE);
    pthread_mutex_unlock(&planner);
    return (stft->forward && stft->inverse) || error_set(err, "stft: no transform of %zu frames", stft->frames);
}

struct stft *stft_create(const struct stft_config *config, struct error *err)
{
    const size_t frames = config->window_frames;
    if (frames < 4 || frames % 2 || config->hop_frames < 1 || config->hop_frames > frames) {
        error_set(err,
                  "stft: the window is %zu frames and the hop %zu; the window must be even and at least 4, and "
                  "the hop 1 to a window",
                  frames, config->hop_frames);
        return NULL;
    }
    struct stft *stft = NEW(struct stft, 1, err);
    if (!stft)
        return NULL;
    stft->frames = frames;
    stft->analysis = POOL_NEW(&stft->pool, float, frames);
    stft->synthesis = POOL_NEW(&stft->pool, float, frames);
    if (!pool_ok(&stft->pool, err) || !plan(stft, err)) {
        stft_destroy(stft);
        return NULL;
    }
    make_tapers(stft, config);
    return stft;
}

static void release(void *owner)
{
    stft_destroy(*(struct stft **)owner);
}

struct stft *stft_new(struct pool *pool, struct stft_config config)
{
    struct stft **owner = pool_new_owner(pool, sizeof(struct stft *), release);
    if (owner && (*owner = stft_create(&config, &(struct error){""})))
        return *owner;
    pool->failed = true;
    return NULL;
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

void stft_destroy(struct stft *stft)
{
    if (!stft)
        return;
    pthread_mutex_lock(&planner);
    fftwf_destroy_plan(stft->forward);
    fftwf_destroy_plan(stft->inverse);
    pthread_mutex_unlock(&planner);
    fftwf_free(stft->samples);
    fftwf_free(stft->spectrum);
    pool_release(&stft->pool);
    free(stft);
}
