#include "core/suppress/examples.h"

#include "core/suppress/detect/kinds.h"
#include "core/suppress/estimate/templates.h"
#include "core/vector.h"

#include <stdlib.h>

/* A syllable is mostly speech through so many rows, and holds its level as no blow does. */
static const size_t SYLLABLE_ROWS = 12;
static const float SPOKEN_SHARE = 0.7F;
static const float SYLLABLE_FALL = 0.7F;    /* of the energy, from the rows' first half to their second */
static const float SYLLABLE_RANGE = 10;     /* of the rows' energies */
static const float FAINTEST_SPEECH = 3e-3F; /* relative to the loudest row */
static const size_t CONSONANT_ROWS = 30;    /* on each side of a syllable; under MARGIN_HOPS */
static const size_t FEWEST_AMID_SPEECH = 3; /* events; fewer may well be the talker's own */

static void measure_rows(const struct separated_sound *separation, float *energies, float *speech_energies)
{
    struct bands bands;
    bands_init(&bands);
    for (size_t row = 0; row < separation->rows; row++)
        for (size_t b = 0; b < BANDS; b++) {
            const float energy = bands.width[b] * matrix_row(separation->power, row)[b];
            energies[row] += energy;
            speech_energies[row] += separation->shares[row].speech[b] * energy;
        }
}

static bool is_syllable(const float *energies, const float *speech_energies, float least_energy)
{
    const size_t half = SYLLABLE_ROWS / 2;
    least_energy = larger(least_energy, energies[vector_largest(energies, SYLLABLE_ROWS)] / SYLLABLE_RANGE);
    for (size_t row = 0; row < SYLLABLE_ROWS; row++)
        if (speech_energies[row] < larger(SPOKEN_SHARE * energies[row], least_energy))
            return false;
    return vector_sum(energies + half, half) > SYLLABLE_FALL * vector_sum(energies, half);
}

/* Where nobody speaks in the whole recording, its user is believed: all but the steady noise is a transient, however
 * unlike those that the network knows. */
static bool leave_out_speech(struct examples *examples, struct error *err)
{
    struct separated_sound *separation = &examples->separation;
    const size_t rows = separation->rows;
    float *energies = POOL_NEW(&examples->pool, float, rows), *speech = POOL_NEW(&examples->pool, float, rows);
    if (!pool_ok(&examples->pool, err))
        return false;
    measure_rows(separation, energies, speech);
    const float least_energy = FAINTEST_SPEECH * energies[vector_largest(energies, rows)] + LEAST_POWER;
    size_t spoken = 0;
    for (size_t first = CONSONANT_ROWS, row = 0; first + SYLLABLE_ROWS + CONSONANT_ROWS < rows; first++)
        if (is_syllable(energies + first, speech + first, least_energy))
            for (row = MAX(row, first - CONSONANT_ROWS); row < first + SYLLABLE_ROWS + CONSONANT_ROWS; row++, spoken++)
                separation->shares[row] = (struct shares){0};
    for (struct shares *shares = separation->shares; !spoken && shares < separation->shares + rows; shares++)
        for (size_t b = 0; b < BANDS; b++)
            shares->transient[b] = smaller(shares->transient[b] + shares->speech[b], 1);
    examples->spoken_s = (double)(spoken * separation->framing.hop) / separation->framing.rate_hz;
    return true;
}

static bool learn(struct examples *examples, struct sound sound, enum template_filter filter, struct error *err)
{
    struct separated_sound *separation = &examples->separation;
    if (!separation_start(&examples->pool, sound, MARGIN_STILL, separation, err) ||
        !separation_estimate(separation, &examples->dictionary, err) || !leave_out_speech(examples, err))
        return false;
    separation_find_events(separation);
    if (examples->spoken_s > 0 && separation->event_count < FEWEST_AMID_SPEECH)
        return error_set(err, "it holds speech or music, and too few transients that are clear of it");
    if (!separation->event_count)
        return error_set(err, "there is no transient in it to learn from");
    struct kinds kinds;
    if (!kinds_find(&examples->pool, separation_patterns(separation), &kinds, err) ||
        !templates_learn(separation, &kinds, filter, &examples->dictionary, err))
        return false;
    for (size_t i = 0; i < separation->event_count; i++)
        separation->events[i].kind = kinds.of_event[i];
    catalogue_number(&examples->catalogue, separation->events, separation->event_count);
    examples->catalogue.closed = true;
    examples->dictionary.lasting = examples->dictionary.count;
    return true;
}

struct examples *examples_learn(struct sound sound, enum suppress_method method, struct error *err)
{
    struct examples *examples = NEW(struct examples, 1, err);
    if (examples && learn(examples, sound, method == SUPPRESS_ALL ? TEMPLATES_PROJECTED : TEMPLATES_AS_HEARD, err))
        return examples;
    examples_destroy(examples);
    return NULL;
}

void examples_destroy(struct examples *examples)
{
    if (!examples)
        return;
    pool_release(&examples->pool);
    free(examples);
}
