#include "core/suppress/estimate/repeats.h"

#include "core/manifold/nearest.h"
#include "core/suppress/estimate/predict.h"
#include "core/vector.h"

#include <math.h>

enum { MODEL_WINDOW = 2 * (BAND_BINS - 1) };

static const size_t CANDIDATES = 16; /* the nearest events, among which those that match best are sought */
static const size_t SOURCES = 5;
static const size_t EVENT_ROWS = 12;
static const size_t ATTACK_ROWS = 5;
static const size_t SPAN_BINS = 32;     /* that share their weights: 1 kHz */
static const size_t MOST_LAG = 96;      /* in frames at 16 kHz */
static const float UNREPEATED = 0.3F;   /* the share of a transient that counts as noise when matching it */
static const float OTHER_MARGIN = 1.5F; /* the sound under a transient tends to be thought too faint */
static const float LEAST_OTHER = 0.01F; /* as a share */

struct repeat {
    const float *samples; /* aligned with the event's onset */
    float correlation;
};

struct canceller {
    struct separated_sound *separation;
    struct bands bands;
    struct stft *stft, *correlator;
    float complex *spectrum;         /* with nothing in the treble */
    float *estimate;                 /* of the transients' waveform, as long as the samples */
    float *prediction;               /* likewise */
    const float **sources;           /* the onset of each event in the estimate, and of each example */
    struct matrix patterns, attacks; /* of the sources; attacks are complex spectra */
    struct matrix other, transient;  /* powers in an event's rows */
    struct matrix spectra;           /* complex: those rows of the sound, then of each match */
    struct predictor predictor;
};

static float complex *complex_row(struct matrix matrix, size_t row)
{
    return (float complex *)matrix_row(matrix, row);
}

/* The expected power of the transient in a row, and of all else. */
static void row_powers(const struct canceller *c, size_t row, float *other, float *transient)
{
    const float *power = matrix_row(c->separation->power, row), *share = c->separation->shares[row].transient;
    float per_band[2][BANDS], per_bin[2][BAND_BINS];
    for (size_t b = 0; b < BANDS; b++) {
        per_band[0][b] = OTHER_MARGIN * (1 + LEAST_OTHER - share[b]) * power[b] + LEAST_POWER;
        per_band[1][b] = share[b] * power[b];
    }
    for (size_t i = 0; i < 2; i++) {
        bands_spread(&c->bands, per_band[i], per_bin[i]);
        memcpy(i ? transient : other, per_bin[i], c->other.cols * sizeof(float));
    }
}

static void estimate_transients(struct canceller *c)
{
    const struct separated_sound *separation = c->separation;
    for (size_t row = 0, start = 0; row < separation->rows; row++, start += separation->framing.hop) {
        float share[BAND_BINS];
        bands_spread(&c->bands, separation->shares[row].transient, share);
        const float complex *spectrum = stft_forward(c->stft, separation->samples + start);
        for (size_t k = LOWEST_BIN; k < separation->framing.model_bins; k++)
            c->spectrum[k] = share[k] * spectrum[k];
        stft_add_inverse(c->stft, c->spectrum, c->estimate + start);
    }
}

/* The spectrum of the window that holds an event's first 24 ms. */
static const float complex *attack_spectrum(struct canceller *c, const float *onset)
{
    return stft_forward(c->stft, onset - c->separation->framing.hop);
}

static void add_sources(struct canceller *c, size_t first, const float *samples,
                        const struct separated_sound *separation)
{
    const struct event *events = separation->events;
    for (size_t i = 0; i < separation->event_count; i++) {
        c->sources[first + i] = samples + events[i].frame;
        memcpy(matrix_row(c->patterns, first + i), events[i].pattern, c->patterns.cols * sizeof(float));
        memcpy(matrix_row(c->attacks, first + i), attack_spectrum(c, c->sources[first + i]),
               c->attacks.cols * sizeof(float));
    }
}

/* The lag at which a source best matches the whitened attack. weights is the whitening filter's power. */
static struct repeat align(struct canceller *c, const float complex *attack, const float *weights, size_t source)
{
    const size_t bins = c->other.cols, frames = 2 * (bins - 1), most_lag = MOST_LAG * frames / MODEL_WINDOW;
    const float complex *other = complex_row(c->attacks, source);
    float complex cross[BAND_BINS];
    float correlation[MODEL_WINDOW] = {0}, energy = LEAST_POWER;
    for (size_t k = 0; k < bins; k++) {
        cross[k] = weights[k] * attack[k] * conjf(other[k]);
        energy += weights[k] * crealf(other[k] * conjf(other[k]));
    }
    stft_add_inverse(c->correlator, cross, correlation);
    ptrdiff_t best_lag = 0;
    float best = 0;
    for (ptrdiff_t lag = -(ptrdiff_t)most_lag; lag <= (ptrdiff_t)most_lag; lag++) {
        const float size = fabsf(correlation[lag < 0 ? lag + (ptrdiff_t)frames : lag]);
        best_lag = size > best ? lag : best_lag;
        best = larger(size, best);
    }
    const long shift = lround((double)best_lag * (double)c->separation->framing.window / (double)frames);
    return (struct repeat){c->sources[source] - shift, best / sqrtf(energy)};
}

