#include "train/array/clouds.h"

#include "core/vector.h"

/* Such sharp onsets fill at most 0.03% of the bins of steady noise, and 0.3 to 6% of those of speech. */
#define SHARP_ONSET 0.97F
#define SPEECH_SHARE 0.001

bool cloud_listener_create(struct pool *pool, const struct channel_list *channels, struct cloud_listener *listener,
                           struct error *err)
{
    *listener = (struct cloud_listener){NULL, cross_new(pool, channels->count), cross_new(pool, channels->count)};
    return pool_ok(pool, err) && (listener->spectra = spectra_create(channels, NULL, err));
}

void cloud_listen(struct cloud_listener *listener, const float *samples, size_t frames, struct array_cloud *cloud)
{
    size_t sharp = 0, bins = 0;
    spectra_restart(listener->spectra);
    cross_clear(listener->all);
    cross_clear(listener->onsets);
    for (const struct hop *hop; (hop = spectra_next(listener->spectra, &samples, &frames));) {
        float weight[ARRAY_BINS];
        for (size_t k = 0; k < ARRAY_BINS; k++) {
            weight[k] = 1 / hop->power[k];
            sharp += hop->onset[k] > SHARP_ONSET;
        }
        if (hop->number % 2 == 0)
            cross_add(listener->all, &hop->spectra, weight);
        for (size_t k = 0; k < ARRAY_BINS; k++)
            weight[k] *= hop->onset[k] * hop->onset[k];
        cross_add(listener->onsets, &hop->spectra, weight);
        bins += ARRAY_BINS;
    }
    const bool is_speech = (double)sharp > SPEECH_SHARE * (double)bins;
    cloud->from_onsets |= is_speech;
    vector_add(cloud->cross.data, 1, (is_speech ? listener->onsets : listener->all).data,
               cross_floats(cloud->cross.channels));
}

void cloud_listener_destroy(struct cloud_listener *listener)
{
    spectra_destroy(listener->spectra);
}
