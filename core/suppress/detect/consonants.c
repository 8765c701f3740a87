#include "core/suppress/detect/consonants.h"

#include "core/vector.h"

/* Energies, relative to the loudest speech. */
static const float SPEAKING = 0.01F;
static const float LOUDEST_RELEASE = 0.05F;
static const float FAINTEST_PLAIN = 0.001F;

static const size_t CLOSURE_ROWS = 36; /* from a vowel to the release, at most */
static const size_t EVENT_ROWS_APART = 6;
static const float KEPT = 0.999F; /* of the loudest speech and of the count, from row to row: 8 s */
static const float ENOUGH_EVENTS = 1.5F;

void consonant_guard_init(struct consonant_guard *guard, bool expected)
{
    *guard = (struct consonant_guard){.rows_since_plain = EVENT_ROWS_APART,
                                      .plain_events = expected ? 2 * ENOUGH_EVENTS : 0};
    bands_init(&guard->bands);
}

VECTORISED void consonant_guard_apply(struct consonant_guard *guard, const float *power, struct shares *shares)
{
    float energy[BANDS];
    for (size_t b = 0; b < BANDS; b++)
        energy[b] = guard->bands.width[b] * power[b];
    const float speech = vector_dot(energy, shares->speech, BANDS),
                transient = vector_dot(energy, shares->transient, BANDS);
    const float loudest = guard->loudest_speech = larger(KEPT * guard->loudest_speech, speech + LEAST_POWER);
    guard->rows_since_speech = speech > SPEAKING * loudest ? 0 : guard->rows_since_speech + 1;
    const bool doubtful = transient < LOUDEST_RELEASE * loudest && guard->rows_since_speech < CLOSURE_ROWS;
    const bool plain = !doubtful && transient > larger(FAINTEST_PLAIN * loudest, vector_sum(energy, BANDS) / 2);
    const bool starts = plain && guard->rows_since_plain >= EVENT_ROWS_APART;
    guard->plain_events = larger(KEPT * guard->plain_events, 1e-6F) + (float)starts;
    guard->rows_since_plain = plain ? 0 : guard->rows_since_plain + 1;
    if (!doubtful || guard->plain_events > ENOUGH_EVENTS)
        return;
    for (size_t b = 0; b < BANDS; b++) {
        shares->speech[b] = smaller(shares->speech[b] + shares->transient[b], 1);
        shares->transient[b] = 0;
    }
    shares->treble = 0;
}
