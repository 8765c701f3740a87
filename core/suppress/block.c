#include "core/suppress/block.h"

#include "core/suppress/estimate/repeats.h"
#include "core/suppress/estimate/templates.h"
#include "core/vector.h"

static const size_t FEWEST_REPEATS = 3; /* of at least these odds, for transients to count as repeating */
static const float SURE_ODDS = 1.5F;
static const float LEAST_ODDS = -3;       /* at which the examples' atoms may still compete, */
static const float LEAST_BLIND_ODDS = -1; /* and those from the recording itself */
static const float DOUBT_PENALTY = 0.2F;
static const size_t ROWS_BEFORE = 5; /* that an onset opens */
static const size_t ROWS_AFTER = 20;
static const size_t SPEECH_ATOMS = 3 * SPEECH_ATOM_UNIT;
static const float SPEECH_ROWS = 3;
static const size_t FIRST_STEPS = 24; /* with many more, the speech's atoms begin to learn the transients */
static const size_t LATER_STEPS = 12;

struct block {
    struct pool *pool;
    struct examples *examples;
    enum suppress_method method;
    struct enhancer *enhancer;
    struct survey survey;
    struct indicator indicator;
    struct onset *events; /* the onsets that are transients */
    size_t event_count;
    bool repeating;
    struct kinds kinds;   /* of those, when blind */
    struct fit fit;       /* if there are any */
    float *treble_shares; /* per row, from before the repeats are cancelled, which does not reach the treble */
};

/* Blind, a transient is known by its repeating: with too few of them there are none. */
static bool choose_events(struct block *block, struct error *err)
{
    const struct survey *survey = &block->survey;
    block->events = POOL_NEW(block->pool, struct onset, survey->onset_count);
    if (!pool_ok(block->pool, err) ||
        !indicator_find(block->pool, survey, block->examples, block->method == SUPPRESS_ALL, &block->indicator, err))
        return false;
    size_t sure = 0;
    for (size_t i = 0; i < survey->onset_count; i++) {
        sure += block->indicator.log_odds[i] > SURE_ODDS;
        if (block->indicator.log_odds[i] > 0)
            block->events[block->event_count++] = survey->onsets[i];
    }
    block->repeating = sure >= FEWEST_REPEATS;
    if (block->method == SUPPRESS_STATIONARY_ONLY || (!block->examples && !block->repeating))
        block->event_count = 0;
    return true;
}

static bool learn_blind(struct block *block, struct atoms *atoms, struct error *err)
{
    const struct matrix patterns = onset_patterns(block->events, block->event_count);
    struct event_graph graph;
    return event_graph_build(block->pool, patterns, KIND_NEIGHBOURS, &graph, err) &&
           kinds_find(block->pool, &graph, &block->kinds, err) &&
           templates_learn(block->pool, &block->survey, block->events, block->event_count,
                           block->method == SUPPRESS_ALL ? &block->kinds : NULL, atoms, err);
}

/* Where transients repeat, doubtful onsets open rows too, at a price. The two models start with half of a row each. */
static void open_rows(struct block *block)
{
    const float least_odds = !block->repeating ? 0 : block->examples ? LEAST_ODDS : LEAST_BLIND_ODDS;
    for (size_t i = 0; i < block->survey.onset_count; i++) {
        const float log_odds = block->indicator.log_odds[i];
        const size_t centre = framing_row(&block->survey.framing, block->survey.onsets[i].frame);
        for (size_t row = centre - ROWS_BEFORE; log_odds > least_odds && row < centre + ROWS_AFTER; row++)
            fit_open(&block->fit, row, probability_of(log_odds), row_total(block->fit.observed, row) / 2);
    }
}

/* The speech's atoms start as short stretches of the recording, mostly from rows that are closed. */
static bool start_speech(struct block *block, struct error *err)
{
    struct fit *fit = &block->fit;
    const size_t rows = fit->observed.rows, bands = fit->observed.cols, reach = 3;
    const struct matrix stretches = matrix_new(block->pool, rows, bands);
    if (!pool_ok(block->pool, err))
        return false;
    for (size_t row = 0; row < rows; row++) {
        for (size_t other = row - MIN(row, reach); other < MIN(row + reach + 1, rows); other++)
            vector_add(matrix_row(stretches, row), 1.02F - fit->openness[row], matrix_row(fit->observed, other), bands);
        const float weight = row_total(fit->observed, row) / 2 / (float)SPEECH_ATOMS;
        for (size_t k = 0; k < SPEECH_ATOMS; k++)
            matrix_row(fit->speech_weights, row)[k] = weight;
    }
    atoms_sample((struct atoms){SPEECH_ATOMS, 1, fit->speech_atoms}, stretches);
    return true;
}