/* The best matches, best first, among the neighbours that do not overlap the event. Returns how many. */
static size_t find_matches(struct canceller *c, size_t event, const struct neighbours *nearest, struct repeat *matches)
{
    const struct event *events = c->separation->events;
    const size_t count = c->separation->event_count;
    const size_t bins = c->other.cols, frame = events[event].frame, apart = 3 * c->separation->framing.window;
    float weights[BAND_BINS] = {0};
    float complex attack[BAND_BINS];
    for (size_t row = 1; row < ATTACK_ROWS; row++) {
        vector_add(weights, 1, matrix_row(c->other, row), bins);
        vector_add(weights, UNREPEATED, matrix_row(c->transient, row), bins);
    }
    for (size_t k = 0; k < bins; k++)
        weights[k] = 1 / weights[k];
    memcpy(attack, attack_spectrum(c, c->separation->samples + frame), bins * sizeof *attack);
    size_t found = 0;
    for (size_t n = 0; n < nearest->count; n++) {
        const size_t source = neighbours_row(nearest, event)[n].index;
        if (source < count && events[source].frame + apart > frame && events[source].frame < frame + apart)
            continue;
        const struct repeat match = align(c, attack, weights, source);
        size_t place = found;
        for (; place > 0 && matches[place - 1].correlation < match.correlation; place--)
            matches[place] = matches[place - 1];
        matches[place] = match;
        found = MIN(found + 1, SOURCES);
    }
    return found;
}

/* matches[0] is the event itself, and those found follow it. */
static void predict_rows(struct canceller *c, const struct repeat *matches, size_t found, size_t frame, size_t rows)
{
    const struct framing *framing = &c->separation->framing;
    const size_t bins = framing->model_bins, first = framing_row(framing, frame) - 1;
    for (size_t m = 0; m <= found; m++)
        for (size_t row = 0; row < rows; row++) {
            const float *window = matches[m].samples + ((ptrdiff_t)((first + row) * framing->hop) - (ptrdiff_t)frame);
            memcpy(matrix_row(c->spectra, m * rows + row), stft_forward(c->stft, window), bins * sizeof(float complex));
        }
    for (size_t low = LOWEST_BIN; low < bins - 1; low += SPAN_BINS) {
        const size_t width = MIN(SPAN_BINS, bins - 1 - low);
        predict_band(&c->predictor, matrix_cols(matrix_rows(c->spectra, 0, (found + 1) * rows), 2 * low, 2 * width),
                     matrix_cols(matrix_rows(c->other, 0, rows), low, width), matrix_cols(c->transient, low, width));
    }
    for (size_t row = 0; row < rows; row++) {
        memcpy(c->spectrum, matrix_row(c->spectra, row), (bins - 1) * sizeof(float complex));
        memset(c->spectrum, 0, LOWEST_BIN * sizeof *c->spectrum);
        c->spectrum[bins - 1] = 0;
        stft_add_inverse(c->stft, c->spectrum, c->prediction + (first + row) * framing->hop);
    }
}

static void predict_event(struct canceller *c, size_t event, const struct neighbours *nearest)
{
    const struct event *events = c->separation->events;
    const size_t count = c->separation->event_count;
    const struct framing *framing = &c->separation->framing;
    const size_t frame = events[event].frame, first = framing_row(framing, frame) - 1;
    const size_t rows =
        event + 1 < count ? MIN(EVENT_ROWS, framing_row(framing, events[event + 1].frame) - 1 - first) : EVENT_ROWS;
    for (size_t row = 0; row < MAX(rows, ATTACK_ROWS); row++)
        row_powers(c, first + row, matrix_row(c->other, row), matrix_row(c->transient, row));
    struct repeat matches[MOST_PREDICTORS + 2] = {{.samples = c->separation->samples + frame}};
    const size_t found = find_matches(c, event, nearest, matches + 1);
    if (found)
        predict_rows(c, matches, found, frame, rows);
}

static bool cancel(struct canceller *c, struct pool *pool, const struct separated_sound *examples, struct error *err)
{
    const size_t count = c->separation->event_count;
    estimate_transients(c);
    add_sources(c, 0, c->estimate, c->separation);
    if (examples)
        add_sources(c, count, examples->samples, examples);
    struct neighbours nearest;
    if (!nearest_to(pool, matrix_rows(c->patterns, 0, count), c->patterns, CANDIDATES + 1, &nearest, err))
        return false;
    for (size_t event = 0; event < count; event++)
        predict_event(c, event, &nearest);
    vector_add(c->separation->samples, -1, c->prediction, c->separation->frames);
    return true;
}

bool repeats_cancel(struct separated_sound *separation, const struct separated_sound *examples, struct error *err)
{
    const size_t bins = separation->framing.model_bins;
    const size_t sources = separation->event_count + (examples ? examples->event_count : 0);
    struct pool pool = {0};
    struct canceller c = {separation, .predictor = predictor_new(&pool, EVENT_ROWS * SPAN_BINS)};
    bands_init(&c.bands);
    c.spectrum = POOL_NEW(&pool, float complex, separation->framing.bins);
    c.estimate = POOL_NEW(&pool, float, separation->frames);
    c.prediction = POOL_NEW(&pool, float, separation->frames);
    c.sources = POOL_NEW(&pool, const float *, sources);
    c.patterns = matrix_new(&pool, sources, PATTERN_SIZE);
    c.attacks = matrix_new(&pool, sources, 2 * bins);
    c.other = matrix_new(&pool, EVENT_ROWS, bins);
    c.transient = matrix_new(&pool, EVENT_ROWS, bins);
    c.spectra = matrix_new(&pool, (SOURCES + 1) * EVENT_ROWS, 2 * bins);
    c.stft = pool_ok(&pool, err) ? framing_stft(separation->framing.window, err) : NULL;
    if (c.stft)
        c.correlator = stft_create(&(struct stft_config){2 * (bins - 1), 2 * (bins - 1), STFT_RECTANGLE}, err);
    const bool ok = c.correlator && cancel(&c, &pool, examples, err);
    stft_destroy(c.stft);
    stft_destroy(c.correlator);
    pool_release(&pool);
    return ok;
}
