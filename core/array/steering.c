#include "core/array/steering.h"

#include "core/angle.h"

/* The share of a capsule's sound that is its own hiss, or that the model gets wrong. Whitening would magnify it. */
#define LEARNT_MISFIT 0.02F
#define ASSUMED_MISFIT 0.3F
#define LEARNT_CLARITY 0.93F
#define ASSUMED_CLARITY 0.87F

struct spectra spectra_new(struct pool *pool, struct bin_range bins, size_t channels, size_t hop_frames,
                           enum stft_taper taper)
{
    return (struct spectra){bins, framer_new(pool, channels, bins.window_frames, hop_frames),
                            stft_new(pool, (struct stft_config){bins.window_frames, hop_frames, taper})};
}

VECTORISED void spectra_transform(struct spectra *spectra, const size_t *channel, size_t channels, cpack *x)
{
    for (size_t m = 0; m < channels; m++) {
        const float complex *bins = stft_forward(spectra->stft, framer_window(&spectra->framer, channel[m]));
        for (size_t p = 0; p < spectra->bins.packs; p++)
            x[p * channels + m] = cpack_load(bins + spectra->bins.first + p * PACK);
    }
}

bool steering_create(struct pool *pool, const struct array_model *model, struct bin_range bins,
                     struct steering *steering, struct error *err)
{
    *steering = (struct steering){
        model,
        bins,
        .remainder = POOL_NEW(pool, cpack, bins.packs * model->channels * model->harmonics),
        .diffuse = POOL_NEW(pool, cpack, bins.packs * triangle(model->channels)),
        .metric = POOL_NEW(pool, cpack, bins.packs * triangle(model->channels)),
    };
    if (!pool_ok(pool, err))
        return false;
    steering_use(steering, ARRAY_ALL_CHANNELS);
    return true;
}

/* One pack of a row that the model has at its own bins. */
static cpack interpolate(struct bin_range bins, size_t p, const float complex *row)
{
    if (bins.window_frames == ARRAY_WINDOW_FRAMES)
        return cpack_load(row + p * PACK + bins.first - ARRAY_FIRST_BIN);
    float complex values[PACK];
    for (size_t lane = 0; lane < PACK; lane++) {
        const float bin = (float)((bins.first + p * PACK + lane) * ARRAY_WINDOW_FRAMES) / (float)bins.window_frames;
        const float at = smaller(larger(bin - ARRAY_FIRST_BIN, 0), ARRAY_BINS - 1);
        const size_t before = MIN((size_t)at, ARRAY_BINS - 2);
        values[lane] = row[before] + (at - (float)before) * (row[before + 1] - row[before]);
    }
    return cpack_load(values);
}

void steering_use(struct steering *steering, uint32_t capsules)
{
    const struct array_model *model = steering->model;
    size_t channels = 0;
    for (size_t m = 0; m < model->channels; m++)
        if (capsules >> m & 1)
            steering->capsule[channels++] = m;
    steering->channels = channels;
    steering->clarity = model->header->traits & ARRAY_LEARNT ? LEARNT_CLARITY : ASSUMED_CLARITY;
    const float misfit = model->header->traits & ARRAY_LEARNT ? LEARNT_MISFIT : ASSUMED_MISFIT;
    cpack *remainder = steering->remainder;
    for (size_t p = 0; p < steering->bins.packs; p++) {
        cpack *diffuse = steering->diffuse + p * triangle(channels);
        for (size_t i = 0; i < channels; i++) {
            for (size_t t = 0; t < model->harmonics; t++)
                *remainder++ = interpolate(steering->bins, p, array_remainder(model, steering->capsule[i], t));
            for (size_t j = 0; j <= i; j++)
                diffuse[triangle(i) + j] =
                    interpolate(steering->bins, p, array_diffuse(model, steering->capsule[i], steering->capsule[j]));
        }
        const pack scale = (float)channels / hermitian_trace(diffuse, channels);
        for (size_t i = 0; i < triangle(channels); i++)
            diffuse[i] = cpack_scale(diffuse[i], scale);
        cholesky_factor(diffuse, channels, misfit, steering->metric + p * triangle(channels));
    }
}

PACKED cpack combine(const cpack *remainder, const float *weights, size_t count)
{
    cpack sum = {0};
    for (size_t t = 0; t < count; t++)
        sum = cpack_add(sum, cpack_scale(remainder[t], pack_of(weights[t])));
    return sum;
}

