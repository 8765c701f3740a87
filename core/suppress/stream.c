#include "core/suppress/stream.h"

#include "core/matrix.h"
#include "core/suppress/omlsa.h"
#include "core/vector.h"

#include <stdlib.h>

enum {
    KEPT_HOPS = STREAM_DELAY_HOPS + 1,
    KEPT_ROWS = ROWS_AHEAD + 1,
    TRANSIENT_LANE = TAPS, /* of the weights that are spread over the bins */
    TOP_BANDS = 12,        /* from 4 kHz up */
};

static const float LARGEST_SAMPLE = 1e10F;           /* whose spectrum's powers can still be multiplied and summed */
static const float OFFSET_ROWS = 500;                /* over which a constant offset is averaged, */
static const float LINK_ROWS = 500;                  /* and the likeness of two channels */
static const float UNRELATED = 0.3F, RELATED = 0.5F; /* correlations of their changes in loudness */
static const float LINK_PRIOR = 1;                   /* links them until there is more to go by than a few rows */

struct stream_channel {
    struct separator *separator;
    struct event *ended;
    struct omlsa omlsa;     /* for the treble, or for all bins if it is alone */
    float complex *spectra; /* a ring of KEPT_ROWS */
    float *power;           /* of the oldest of those, in the bins of the OM-LSA */
    float changes[BANDS];   /* of its loudness, but for the steady noise's */
    float offset, offset_rows;
    float *samples; /* the last KEPT_HOPS */
    float *sum;     /* of the windows of what is removed */
};

struct stream {
    struct framing framing;
    bool classical, transients_only;
    float removed_share; /* that the depth allows */
    size_t channel_count, rows;
    struct stream_channel *channels;
    struct matrix products; /* of the channels' changes, lately */
    struct stft *stft;
    float complex *spectra; /* a row of each channel */
    float *power;           /* of the linked channels together, for the OM-LSA */
    float *waiting;         /* a hop: stream_process's input, then the output that is not yet due */
    size_t waiting_frames;
    struct pool pool;
};

static bool start_channel(struct stream *stream, const struct stream_config *config, struct stream_channel *channel,
                          struct error *err)
{
    const struct framing *framing = &stream->framing;
    struct pool *pool = &stream->pool;
    channel->omlsa = omlsa_new(pool, framing->bins - (stream->classical ? 0 : framing->model_bins));
    channel->spectra = POOL_NEW(pool, float complex, (KEPT_ROWS * framing->bins));
    channel->power = POOL_NEW(pool, float, channel->omlsa.bins);
    channel->samples = POOL_NEW(pool, float, (KEPT_HOPS * framing->hop));
    channel->sum = POOL_NEW(pool, float, framing->window);
    const bool nonlocal = config->settings.method == SUPPRESS_ALL;
    const struct separator *teacher = nonlocal && config->examples ? config->examples->separator : NULL;
    channel->separator = separator_create(config->rate_hz, teacher, nonlocal ? LEARN_LATEST : LEARN_NOTHING, err);
    return channel->separator && pool_ok(pool, err);
}

static bool start(struct stream *stream, const struct stream_config *config, struct error *err)
{
    const struct framing framing = stream->framing = framing_for(config->rate_hz);
    const size_t count = MAX(config->channels, 1);
    struct pool *pool = &stream->pool;
    stream->classical = config->settings.method == SUPPRESS_STATIONARY_ONLY;
    stream_set(stream, config->settings);
    stream->channels = POOL_NEW(pool, struct stream_channel, count);
    stream->products = matrix_new(pool, count, count);
    stream->spectra = POOL_NEW(pool, float complex, (framing.bins * count));
    stream->power = POOL_NEW(pool, float, framing.bins);
    stream->waiting = POOL_NEW(pool, float, (framing.hop * count));
    stream->stft = framing_stft(pool, framing.window);
    if (!pool_ok(pool, err))
        return false;
    while (stream->channel_count < count)
        if (!start_channel(stream, config, &stream->channels[stream->channel_count++], err))
            return false;
    return true;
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
    for (size_t c = 0; c < stream->channel_count; c++)
        separator_destroy(stream->channels[c].separator);
    pool_release(&stream->pool);
    free(stream);
}

