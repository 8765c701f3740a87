#include "suppress/results.h"

#include "core/vector.h"

#include <cjson/cJSON.h>
#include <math.h>

enum { SHOWN_SECONDS = 30, MOST_EVENTS = 2048, SLOTS_PER_SECOND = 100, REACH = 3 };

static const struct file_kind events_kind = {"a list of events", .openings = {"{\"time_s\":", "{\"events\":"}};

static struct portrait_events events_new(struct pool *pool)
{
    return (struct portrait_events){POOL_NEW(pool, float, MOST_EVENTS), POOL_NEW(pool, float, MOST_EVENTS),
                                    POOL_NEW(pool, float, MOST_EVENTS), POOL_NEW(pool, float, MOST_EVENTS), 0};
}

static bool portrait_begin(struct portrait *portrait, struct sound_format format, struct error *err)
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

static void portrait_add_sound(struct portrait *portrait, const float *original, const float *cleaned, size_t frames)
{
    frames = MIN(frames, portrait->capacity - portrait->frames);
    channel_levels_add(&portrait->levels, original, frames);
    portrait->channel = channel_levels_first_live(&portrait->levels);
    const size_t at = framing_for(portrait->format.rate_hz).window / 2 + portrait->frames;
    channel_extract(original, frames, portrait->format.channels, portrait->channel, portrait->before + at);
    channel_extract(cleaned, frames, portrait->format.channels, portrait->channel, portrait->after + at);
    portrait->frames += frames;
}

static void portrait_add_event(struct portrait *portrait, int channel, const struct event *event)
{
    struct portrait_events *events = &portrait->events[channel];
    if (events->count == MOST_EVENTS)
        return;
    events->x[events->count] = event->coordinates[0];
    events->y[events->count] = event->coordinates[1];
    events->time_s[events->count] = (float)event->frame / (float)portrait->format.rate_hz;
    events->share[events->count++] = event->share;
}

bool results_begin(struct results *results, const struct result_names *names, struct sound_format format,
                   struct error *err)
{
    return sink_open(&results->cleaned, names->cleaned, format, REPLACE_ORIGIN_TOO, err) &&
           (!names->residual || sink_open(&results->residual, names->residual, format, REPLACE_SOUND, err)) &&
           (!names->events || whole_file_begin(&results->events, names->events, &events_kind, err)) &&
           (!results->portrait || portrait_begin(results->portrait, format, err));
}

static bool has_residual(const struct results *results)
{
    return results->residual.format.channels > 0;
}

static bool write_residual(struct sink *sink, const float *original, const float *cleaned, size_t frames,
                           struct error *err)
{
    float residual[4096];
    const size_t channels = (size_t)sink->format.channels;
    for (size_t done = 0, count; done < frames; done += count) {
        count = MIN(frames - done, COUNT_OF(residual) / channels);
        vector_subtract(residual, original + done * channels, cleaned + done * channels, count * channels);
        if (!sink_write(sink, residual, count, err))
            return false;
    }
    return true;
}

bool results_add_sound(struct results *results, const float *original, const float *cleaned, size_t frames,
                       struct error *err)
{
    results->tally.frames += frames;
    if (results->portrait)
        portrait_add_sound(results->portrait, original, cleaned, frames);
    return sink_write(&results->cleaned, cleaned, frames, err) &&
           (!has_residual(results) || write_residual(&results->residual, original, cleaned, frames, err));
}

struct field {
    const char *name;
    double value;
};

static bool write_line(struct whole_file *file, const struct field *fields, size_t count, struct error *err)
{
    cJSON *object = cJSON_CreateObject();
    bool built = true;
    for (size_t i = 0; built && i < count; i++)
        built = cJSON_AddNumberToObject(object, fields[i].name, round(fields[i].value * 1e4) / 1e4);
    char line[256];
    built = built && cJSON_PrintPreallocated(object, line, sizeof line, false);
    cJSON_Delete(object);
    if (!built)
        return error_set(err, "out of memory");
    return (fprintf(file->stream, "%s\n", line) > 0 && fflush(file->stream) == 0) ||
           error_set_errno(err, "cannot write %s", file->path);
}

/* Notes an event, and returns whether it is a new transient: no other channel has had one within about 30 ms. */
static bool note_onset(struct onset_slot *onsets, int channel, double time_s)
{
    const uint64_t own = (uint64_t)(time_s * SLOTS_PER_SECOND) + REACH, bit = UINT64_C(1) << channel;
    for (uint64_t number = own - REACH; number <= own + REACH; number++) {
        struct onset_slot *slot = &onsets[number % COINCIDENCE_SLOTS];
        if (slot->number == number && slot->channels && !(slot->channels & bit)) {
            slot->channels |= bit;
            return false;
        }
    }
    onsets[own % COINCIDENCE_SLOTS] = (struct onset_slot){own, bit};
    return true;
}

bool results_add_event(struct results *results, int channel, const struct event *event, bool shown, struct error *err)
{
    const double rate_hz = results->cleaned.format.rate_hz;
    if (shown && results->portrait)
        portrait_add_event(results->portrait, channel, event);
    results->tally.events++;
    results->tally.transients += note_onset(results->onsets, channel, (double)event->frame / rate_hz);
    results->tally.kinds = MAX(results->tally.kinds, event->kind + 1);
    const struct field fields[] = {{"time_s", (double)event->frame / rate_hz},
                                   {"length_s", (double)event->frames / rate_hz},
                                   {"cluster", (double)event->kind},
                                   {"channel", channel},
                                   {"share", event->share}};
    return !results->events.stream || write_line(&results->events, fields, COUNT_OF(fields), err);
}

static bool finish_events(struct results *results, struct error *err)
{
    const struct event_tally *tally = &results->tally;
    const struct field fields[] = {{"events", (double)tally->events}, {"clusters", (double)tally->kinds}};
    return write_line(&results->events, fields, COUNT_OF(fields), err) && whole_file_commit(&results->events, err);
}

bool results_finish(struct results *results, struct error *err)
{
    if ((results->events.stream && !finish_events(results, err)) ||
        (has_residual(results) && !sink_finish(&results->residual, err)) || !sink_finish(&results->cleaned, err))
        return false;
    if (results->cleaned.writer)
        snprintf(results->tally.not_kept, sizeof results->tally.not_kept, "%s",
                 sound_writer_losses(results->cleaned.writer));
    return true;
}

void results_release(struct results *results)
{
    sink_close(&results->cleaned);
    sink_close(&results->residual);
    whole_file_abandon(&results->events);
}
