#include "core/suppress/stream.h"

#include "core/suppress/detect/consonants.h"
#include "core/suppress/estimate/enhancer.h"
#include "core/vector.h"

#include <stdlib.h>

enum { KEPT_HOPS = STREAM_DELAY_HOPS + 1 };

static const float PLAIN_SHARE = 0.5F; /* of a row to learn from */
static const size_t LEARNT_ROWS = 12;  /* of an event, at most */
/* Until the sound has had time to change, a vowel cannot be told from a hum. */
static const size_t OPENING_HOPS = 40;
static const float VOICED_STEADINESS = 0.35F;

static const float LARGEST_SAMPLE = 1e12F; /* whose spectrum's powers are still finite */

struct stream {
    struct framing framing;
    bool classical;
    bool opening;  /* the sound has been voiced from its start, which was only just now */
    uint64_t hops; /* taken so far */
    struct stft *stft;
    struct enhancer *enhancer;
    struct feature_meter meter;
    struct dictionary dictionary;
    struct network_state state;
    struct shares shares;
    struct consonant_guard guard;
    struct event_finder finder;
    struct catalogue catalogue;
    float *samples; /* the last KEPT_HOPS */
    float *sum;     /* of the output's windows */
    float *waiting; /* a hop: stream_process's input, then the output that is not yet due */
    size_t waiting_frames;
    struct pool pool;
};

static bool start(struct stream *stream, const struct stream_config *config, struct error *err)
{
    const struct framing framing = stream->framing = framing_for(config->rate_hz);
    stream->classical = config->settings.method == SUPPRESS_STATIONARY_ONLY;
    stream->opening = true;
    feature_meter_init(&stream->meter);
    consonant_guard_init(&stream->guard, config->examples);
    event_finder_init(&stream->finder, config->rate_hz);
    if (config->examples) {
        stream->dictionary = config->examples->dictionary;
        stream->catalogue = config->examples->catalogue;
    }
    stream->dictionary.nearest_only = config->settings.method == SUPPRESS_WITHOUT_GRAPH;
    stream->samples = POOL_NEW(&stream->pool, float, (KEPT_HOPS * framing.hop));
    stream->sum = POOL_NEW(&stream->pool, float, framing.window);
    stream->waiting = POOL_NEW(&stream->pool, float, framing.hop);
    stream->stft = pool_ok(&stream->pool, err) ? framing_stft(framing.window, err) : NULL;
    stream->enhancer = stream->stft ? enhancer_create(config->rate_hz, config->settings, err) : NULL;
    return stream->enhancer;
}

struct stream *stream_create(const struct stream_config *config, struct error *err)
{
    struct stream *stream = NEW(struct stream, 1, err);
    if (stream && start(stream, config, err))
        return stream;
    stream_destroy(stream);
    return NULL;
}

void stream_destroy(struct stream *stream)
{
    if (!stream)
        return;
    stft_destroy(stream->stft);
    enhancer_destroy(stream->enhancer);
    pool_release(&stream->pool);
    free(stream);
}

void stream_set(struct stream *stream, struct suppress_settings settings)
{
    enhancer_set(stream->enhancer, settings);
}

/* Drops the first values, and leaves zeros at the end. */
static void slide(float *values, size_t count, size_t by)
{
    memmove(values, values + by, (count - by) * sizeof *values);
    memset(values + count - by, 0, by * sizeof *values);
}

/* Before the sound began it stood at its first sample, so that a constant offset makes no click. */
static void take_hop(struct stream *stream, const float *input)
{
    const size_t hop = stream->framing.hop;
    float *newest = stream->samples + STREAM_DELAY_HOPS * hop;
    slide(stream->samples, KEPT_HOPS * hop, hop);
    for (size_t n = 0; n < hop; n++)
        newest[n] = fabsf(input[n]) < LARGEST_SAMPLE ? input[n] : 0;
    for (float *sample = stream->samples; !stream->hops && sample < newest; sample++)
        *sample = *newest;
    stream->hops++;
}

/* The finder's frames count from the first row's window, which starts before the sound. */
static const struct event *announce(struct stream *stream, struct event *event)
{
    if (!event)
        return NULL;
    event->frame -= MIN(event->frame, STREAM_DELAY_HOPS * stream->framing.hop);
    catalogue_number(&stream->catalogue, event, 1);
    return event;
}

/* Rows that are plainly a transient's become examples for those to come. */
static void learn(struct stream *stream)
{
    const struct event_finder *finder = &stream->finder;
    const struct transient_row *row = &finder->recent[RISING_ROWS - 2];
    if (finder->sounding.frames && row->share > PLAIN_SHARE && finder->rows < finder->sounding.peak_row + LEARNT_ROWS)
        dictionary_add(&stream->dictionary, row->power);
}

/* Sound that was cut into would look like a click. So nothing is judged before the first whole window, which is then
 * heard as if it had been going on for a while. */
static void decide(struct stream *stream, struct band_features *features)
{
    const struct framing *framing = &stream->framing;
    const float *window = stream->samples + ROWS_AHEAD * framing->hop;
    const float complex *spectrum = stft_forward(stream->stft, window);
    for (size_t times = stream->hops == HOPS_PER_WINDOW ? ROWS_HEARD : 1; times > 0; times--)
        feature_meter_hear(&stream->meter, spectrum, framing->bins, framing_is_muted(framing, window), features);
    if (features_are_silent(features))
        return;
    network_summarise(features, &stream->dictionary, stream->state.summary);
    network_decide(&stream->state, features, &stream->dictionary, &stream->shares);
    stream->opening &= stream->hops < OPENING_HOPS && features_steadiness(features) > VOICED_STEADINESS;
    if (stream->opening)
        for (size_t b = 0; b < BANDS; b++)
            stream->shares.speech[b] = 1 - stream->shares.transient[b];
    consonant_guard_apply(&stream->guard, features->power, &stream->shares);
}

static const struct event *separate(struct stream *stream)
{
    struct band_features features = {0};
    if (stream->hops >= HOPS_PER_WINDOW)
        decide(stream, &features);
    struct event *ended = event_finder_hear(&stream->finder, features.power, &stream->shares);
    learn(stream);
    return announce(stream, ended);
}

const struct event *stream_process_hop(struct stream *stream, const float *input, float *output)
{
    const struct framing *framing = &stream->framing;
    take_hop(stream, input);
    const struct event *ended = stream->classical ? NULL : separate(stream);
    enhancer_apply(stream->enhancer, stream->samples, &stream->shares, stream->sum);
    enhancer_finish(stream->enhancer, stream->sum, stream->samples, framing->hop, output);
    slide(stream->sum, framing->window, framing->hop);
    return ended;
}

const struct event *stream_finish_event(struct stream *stream)
{
    return announce(stream, event_finder_finish(&stream->finder));
}

void stream_process(struct stream *stream, const float *input, float *output, size_t frames)
{
    for (size_t n = 0; n < frames; n++) {
        stream->waiting[stream->waiting_frames++] = input[n];
        if (stream->waiting_frames == stream->framing.hop) {
            stream_process_hop(stream, stream->waiting, stream->waiting);
            stream->waiting_frames = 0;
        }
        output[n] = stream->waiting[stream->waiting_frames];
    }
}

size_t stream_delay_frames(const struct stream *stream)
{
    return KEPT_HOPS * stream->framing.hop - 1;
}