void stream_set(struct stream *stream, struct suppress_settings settings)
{
    stream->transients_only = settings.transients_only;
    stream->removed_share = 1 - powf(10, -larger(settings.depth_db, 0) / 20);
}

static float complex *spectrum_of(const struct stream *stream, size_t c, size_t rows_ago)
{
    return stream->channels[c].spectra + (stream->rows + KEPT_ROWS - rows_ago) % KEPT_ROWS * stream->framing.bins;
}

/* Each channel is judged by itself. */
VECTORISED static void hear(struct stream *stream, size_t c, const float complex *spectrum)
{
    struct stream_channel *channel = &stream->channels[c];
    struct separator *separator = channel->separator;
    const size_t bins = stream->framing.bins;
    const float *parts = (const float *)spectrum, largest = LARGEST_SAMPLE * (float)stream->framing.window;
    float *kept = (float *)spectrum_of(stream, c, 0);
    for (size_t i = 0; i < 2 * bins; i++)
        kept[i] = fabsf(parts[i]) < largest ? parts[i] : 0;
    if (stream->classical) {
        separator_describe(separator, spectrum_of(stream, c, 0));
    } else {
        separator_judge(separator, spectrum_of(stream, c, 0));
        channel->ended = separator_learn(separator);
    }
    const float complex *treble = spectrum_of(stream, c, ROWS_AHEAD) + bins - channel->omlsa.bins;
    for (size_t k = 0; k < channel->omlsa.bins; k++)
        channel->power[k] = squared_magnitude(treble[k]);
    const struct described_row *row = &separator->row;
    for (size_t b = 0; b < BANDS; b++) {
        const float unsteady =
            stream->classical ? 1 : separator->verdict.weights[b][TAP_OWN] + separator->verdict.transient[b];
        const float weight = row->muted ? 0 : unsteady * loudness_of(row->power[b] / row->level);
        channel->changes[b] = weight * row->features[b][FEATURE_UNDER_RECENT];
    }
}

static void compare_channels(struct stream *stream)
{
    for (size_t c = 0; c < stream->channel_count; c++)
        for (size_t d = 0; d <= c; d++) {
            float *product = &matrix_row(stream->products, c)[d];
            *product += vector_dot(stream->channels[c].changes, stream->channels[d].changes, BANDS) / BANDS -
                        *product / LINK_ROWS;
        }
}

/* 1 for two channels that hear one scene, whose image different gains would pull about; 0 for two that have nothing to
 * do with each other, such as the two ends of a call. */
static float link_between(const struct stream *stream, size_t c, size_t d)
{
    const struct matrix products = stream->products;
    const float scale = sqrtf(matrix_row(products, c)[c] * matrix_row(products, d)[d]);
    const float correlation = (matrix_row(products, MAX(c, d))[MIN(c, d)] + LINK_PRIOR) / (scale + LINK_PRIOR);
    return smaller(larger((correlation - UNRELATED) / (RELATED - UNRELATED), 0), 1);
}

/* The mean of the linked channels' verdicts, in which the louder has more say, and the sum of their powers. Returns
 * the transient's share of the top bands. */
VECTORISED static float agree(struct stream *stream, size_t c, float weights[BANDS][BAND_LANES])
{
    float totals[BANDS] = {0};
    const size_t bins = stream->channels[c].omlsa.bins;
    memset(weights, 0, BANDS * sizeof *weights);
    memset(stream->power, 0, bins * sizeof *stream->power);
    for (size_t d = 0; d < stream->channel_count; d++) {
        const struct separator *other = stream->channels[d].separator;
        const float link = link_between(stream, c, d);
        for (size_t b = 0; b < BANDS; b++) {
            const float say = link * (other->row.power[b] + LEAST_POWER);
            vector_add(weights[b], say, other->verdict.weights[b], TAPS);
            weights[b][TRANSIENT_LANE] += say * other->verdict.transient[b];
            totals[b] += say;
        }
        vector_add(stream->power, link, stream->channels[d].power, bins);
    }
    float top_transient = 0;
    for (size_t b = BANDS - TOP_BANDS; b < BANDS; b++)
        top_transient += weights[b][TRANSIENT_LANE];
    for (size_t b = 0; b < BANDS; b++)
        for (size_t i = 0; i < BAND_LANES; i++)
            weights[b][i] /= totals[b];
    return top_transient / vector_sum(totals + BANDS - TOP_BANDS, TOP_BANDS);
}