static bool fit_models(struct block *block, struct error *err)
{
    struct atoms atoms = block->examples ? block->examples->atoms : (struct atoms){0};
    if (!block->examples && !learn_blind(block, &atoms, err))
        return false;
    block->fit =
        fit_new(block->pool, block->survey.observed, block->survey.stationary, atoms, SPEECH_ATOMS, SPEECH_ROWS);
    block->treble_shares = POOL_NEW(block->pool, float, block->survey.observed.rows);
    if (!pool_ok(block->pool, err))
        return false;
    block->fit.doubt_penalty = DOUBT_PENALTY;
    open_rows(block);
    if (!start_speech(block, err))
        return false;
    fit_improve(&block->fit, FIRST_STEPS, LEARN_SPEECH);
    for (size_t row = 0; row < block->survey.observed.rows; row++)
        block->treble_shares[row] = enhancer_treble_share(block->enhancer, &block->fit, row);
    return true;
}

static void measure_event(const struct block *block, size_t index, struct event *event)
{
    const struct framing *framing = &block->survey.framing;
    const struct onset *onset = &block->events[index];
    const size_t end = index + 1 < block->event_count ? framing_row(framing, onset[1].frame) : block->fit.observed.rows;
    for (size_t row = framing_row(framing, onset->frame);
         row < end && event_extend(event, block->enhancer, &block->fit, row);)
        row++;
    event->kind = block->examples ? examples_compare(block->examples, onset).kind : block->kinds.of_event[index];
}

static bool list_findings(const struct block *block, struct findings *findings, struct error *err)
{
    const struct survey *survey = &block->survey;
    *findings = (struct findings){POOL_NEW(block->pool, struct finding, survey->onset_count), survey->onset_count};
    if (!pool_ok(block->pool, err))
        return false;
    for (size_t i = 0, events = 0; i < findings->count; i++) {
        struct finding *finding = &findings->list[i];
        *finding = (struct finding){.log_odds = block->indicator.log_odds[i], .pattern = survey->onsets[i].pattern};
        finding->event.frame = survey->onsets[i].frame - survey->margin_frames;
        finding->event.probability = probability_of(finding->log_odds);
        memcpy(finding->coordinates, matrix_row(block->indicator.embedding, i), sizeof finding->coordinates);
        if (events < block->event_count && block->events[events].frame == survey->onsets[i].frame)
            measure_event(block, events++, &finding->event);
    }
    return true;
}

/* The models are then fitted to what is left. */
static bool cancel_repeats(struct block *block, struct error *err)
{
    if (block->method == SUPPRESS_ALL &&
        !repeats_cancel(&block->survey, block->enhancer, &block->fit, block->events, block->event_count,
                        block->examples ? &block->examples->survey : NULL, err))
        return false;
    fit_improve(&block->fit, LATER_STEPS, LEARN_SPEECH);
    return true;
}

static bool enhance(struct block *block, struct sound sound, float *cleaned, struct error *err)
{
    const struct survey *survey = &block->survey;
    float *sum = POOL_NEW(block->pool, float, survey->frames);
    if (!pool_ok(block->pool, err))
        return false;
    survey_prime(survey, block->enhancer);
    for (size_t row = 0; row < survey->observed.rows; row++) {
        const size_t start = row * survey->framing.hop;
        const bool modelled = block->event_count && fit_reaches(&block->fit, row);
        enhancer_listen(block->enhancer, survey->samples + start);
        enhancer_apply(block->enhancer, survey->samples + start, modelled ? &block->fit : NULL, row,
                       modelled ? block->treble_shares[row] : 0, sum + start);
    }
    for (size_t n = 0; n < sound.frames; n++)
        cleaned[n] = enhancer_limit(block->enhancer, sum[survey->margin_frames + n], sound.samples[n]);
    return true;
}

bool block_suppress(struct pool *pool, struct sound sound, struct examples *examples, enum suppress_method method,
                    float *cleaned, struct findings *findings, struct error *err)
{
    struct block block = {pool, examples, method, .event_count = 0};
    block.enhancer = enhancer_create(sound.rate_hz, noise_tuning_for(method), err);
    bool ok = block.enhancer && survey_sound(pool, block.enhancer, sound, MARGIN_MIRRORED, &block.survey, err);
    ok = ok && choose_events(&block, err);
    ok = ok && (!block.event_count || fit_models(&block, err));
    ok = ok && list_findings(&block, findings, err); /* while the fit still holds the whole of each event */
    ok = ok && (!block.event_count || cancel_repeats(&block, err));
    ok = ok && enhance(&block, sound, cleaned, err);
    enhancer_destroy(block.enhancer);
    return ok;
}
