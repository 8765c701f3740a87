/* A transient that was found, and how its length is measured. */
#ifndef CORE_SUPPRESS_DETECT_EVENT_H
#define CORE_SUPPRESS_DETECT_EVENT_H

#include "core/signal/nmf.h"
#include "core/suppress/estimate/enhancer.h"

struct event {
    size_t frame, frames;
    size_t kind;
    float probability;
    float peak_power; /* so far */
};

/* Lengthens the event by a hop if it still sounds in the given row of the fit: within 30 dB of its peak, and over
 * the stationary noise. Call it for the rows from the event's own on, until it returns false. */
bool event_extend(struct event *event, const struct enhancer *enhancer, const struct fit *fit, size_t row);

#endif
