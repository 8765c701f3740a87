#include "core/suppress/estimate/separation.h"

#include "core/suppress/detect/consonants.h"

#include <stdlib.h>
#include <string.h>

static const size_t PRIMING_ROWS = 250;

static size_t source_frame(enum margin kind, ptrdiff_t frame, size_t frames)
{
    const ptrdiff_t last = (ptrdiff_t)frames - 1;
    if (frame >= 0 && frame <= last)
        return (size_t)frame;
    if (kind == MARGIN_STILL || !last)
        return frame < 0 ? 0 : (size_t)last;
    const ptrdiff_t folded = labs(frame) % (2 * last);
    return (size_t)(last - labs(last - folded));
}

bool separation_start(struct pool *pool, struct sound sound, enum margin kind, struct separated_sound *separation,
                      struct error *err)
{
    const struct framing framing = framing_for(sound.rate_hz);
    const size_t hops = (sound.frames + framing.hop - 1) / framing.hop + 2 * (size_t)MARGIN_HOPS;
    const size_t frames = hops * framing.hop, margin = MARGIN_HOPS * framing.hop;
    const size_t rows = hops + 1 - HOPS_PER_WINDOW - ROWS_AHEAD;
    *separation = (struct separated_sound){framing, POOL_NEW(pool, float, frames), frames, margin, .rows = rows};
    separation->power = matrix_new(pool, rows, BANDS);
    separation->shares = POOL_NEW(pool, struct shares, rows);
    separation->events = POOL_NEW(pool, struct event, rows / 2); /* each needs a peak */
    if (!pool_ok(pool, err))
        return false;
    for (size_t n = 0; n < frames; n++)
        separation->samples[n] = sound.samples[source_frame(kind, (ptrdiff_t)n - (ptrdiff_t)margin, sound.frames)];
    return true;
}

static void hear(const struct separated_sound *separation, struct stft *stft, size_t row, struct feature_meter *meter,
                 struct band_features *features)
{
    const struct framing *framing = &separation->framing;
    const float *window = separation->samples + row * framing->hop;
    feature_meter_hear(meter, stft_forward(stft, window), framing->bins, framing_is_muted(framing, window), features);
}

/* The first seconds are heard backwards beforehand, so that the level and the noise are known from the start. */
static void describe(const struct separated_sound *separation, struct stft *stft, struct band_features *features)
{
    struct feature_meter meter;
    feature_meter_init(&meter);
    for (size_t row = MIN(separation->rows, PRIMING_ROWS); row-- > 0;)
        hear(separation, stft, row, &meter, features);
    for (size_t row = 0; row < separation->rows + ROWS_AHEAD; row++)
        hear(separation, stft, row, &meter, &features[row - MIN(row, ROWS_AHEAD)]);
}

static void decide(struct separated_sound *separation, const struct band_features *features,
                   const struct dictionary *dictionary, struct network_state *states)
{
    float future[FUTURE_SIZE] = {0}, past[PAST_SIZE] = {0};
    for (size_t row = separation->rows; row-- > 0;) {
        if (features_are_silent(&features[row]))
            continue;
        network_summarise(&features[row], dictionary, states[row].summary);
        network_foresee(states[row].summary, future);
        memcpy(states[row].future, future, sizeof future);
    }
    for (size_t row = 0; row < separation->rows; row++) {
        memcpy(matrix_row(separation->power, row), features[row].power, sizeof features[row].power);
        if (features_are_silent(&features[row]))
            continue;
        memcpy(states[row].past, past, sizeof past);
        network_decide(&states[row], &features[row], dictionary, &separation->shares[row]);
        memcpy(past, states[row].past, sizeof past);
    }
}

bool separation_estimate(struct separated_sound *separation, const struct dictionary *dictionary, struct error *err)
{
    struct pool pool = {0};
    struct band_features *features = POOL_NEW(&pool, struct band_features, separation->rows);
    struct network_state *states = POOL_NEW(&pool, struct network_state, separation->rows);
    struct stft *stft = pool_ok(&pool, err) ? framing_stft(separation->framing.window, err) : NULL;
    const bool ok = stft;
    if (ok) {
        describe(separation, stft, features);
        decide(separation, features, dictionary, states);
    }
    stft_destroy(stft);
    pool_release(&pool);
    return ok;
}

/* The guard hears the rows twice, so that it knows from the start whether transients are about. */
void separation_spare_consonants(struct separated_sound *separation)
{
    struct consonant_guard guard;
    consonant_guard_init(&guard, false);
    float most_events = 0;
    for (size_t row = 0; row < separation->rows; row++) {
        struct shares shares = separation->shares[row];
        consonant_guard_apply(&guard, matrix_row(separation->power, row), &shares);
        most_events = MAX(most_events, guard.plain_events);
    }
    guard.plain_events = most_events;
    for (size_t row = 0; row < separation->rows; row++)
        consonant_guard_apply(&guard, matrix_row(separation->power, row), &separation->shares[row]);
}

void separation_find_events(struct separated_sound *separation)
{
    const size_t margin = separation->margin_frames, hop = separation->framing.hop;
    struct event_finder finder;
    event_finder_init(&finder, separation->framing.rate_hz);
    separation->event_count = 0;
    for (size_t row = 0; row <= separation->rows; row++) {
        struct event *event = row < separation->rows ? event_finder_hear(&finder, matrix_row(separation->power, row),
                                                                         &separation->shares[row])
                                                     : event_finder_finish(&finder);
        if (!event || event->frame + hop < margin || event->frame >= separation->frames - margin)
            continue;
        event->frame = MAX(event->frame, margin);
        separation->events[separation->event_count++] = *event;
    }
}

struct matrix separation_patterns(const struct separated_sound *separation)
{
    return (struct matrix){separation->events->pattern, separation->event_count, PATTERN_SIZE,
                           sizeof(struct event) / sizeof(float)};
}
