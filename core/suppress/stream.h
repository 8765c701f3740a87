/* The causal suppressor for one channel, a hop at a time. Only stream_create allocates. */
#ifndef CORE_SUPPRESS_STREAM_H
#define CORE_SUPPRESS_STREAM_H

#include "core/suppress/detect/event.h"
#include "core/suppress/estimate/examples.h"
#include "core/suppress/method.h"

/* What comes out is this many hops behind what goes in. With the wait for a hop to fill, that is 48 ms at most. */
enum { STREAM_DELAY_HOPS = 5 };

struct stream;

/* Borrows the examples. If they are NULL, any sharp click counts as a transient, whether it repeats or not. */
struct stream *stream_create(int rate_hz, struct examples *examples, enum suppress_method method, struct error *err);
void stream_destroy(struct stream *stream);

/* Takes a hop of framing_for(rate_hz) and gives one. Returns the event that has just ended, if any, until the next
 * call. */
const struct event *stream_process(struct stream *stream, const float *input, float *output);

/* The event that has begun and not ended, or NULL. */
const struct event *stream_sounding(const struct stream *stream);

#endif
