/* The causal suppressor for one channel. Only stream_create and stream_destroy allocate or lock, and nothing here
 * calls BLAS. Use an object from one thread at a time. */
#ifndef CORE_SUPPRESS_STREAM_H
#define CORE_SUPPRESS_STREAM_H

#include "core/suppress/examples.h"
#include "core/suppress/settings.h"

enum { STREAM_DELAY_HOPS = HOPS_PER_WINDOW - 1 + ROWS_AHEAD };

struct stream;

struct stream_config {
    int rate_hz; /* within core/limits.h */
    struct suppress_settings settings;
    const struct examples *examples; /* copied; may be NULL. The stream also learns from the events that it hears */
};

struct stream *stream_create(const struct stream_config *config, struct error *err);
void stream_destroy(struct stream *stream);

/* The method stays as it was created. */
void stream_set(struct stream *stream, struct suppress_settings settings);

/* Takes any number of frames and gives as many, stream_delay_frames late, which is under 48 ms. input may be output.
 * A sample that is not finite counts as 0. */
void stream_process(struct stream *stream, const float *input, float *output, size_t frames);
size_t stream_delay_frames(const struct stream *stream);

/* In place of stream_process, for a caller who waits for whole hops of framing_for(rate_hz): gives a hop
 * STREAM_DELAY_HOPS late. Returns the event that has just ended, if any, until the next call. */
const struct event *stream_process_hop(struct stream *stream, const float *input, float *output);

/* Ends the event that is sounding and returns it, or NULL. */
const struct event *stream_finish_event(struct stream *stream);

#endif