/* A constant offset passes as it is, or the changing gains would make a sound of it. Under a Hann window it lies in the
 * two lowest bins, as 1 and -1/2. A mute may bring another offset, and a mean that is more than the whole row could
 * hold is out of date too. */
static float track_offset(struct stream_channel *channel, const float complex *spectrum, size_t bins)
{
    const float *parts = (const float *)spectrum;
    if (channel->separator->row.muted || channel->offset * channel->offset > vector_dot(parts, parts, 2 * bins))
        channel->offset = channel->offset_rows = 0;
    channel->offset_rows = smaller(channel->offset_rows + 1, OFFSET_ROWS);
    channel->offset += (crealf(spectrum[0]) - channel->offset) / channel->offset_rows;
    return channel->offset;
}

/* Sets what is to be removed from the bins up to 8 kHz, and returns the gain of the lowest. */
VECTORISED static float filter(const struct stream *stream, const struct separator *separator,
                               float per_band[BANDS][BAND_LANES], float complex *restrict removed)
{
    float per_bin[BAND_BINS][BAND_LANES];
    for (size_t b = 0; stream->transients_only && b < BANDS; b++) {
        per_band[b][TAP_OWN] = sure_gain(1 - per_band[b][TRANSIENT_LANE]);
        memset(&per_band[b][TAP_OWN + 1], 0, (TAPS - 1) * sizeof(float));
    }
    bands_spread(&separator->meter.bands, per_band, per_bin);
    for (size_t k = 0; k < stream->framing.model_bins; k++) {
        removed[k] = separator->row.taps[TAP_OWN][k];
        for (size_t tap = 0; tap < TAPS; tap++)
            removed[k] -= per_bin[k][tap] * separator->row.taps[tap][k];
    }
    return per_band[0][TAP_OWN];
}

/* The network does not hear the treble, and a sibilant may lie almost wholly there. So the treble follows the top
 * bands only where a transient is in them, and its steady noise is left to OM-LSA. */
VECTORISED static void find_removed(struct stream *stream, size_t c, float complex *removed)
{
    struct stream_channel *channel = &stream->channels[c];
    const float complex *spectrum = spectrum_of(stream, c, ROWS_AHEAD);
    const size_t bins = stream->framing.bins, first = bins - channel->omlsa.bins;
    float weights[BANDS][BAND_LANES];
    const float treble_gain = sure_gain(1 - agree(stream, c, weights)), *steady_gains = channel->omlsa.gain;
    if (channel->omlsa.bins)
        omlsa_update(&channel->omlsa, stream->power, channel->separator->row.muted);
    const float lowest_gain =
        stream->classical ? steady_gains[0] : filter(stream, channel->separator, weights, removed);
    const float steady_say = stream->transients_only ? 0 : 1;
    for (size_t k = first; k < bins; k++)
        removed[k] = (1 - treble_gain * (1 - steady_say * (1 - steady_gains[k - first]))) * spectrum[k];
    const float offset = track_offset(channel, spectrum, stream->framing.model_bins);
    removed[0] = (1 - lowest_gain) * (spectrum[0] - offset);
    removed[1] = (1 - lowest_gain) * (spectrum[1] + offset / 2);
    vector_scale((float *)removed, stream->removed_share, 2 * bins);
}

/* Replaces each channel's newest spectrum by what is to be removed from the one ROWS_AHEAD before it. */
static void process_row(struct stream *stream)
{
    const size_t bins = stream->framing.bins;
    stream->rows++;
    for (size_t c = 0; c < stream->channel_count; c++)
        hear(stream, c, stream->spectra + c * bins);
    compare_channels(stream);
    for (size_t c = 0; c < stream->channel_count; c++)
        find_removed(stream, c, stream->spectra + c * bins);
}

