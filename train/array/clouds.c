#include "train/array/clouds.h"

#include "core/vector.h"

/* Of a take's bins, about 0.1% are onsets in steady noise, and 3 to 15% in speech. */
#define SPEECH_ONSET_SHARE 0.012F

bool cloud_listener_create(struct pool *pool, const struct channel_list *channels, struct cloud_listener *listener,
                           struct error *err)
{
    *listener = (struct cloud_listener){NULL, cross_new(pool, channels->count), cross_new(pool, channels->count)};
    return pool_ok(pool, err) && (listener->spectra = spectra_create(channels, NULL, err));
}

void cloud_listen(struct cloud_listener *listener, const float *samples, size_t frames, struct array_cloud *cloud)
{
    double onsets = 0, bins = 0;
    spectra_restart(listener->spectra);
    cross_clear(listener->all);
    cross_clear(listener->onsets);
    for (const struct hop *hop; (hop = spectra_next(listener->spectra, &samples, &frames));) {
        float weight[ARRAY_BINS];
        const float onset = vector_sum(hop->onset, ARRAY_BINS);
        for (size_t k = 0; k < ARRAY_BINS; k++)
            weight[k] = 1 / hop->power[k];
        if (hop->number % 2 == 0)
            cross_add(listener->all, &hop->spectra, weight);
        for (size_t k = 0; k < ARRAY_BINS; k++)
            weight[k] *= hop->onset[k] * hop->onset[k];
        if (onset > 1)
            cross_add(listener->onsets, &hop->spectra, weight);
        onsets += onset;
        bins += ARRAY_BINS;
    }
    const bool is_speech = onsets > SPEECH_ONSET_SHARE * bins;
    cloud->from_onsets |= is_speech;
    vector_add(cloud->cross.data, 1, (is_speech ? listener->onsets : listener->all).data,
               cross_floats(cloud->cross.channels));
}

void cloud_listener_destroy(struct cloud_listener *listener)
{
    spectra_destroy(listener->spectra);
}