/* exp(i turn bin) for the first pack of bins. onward takes what turns one pack into the next. */
PACKED cpack first_phases(size_t first_bin, float turn, cpack *onward)
{
    const float step_re = cosf(turn), step_im = sinf(turn);
    float re = 1, im = 0;
    cpack phases = {0};
    for (size_t bin = 0; bin <= first_bin + PACK; bin++) {
        if (bin == PACK)
            *onward = (cpack){pack_of(re), pack_of(im)};
        if (bin >= first_bin && bin < first_bin + PACK) {
            phases.re[bin - first_bin] = re;
            phases.im[bin - first_bin] = im;
        }
        const float next_re = re * step_re - im * step_im;
        im = re * step_im + im * step_re;
        re = next_re;
    }
    return phases;
}

VECTORISED void steering_response(const struct steering *steering, const float s[3], cpack *response, cpack *tangents)
{
    const struct bin_range bins = steering->bins;
    const size_t channels = steering->channels, harmonics = steering->model->harmonics;
    const struct geometry *geometry = &steering->model->header->geometry;
    const float bin_per_m = (float)(2 * M_PI * CUE_RATE_HZ / SPEED_OF_SOUND_M_S / (double)bins.window_frames);
    float values[ARRAY_MOST_HARMONICS], slopes[2][ARRAY_MOST_HARMONICS];
    array_harmonics(s, steering->model->header->orders, values, slopes[0], slopes[1]);
    pack first_per_m;
    for (size_t lane = 0; lane < PACK; lane++)
        first_per_m[lane] = bin_per_m * (float)(bins.first + lane);

    for (size_t m = 0; m < channels; m++) {
        const float lead_m = geometry_lead_m(geometry, steering->capsule[m], s);
        const float *place_m = geometry->place_m[steering->capsule[m]];
        cpack onward = {0}, phase = first_phases(bins.first, bin_per_m * lead_m, &onward);
        pack wave_number = first_per_m;
        for (size_t at = m; at < bins.packs * channels; at += channels) {
            const cpack *remainder = steering->remainder + at * harmonics;
            const cpack value = combine(remainder, values, harmonics);
            response[at] = cpack_multiply(phase, value);
            for (size_t axis = 0; tangents && axis < 3; axis++) {
                const cpack own = axis < 2 ? combine(remainder, slopes[axis], harmonics) : remainder[1];
                const cpack turned = cpack_scale((cpack){-value.im, value.re}, wave_number * place_m[axis]);
                tangents[axis * bins.packs * channels + at] = cpack_multiply(phase, cpack_add(own, turned));
            }
            phase = cpack_multiply(phase, onward);
            wave_number += PACK * bin_per_m;
        }
    }
}

VECTORISED void steering_whitened(const struct steering *steering, const struct notch *notch, const float s[3],
                                  cpack *response, cpack *tangents)
{
    const size_t channels = steering->channels, packs = steering->bins.packs;
    steering_response(steering, s, response, tangents);
    for (size_t p = 0; p < packs; p++) {
        const cpack *metric = steering->metric + p * triangle(channels);
        cpack *a = response + p * channels;
        cholesky_whiten(metric, channels, a, a);
        if (notch->pattern)
            notch_apply(notch->pattern + p * channels, notch->depth[p], channels, a);
        const pack scale = cpack_normalise(a, channels);
        for (size_t axis = 0; tangents && axis < 3; axis++) {
            cpack *tangent = tangents + (axis * packs + p) * channels;
            cholesky_whiten(metric, channels, tangent, tangent);
            if (notch->pattern)
                notch_apply(notch->pattern + p * channels, notch->depth[p], channels, tangent);
            const cpack along = cpack_dot(a, tangent, channels);
            for (size_t m = 0; m < channels; m++)
                tangent[m] = cpack_scale(cpack_subtract_product(tangent[m], along, a[m]), scale);
        }
    }
}

void direction_vector(double azimuth_deg, double elevation_deg, float s[3])
{
    const double level = cos(elevation_deg * RAD_PER_DEG);
    s[0] = (float)(level * cos(azimuth_deg * RAD_PER_DEG));
    s[1] = (float)(level * sin(azimuth_deg * RAD_PER_DEG));
    s[2] = (float)sin(elevation_deg * RAD_PER_DEG);
}
