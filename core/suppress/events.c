#include "core/suppress/events.h"

#include "core/memory.h"
#include "core/vector.h"

enum { PEAK = RISING_ROWS - 2 };

static const float LEAST_RISE = 4;           /* of the energy, in 32 ms */
static const float LEAST_SHARE = 0.5F;       /* at the peak, */
static const float LEAST_LATER_SHARE = 0.1F; /* and after it */
static const float LEAST_ENERGY = 0.01F;     /* relative to the level */
static const float ENDED_ENERGY = 0.001F;    /* relative to the peak */
static const float ONSET_LAG_ROWS = 0.5F; /* from the window at half the peak's energy: 0.7 for a click, 0 for a step */
static const float SAME_KIND = 0.3F;      /* the squared distance between two means of unit vectors */

void event_finder_init(struct event_finder *finder, int rate_hz)
{
    *finder = (struct event_finder){.framing = framing_for(rate_hz)};
    bands_init(&finder->bands);
}

VECTORISED static void measure(struct event_finder *finder, const float *power, const float *share, float level)
{
    memmove(finder->recent, finder->recent + 1, (RISING_ROWS - 1) * sizeof *finder->recent);
    struct transient_row *row = &finder->recent[RISING_ROWS - 1];
    const float *width = finder->bands.width;
    float loudness[BANDS];
    for (size_t b = 0; b < BANDS; b++) {
        row->power[b] = share[b] * power[b];
        loudness[b] = sqrtf(width[b]) * loudness_of(power[b] + LEAST_POWER);
    }
    row->energy = vector_dot(row->power, width, BANDS);
    row->share = vector_dot(share, loudness, BANDS) / vector_sum(loudness, BANDS);
    row->plain = row->share > LEAST_SHARE && row->energy > LEAST_ENERGY * BAND_BINS * level;
    finder->rows++;
}

static bool peaks(const struct event_finder *finder)
{
    const struct transient_row *peak = &finder->recent[PEAK];
    float least = peak->energy;
    for (size_t row = 0; row < PEAK; row++)
        least = smaller(least, finder->recent[row].energy);
    return finder->rows >= RISING_ROWS && peak->energy > peak[-1].energy && peak->energy >= peak[1].energy &&
           peak->energy > LEAST_RISE * least && peak->plain;
}

/* Between rows, by where the energy passed half of its peak. */
static size_t onset_frame(const struct event_finder *finder)
{
    const float half = finder->recent[PEAK].energy / 2;
    size_t row = PEAK - 1;
    while (finder->recent[row].energy >= half)
        row--;
    const float below = finder->recent[row].energy, above = finder->recent[row + 1].energy;
    const float later_rows = (half - below) / (above - below) + ONSET_LAG_ROWS;
    const struct framing *framing = &finder->framing;
    return (finder->rows - RISING_ROWS + row) * framing->hop + framing->window / 2 +
           (size_t)(later_rows * (float)framing->hop);
}

struct event *event_finder_finish(struct event_finder *finder)
{
    if (!finder->sounding.frames)
        return NULL;
    struct event *event = &finder->ended;
    *event = finder->sounding;
    finder->sounding.frames = 0;
    for (size_t i = 0; i < PATTERN_SIZE; i++)
        event->pattern[i] = loudness_of(event->pattern[i]);
    vector_scale(event->pattern, 1 / sqrtf(vector_dot(event->pattern, event->pattern, PATTERN_SIZE)), PATTERN_SIZE);
    return event;
}

/* Until the event ends, its pattern is a sum of powers. */
static void extend(struct event_finder *finder)
{
    static const size_t span_of_age[] = {0, 1, 1, 1, 2, 2, 2, 2, 2, 2};
    struct event *event = &finder->sounding;
    const size_t row = finder->rows - RISING_ROWS + PEAK, age = row - event->peak_row, hop = finder->framing.hop;
    if (age < COUNT_OF(span_of_age))
        vector_add(event->pattern + span_of_age[age] * BANDS, 1, finder->recent[PEAK].power, BANDS);
    event->frames = MAX(row * hop + finder->framing.window / 2, event->frame + hop) - event->frame;
}

struct event *event_finder_hear(struct event_finder *finder, const float power[BANDS], const float share[BANDS],
                                float level)
{
    measure(finder, power, share, level);
    const struct transient_row *row = &finder->recent[PEAK];
    const size_t peak_row = finder->rows - RISING_ROWS + PEAK;
    const bool sounding = finder->sounding.frames;
    const bool starts = peaks(finder) && (!sounding || peak_row >= finder->sounding.peak_row + HOPS_PER_WINDOW);
    const bool fades = row->energy < ENDED_ENERGY * finder->peak_energy || row->share < LEAST_LATER_SHARE;
    struct event *ended = starts || fades ? event_finder_finish(finder) : NULL;
    if (starts) {
        finder->sounding = (struct event){onset_frame(finder), .peak_row = peak_row, .share = row->share};
        finder->peak_energy = row->energy;
        if (ended)
            ended->frames = MIN(ended->frames, MAX(finder->sounding.frame, ended->frame + 1) - ended->frame);
    }
    if (starts || finder->sounding.frames)
        extend(finder);
    return ended;
}

/* Returns false if the kind has no event. */
static bool mean_pattern(const struct event *events, size_t count, size_t kind, float *mean)
{
    size_t members = 0;
    memset(mean, 0, PATTERN_SIZE * sizeof *mean);
    for (size_t i = 0; i < count; i++)
        if (events[i].kind == kind) {
            vector_add(mean, 1, events[i].pattern, PATTERN_SIZE);
            members++;
        }
    vector_scale(mean, 1 / (float)MAX(members, 1), PATTERN_SIZE);
    return members > 0;
}

/* Only the first entries are looked at, since the events' graph has told their own kinds apart already. */
static size_t look_up(struct catalogue *catalogue, size_t entries, const float *pattern)
{
    size_t nearest = 0;
    float least = INFINITY;
    for (size_t entry = 0; entry < entries; entry++) {
        const float distance = vector_squared_distance(catalogue->patterns[entry], pattern, PATTERN_SIZE);
        nearest = distance < least ? entry : nearest;
        least = smaller(distance, least);
    }
    if (least < SAME_KIND || catalogue->closed || catalogue->count == CATALOGUE_SIZE)
        return nearest;
    memcpy(catalogue->patterns[catalogue->count], pattern, PATTERN_SIZE * sizeof *pattern);
    return catalogue->count++;
}

void catalogue_number(struct catalogue *catalogue, struct event *events, size_t count)
{
    const size_t known = catalogue->count;
    size_t numbers[MOST_CLUSTERS] = {0};
    float mean[PATTERN_SIZE];
    for (size_t kind = 0; kind < MOST_CLUSTERS && mean_pattern(events, count, kind, mean); kind++)
        numbers[kind] = look_up(catalogue, known, mean);
    for (size_t i = 0; i < count; i++)
        events[i].kind = numbers[events[i].kind];
}
