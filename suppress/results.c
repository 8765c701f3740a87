#include "suppress/results.h"

#include "core/vector.h"

#include <cjson/cJSON.h>
#include <math.h>

static const struct file_kind events_kind = {"a list of events", .openings = {"{\"time_s\":", "{\"events\":"}};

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

bool results_add_event(struct results *results, int channel, const struct event *event, struct error *err)
{
    const double rate_hz = results->cleaned.format.rate_hz;
    results->tally.events++;
    results->tally.transients += coincidences_is_new(&results->heard, channel, (double)event->frame / rate_hz);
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
