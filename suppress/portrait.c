#include "suppress/portrait.h"

enum { SHOWN_SECONDS = 30, MOST_ONSETS = 2048 };

static struct portrait_onsets onsets_new(struct pool *pool)
{
    return (struct portrait_onsets){POOL_NEW(pool, float, MOST_ONSETS), POOL_NEW(pool, float, MOST_ONSETS),
                                    POOL_NEW(pool, float, MOST_ONSETS), POOL_NEW(pool, float, MOST_ONSETS), 0};
}

bool portrait_begin(struct portrait *portrait, struct sound_format format, struct error *err)
{
    portrait->format = format;
    portrait->capacity = SHOWN_SECONDS * (size_t)MIN(format.rate_hz, 48000);
    const size_t room = portrait->capacity + framing_for(format.rate_hz).window;
    portrait->before = POOL_NEW(&portrait->pool, float, room);
    portrait->after = POOL_NEW(&portrait->pool, float, room);
    portrait->speech = onsets_new(&portrait->pool);
    portrait->transients = onsets_new(&portrait->pool);
    return pool_ok(&portrait->pool, err);
}

void portrait_add_sound(struct portrait *portrait, const float *original, const float *cleaned, size_t frames)
{
    frames = MIN(frames, portrait->capacity - portrait->frames);
    const size_t at = framing_for(portrait->format.rate_hz).window / 2 + portrait->frames;
    channel_extract(original, frames, portrait->format.channels, 0, portrait->before + at);
    channel_extract(cleaned, frames, portrait->format.channels, 0, portrait->after + at);
    portrait->frames += frames;
}

void portrait_add_onset(struct portrait *portrait, const struct finding *finding)
{
    struct portrait_onsets *onsets = finding->event.frames ? &portrait->transients : &portrait->speech;
    if (onsets->count == MOST_ONSETS)
        return;
    onsets->x[onsets->count] = finding->coordinates[0];
    onsets->y[onsets->count] = finding->coordinates[1];
    onsets->time_s[onsets->count] = (float)finding->event.frame / (float)portrait->format.rate_hz;
    onsets->log_odds[onsets->count++] = finding->log_odds;
}