void stream_process_spectrum(struct stream *stream, const float complex *input, float complex *output)
{
    const size_t bins = stream->framing.bins;
    memcpy(stream->spectra, input, stream->channel_count * bins * sizeof *input);
    process_row(stream);
    for (size_t c = 0; c < stream->channel_count; c++)
        vector_subtract((float *)(output + c * bins), (const float *)spectrum_of(stream, c, ROWS_AHEAD),
                        (const float *)(stream->spectra + c * bins), 2 * bins);
}

/* Before the sound began it stood at its first sample, so that a constant offset makes no click. */
static void take_hop(struct stream *stream, size_t c, const float *input)
{
    const size_t hop = stream->framing.hop;
    float *samples = stream->channels[c].samples, *newest = samples + STREAM_DELAY_HOPS * hop;
    slide(samples, KEPT_HOPS * hop, hop);
    for (size_t n = 0; n < hop; n++) {
        const float sample = input[n * stream->channel_count + c];
        newest[n] = fabsf(sample) < LARGEST_SAMPLE ? sample : 0;
    }
    for (float *sample = samples; !stream->rows && sample < newest; sample++)
        *sample = *newest;
}

static inline float limit(float cleaned, float original)
{
    const float knee = larger(fabsf(original), 0.9F), excess = fabsf(cleaned) - knee, room = larger(0.99F - knee, 0);
    return excess > 0 ? copysignf(knee + room * excess / (room + excess), cleaned) : cleaned;
}

/* It stays under full scale, unless the input is past that, as floats can be. */
VECTORISED static void give_hop(struct stream *stream, size_t c, float *output)
{
    const size_t hop = stream->framing.hop;
    const float *original = stream->channels[c].samples;
    float *sum = stream->channels[c].sum, peak = 0;
#pragma omp simd reduction(max : peak)
    for (size_t n = 0; n < stream->framing.window; n++)
        peak = larger(fabsf(original[n]), peak);
    for (size_t n = 0; n < hop; n++) {
        const float cleaned = original[n] - sum[n];
        output[n * stream->channel_count + c] = peak > 1 ? cleaned : limit(cleaned, original[n]);
    }
    slide(sum, stream->framing.window, hop);
}

void stream_process_hop(struct stream *stream, const float *input, float *output)
{
    const size_t bins = stream->framing.bins;
    for (size_t c = 0; c < stream->channel_count; c++) {
        take_hop(stream, c, input);
        const float *window = stream->channels[c].samples + ROWS_AHEAD * stream->framing.hop;
        memcpy(stream->spectra + c * bins, stft_forward(stream->stft, window), bins * sizeof *stream->spectra);
    }
    process_row(stream);
    for (size_t c = 0; c < stream->channel_count; c++) {
        stft_add_inverse(stream->stft, stream->spectra + c * bins, stream->channels[c].sum);
        give_hop(stream, c, output);
    }
}

void stream_process(struct stream *stream, const float *input, float *output, size_t frames)
{
    const size_t count = stream->channel_count;
    for (size_t n = 0; n < frames; n++) {
        for (size_t c = 0; c < count; c++)
            stream->waiting[stream->waiting_frames * count + c] = input[n * count + c];
        if (++stream->waiting_frames == stream->framing.hop) {
            stream_process_hop(stream, stream->waiting, stream->waiting);
            stream->waiting_frames = 0;
        }
        for (size_t c = 0; c < count; c++)
            output[n * count + c] = stream->waiting[stream->waiting_frames * count + c];
    }
}

size_t stream_delay_frames(const struct stream *stream)
{
    return KEPT_HOPS * stream->framing.hop - 1;
}

struct event *stream_event(struct stream *stream, size_t channel, bool finishing)
{
    struct stream_channel *own = &stream->channels[channel];
    struct event *event = finishing ? event_finder_finish(&own->separator->finder) : own->ended;
    own->ended = NULL;
    if (event) /* the first row's window starts before the sound */
        event->frame -= MIN(event->frame, STREAM_DELAY_HOPS * stream->framing.hop);
    return event;
}

struct separator *stream_separator(struct stream *stream, size_t channel)
{
    return stream->channels[channel].separator;
}
