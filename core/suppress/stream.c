#include "core/suppress/stream.h"

#include "core/suppress/detect/lookout.h"
#include "core/vector.h"

#include <stdlib.h>

/* The fit slides over the newest rows, and each row is improved at several hops before it is put out. */
enum {
    FIT_ROWS = 12,
    NEWEST_ROW = FIT_ROWS - 1,
    OUTPUT_ROW = NEWEST_ROW - (STREAM_DELAY_HOPS + 1 - HOPS_PER_WINDOW),
    SETTLED_ROW = 4,
    STEPS = 12,

    ROWS_BEFORE = 3, /* that an onset opens */
    EARLY_ROWS_AFTER = 5,
    ROWS_AFTER = 20,

    SPEECH_ATOMS = 4 * SPEECH_ATOM_UNIT,
    HUMPS = 12, /* of those, which stay; the rest are recent rows of speech */
    HOPS_BETWEEN_ATOMS = 6,
    GENERIC_ATOMS = 8, /* for the transients, if there are no examples */
    GENERIC_ROWS = 5,
};

static const float SPEECH_ROWS = 2.5F;
static const float DOUBT_PENALTY = 0.1F;
static const float LEAST_ODDS = -1.7F; /* at which the transients' atoms may still compete */
static const float FRESH_SHARE = 0.2F; /* of a new row's speech weights, spread evenly so that any atom can grow */

/* The first word has no level to be measured against, and no atoms to defend it. */
static const size_t KNOWN_VOICE_ATOMS = 7; /* the first few are noise, from before that is known */
static const float UNKNOWN_VOICE_ODDS = -4;

struct stream {
    struct enhancer *enhancer;
    struct lookout *lookout; /* NULL if transients are left in */
    size_t hop, hops;        /* taken so far */
    float *samples;          /* the last LOOKOUT_HOPS */
    float *sum;              /* of the output's windows */
    struct fit fit;
    float coming_openness[ROWS_AFTER];
    size_t atoms_taken, next_atom_hops;
    struct event sounding, ended; /* of no length if there is none */
    struct pool pool;
};

static bool start_fit(struct stream *stream, const struct examples *examples, struct error *err)
{
    struct pool *pool = &stream->pool;
    const size_t bands = stream->enhancer->bands.count, recent = SPEECH_ATOMS - HUMPS;
    const struct atoms atoms = examples ? examples->atoms : atoms_new(pool, GENERIC_ATOMS, GENERIC_ROWS, bands);
    const struct matrix observed = matrix_new(pool, FIT_ROWS, bands), stationary = matrix_new(pool, FIT_ROWS, bands);
    stream->fit = fit_new(pool, observed, stationary, atoms, SPEECH_ATOMS, SPEECH_ROWS);
    stream->fit.doubt_penalty = DOUBT_PENALTY;
    stream->samples = POOL_NEW(pool, float, (LOOKOUT_HOPS * stream->hop));
    stream->sum = POOL_NEW(pool, float, (HOPS_PER_WINDOW * stream->hop));
    if (!pool_ok(pool, err))
        return false;
    if (!examples)
        atoms_generic(atoms);
    atoms_generic((struct atoms){HUMPS, 1, matrix_rows(stream->fit.speech_atoms, 0, HUMPS)});
    atoms_generic((struct atoms){recent, 1, matrix_rows(stream->fit.speech_atoms, HUMPS, recent)});
    return true;
}

static bool start(struct stream *stream, int rate_hz, struct examples *examples, enum suppress_method method,
                  struct error *err)
{
    stream->hop = framing_for(rate_hz).hop;
    stream->enhancer = enhancer_create(rate_hz, noise_tuning_for(method), err);
    if (!stream->enhancer || !start_fit(stream, examples, err))
        return false;
    if (method == SUPPRESS_STATIONARY_ONLY)
        return true;
    stream->lookout = lookout_create(rate_hz, method == SUPPRESS_ALL ? examples : NULL, err);
    return stream->lookout;
}

struct stream *stream_create(int rate_hz, struct examples *examples, enum suppress_method method, struct error *err)
{
    struct stream *stream = NEW(struct stream, 1, err);
    if (stream && start(stream, rate_hz, examples, method, err))
        return stream;
    stream_destroy(stream);
    return NULL;
}

void stream_destroy(struct stream *stream)
{
    if (!stream)
        return;
    enhancer_destroy(stream->enhancer);
    lookout_destroy(stream->lookout);
    pool_release(&stream->pool);
    free(stream);
}

/* Drops the first values, and leaves zeros at the end. */
static void slide(float *values, size_t count, size_t by)
{
    memmove(values, values + by, (count - by) * sizeof *values);
    memset(values + count - by, 0, by * sizeof *values);
}

/* The row may be one that has yet to come. */
static void open_row(struct stream *stream, size_t row, float openness)
{
    struct fit *fit = &stream->fit;
    if (row >= FIT_ROWS)
        stream->coming_openness[row - FIT_ROWS] = larger(stream->coming_openness[row - FIT_ROWS], openness);
    else if (openness > 0)
        fit_open(fit, row, openness, larger(row_total(fit->observed, row), row_total(fit->observed, OUTPUT_ROW)));
}

