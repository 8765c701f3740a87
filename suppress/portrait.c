#include "suppress/portrait.h"

enum { SHOWN_SECONDS = 30, MOST_EVENTS = 2048 };

static struct portrait_events events_new(struct pool *pool)
{
    return (struct portrait_events){POOL_NEW(pool, float, MOST_EVENTS), POOL_NEW(pool, float, MOST_EVENTS),
                                    POOL_NEW(pool, float, MOST_EVENTS), POOL_NEW(pool, float, MOST_EVENTS), 0};
}

bool portrait_begin(struct portrait *portrait, struct sound_format format, struct error *err)
{
    portrait->format = format;
    portrait->capacity = SHOWN_SECONDS * (size_t)MIN(format.rate_hz, 48000);
    const size_t room = portrait->capacity + framing_for(format.rate_hz).window;
    portrait->before = POOL_NEW(&portrait->pool, float, room);
    portrait->after = POOL_NEW(&portrait->pool, float, room);
    portrait->levels.channels = format.channels;
    for (int channel = 0; channel < format.channels; channel++)
        portrait->events[channel] = events_new(&portrait->pool);
    return pool_ok(&portrait->pool, err);
}

void portrait_add_sound(struct portrait *portrait, const float *original, const float *cleaned, size_t frames)
{
    frames = MIN(frames, portrait->capacity - portrait->frames);
    channel_levels_add(&portrait->levels, original, frames);
    portrait->channel = channel_levels_first_live(&portrait->levels);
    const size_t at = framing_for(portrait->format.rate_hz).window / 2 + portrait->frames;
    channel_extract(original, frames, portrait->format.channels, portrait->channel, portrait->before + at);
    channel_extract(cleaned, frames, portrait->format.channels, portrait->channel, portrait->after + at);
    portrait->frames += frames;
}

void portrait_add_event(struct portrait *portrait, int channel, const struct event *event)
{
    struct portrait_events *events = &portrait->events[channel];
    if (events->count == MOST_EVENTS)
        return;
    events->x[events->count] = event->coordinates[0];
    events->y[events->count] = event->coordinates[1];
    events->time_s[events->count] = (float)event->frame / (float)portrait->format.rate_hz;
    events->share[events->count++] = event->share;
}
