/* What the array cue keeps of a cloud's takes: the cross-spectra of their most direct sound. */
#ifndef TRAIN_ARRAY_CLOUDS_H
#define TRAIN_ARRAY_CLOUDS_H

#include "core/array/spectra.h"

/* Each bin of each hop adds x x' / |x|^2 with a weight of at most 1, so a trace counts the hops that went into it. */
struct array_cloud {
    struct cross_spectra cross;
    bool from_onsets; /* some take was like speech, and only its onsets count */
};

struct cloud_listener {
    struct spectra *spectra;
    struct cross_spectra all, onsets;
};

bool cloud_listener_create(struct pool *pool, const struct channel_list *channels, struct cloud_listener *listener,
                           struct error *err);

/* Adds a take, of interleaved samples at CUE_RATE_HZ. */
void cloud_listen(struct cloud_listener *listener, const float *samples, size_t frames, struct array_cloud *cloud);

void cloud_listener_destroy(struct cloud_listener *listener);

#endif
