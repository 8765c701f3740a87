/* Hears a device's channels, and says what sources the newest span of their sound holds. Only create allocates. */
#ifndef CORE_ARRAY_LISTENER_H
#define CORE_ARRAY_LISTENER_H

#include "core/array/sources.h"

#define LISTENER_MEMORY_S 1.2 /* of a live listener */

struct listener;

/* What a span holds. It is valid until the listener is next fed or asked. */
struct findings {
    struct sources *changing, *steady;
    double steady_share; /* of the sound's power */
    uint64_t end_hop;
    int deaf_channel; /* among the model's, or -1 */
    bool miswired;
};

/* The model is borrowed. A listener that is not live remembers sound of any length, if only a sample of its votes. */
struct listener *listener_create(const struct array_model *model, bool live, struct error *err);

void listener_restart(struct listener *listener, double bandwidth_hz);

/* Interleaved samples at CUE_RATE_HZ. */
void listener_feed(struct listener *listener, const float *samples, size_t frames);

/* Asking about the same span again costs nothing. */
const struct findings *listener_find(struct listener *listener, double span_s);

void listener_destroy(struct listener *listener);

#endif