/* Keeps a row that is mostly speech as an atom, in place of the oldest. */
static void remember_speech(struct stream *stream)
{
    const struct fit *fit = &stream->fit;
    const float loudness = row_total(fit->observed, SETTLED_ROW);
    if (stream->hops < stream->next_atom_hops || loudness <= 3 * row_total(fit->stationary, SETTLED_ROW) ||
        row_total(fit->transient, SETTLED_ROW) > 0.3F * loudness)
        return;
    const struct matrix atom =
        matrix_rows(fit->speech_atoms, HUMPS + stream->atoms_taken++ % (SPEECH_ATOMS - HUMPS), 1);
    for (size_t b = 0; b < atom.cols; b++) {
        const float observed = matrix_row(fit->observed, SETTLED_ROW)[b];
        const float other = matrix_row(fit->transient, SETTLED_ROW)[b] + matrix_row(fit->stationary, SETTLED_ROW)[b];
        atom.data[b] = larger(observed - other, 0.05F * observed);
    }
    atoms_normalise((struct atoms){1, 1, atom});
    stream->next_atom_hops = stream->hops + HOPS_BETWEEN_ATOMS;
}

/* While the fit runs, a row's speech goes on from the row before; while it rests, it is only a faint start. */
static void start_speech_weights(struct fit *fit)
{
    float *weights = matrix_row(fit->speech_weights, NEWEST_ROW);
    const float kept = fit_reaches(fit, NEWEST_ROW) ? 1 - FRESH_SHARE : 0;
    const float total = kept > 0 ? vector_sum(weights, SPEECH_ATOMS) + 0.1F * row_total(fit->observed, NEWEST_ROW)
                                 : row_total(fit->observed, NEWEST_ROW);
    for (size_t k = 0; k < SPEECH_ATOMS; k++)
        weights[k] = kept * weights[k] + FRESH_SHARE * total / (float)SPEECH_ATOMS;
}

static void take_hop(struct stream *stream, const float *input)
{
    struct fit *fit = &stream->fit;
    const size_t hop = stream->hop;
    slide(stream->samples, LOOKOUT_HOPS * hop, hop);
    memcpy(stream->samples + (LOOKOUT_HOPS - 1) * hop, input, hop * sizeof *input);
    stream->hops++;
    remember_speech(stream);
    fit_advance(fit);
    enhancer_listen(stream->enhancer, stream->samples + (LOOKOUT_HOPS - HOPS_PER_WINDOW) * hop);
    enhancer_row(stream->enhancer, matrix_row(fit->observed, NEWEST_ROW), matrix_row(fit->stationary, NEWEST_ROW));
    start_speech_weights(fit);
    open_row(stream, NEWEST_ROW, stream->coming_openness[0]);
    slide(stream->coming_openness, ROWS_AFTER, 1);
}

static void end_event(struct stream *stream)
{
    stream->ended = stream->sounding;
    stream->sounding.frames = 0;
}

static void follow_event(struct stream *stream, size_t row)
{
    if (stream->sounding.frames && !event_extend(&stream->sounding, stream->enhancer, &stream->fit, row))
        end_event(stream);
}

/* It has lasted from its own row to the one that was put out last, unless it was shorter. */
static void begin_event(struct stream *stream, const struct sighting *sighting, size_t row)
{
    if (stream->sounding.frames)
        end_event(stream);
    stream->sounding = (struct event){.frame = (stream->hops - LOOKOUT_HOPS) * stream->hop + sighting->frame,
                                      .kind = sighting->kind,
                                      .probability = probability_of(sighting->log_odds)};
    while (row < OUTPUT_ROW && event_extend(&stream->sounding, stream->enhancer, &stream->fit, row))
        row++;
}

static void heed(struct stream *stream, struct sighting *sighting)
{
    const size_t centre =
        framing_row(&stream->enhancer->framing, sighting->frame) + NEWEST_ROW - (LOOKOUT_HOPS - HOPS_PER_WINDOW);
    const size_t end = centre + (sighting->early ? EARLY_ROWS_AFTER : ROWS_AFTER);
    if (stream->atoms_taken < KNOWN_VOICE_ATOMS)
        sighting->log_odds += UNKNOWN_VOICE_ODDS;
    for (size_t row = centre - ROWS_BEFORE; sighting->log_odds > LEAST_ODDS && row < end; row++)
        open_row(stream, row, probability_of(sighting->log_odds));
    if (sighting->log_odds > 0 && !sighting->early)
        begin_event(stream, sighting, centre);
}

const struct event *stream_process(struct stream *stream, const float *input, float *output)
{
    struct fit *fit = &stream->fit;
    stream->ended.frames = 0;
    take_hop(stream, input);
    struct sighting sightings[2];
    const size_t count =
        stream->lookout ? lookout_watch(stream->lookout, stream->samples, stream->enhancer->noise.power, sightings) : 0;
    for (size_t i = 0; i < count; i++)
        heed(stream, &sightings[i]);
    const bool modelled = fit_reaches(fit, OUTPUT_ROW);
    if (modelled)
        fit_improve(fit, STEPS, LEARN_NOTHING);
    if (!stream->ended.frames) /* one event a hop */
        follow_event(stream, OUTPUT_ROW);

    const float *window = stream->samples + (LOOKOUT_HOPS - 1 - STREAM_DELAY_HOPS) * stream->hop;
    const float treble_share = modelled ? enhancer_treble_share(stream->enhancer, fit, OUTPUT_ROW) : 0;
    enhancer_apply(stream->enhancer, window, modelled ? fit : NULL, OUTPUT_ROW, treble_share, stream->sum);
    for (size_t n = 0; n < stream->hop; n++)
        output[n] = enhancer_limit(stream->enhancer, stream->sum[n], window[n]);
    slide(stream->sum, HOPS_PER_WINDOW * stream->hop, stream->hop);
    return stream->ended.frames ? &stream->ended : NULL;
}

const struct event *stream_sounding(const struct stream *stream)
{
    return stream->sounding.frames ? &stream->sounding : NULL;
}
