#include "core/suppress/detect/lookout.h"

#include "core/suppress/detect/cues.h"

#include <stdlib.h>
#include <string.h>

enum { HELD_SLICES = SLICES_BEFORE + SLICES_AGAIN + SLICES_PER_HOP };

static const double LEVEL_KEEP = 1 - 1 / 5000.0; /* a slice; the level is that of the last ten seconds */
static const float MISFIT_WEIGHT = 3;            /* in the log odds */
static const float EXAMPLES_ODDS = -3.5F;

/* Transients come in spells. Outside one, which a sure transient starts, an onset is less likely to be one. */
static const float ALARM_ODDS = 1.5F;
static const size_t ALARM_HOPS = 1250;
static const float CALM_ODDS = -1.2F;

struct lookout {
    struct examples *examples;
    struct onset_meter *meter;
    size_t hops, calm_from_hops;
    struct active_level level;
    float slices[HELD_SLICES][SLICE_BANDS], rises[HELD_SLICES];
};

struct lookout *lookout_create(int rate_hz, struct examples *examples, struct error *err)
{
    struct lookout *lookout = NEW(struct lookout, 1, err);
    if (!lookout)
        return NULL;
    lookout->examples = examples;
    lookout->meter = onset_meter_create(rate_hz, err);
    if (lookout->meter)
        return lookout;
    free(lookout);
    return NULL;
}

void lookout_destroy(struct lookout *lookout)
{
    if (lookout)
        onset_meter_destroy(lookout->meter);
    free(lookout);
}

/* Where a held slice's window starts among the samples. */
static size_t slice_start(const struct lookout *lookout, size_t slice)
{
    const size_t hop = lookout->meter->framing.hop;
    return (LOOKOUT_HOPS - 1) * hop - (HELD_SLICES - 1 - slice) * hop / SLICES_PER_HOP;
}

static void take_slices(struct lookout *lookout, const float *samples, const float *noise)
{
    const size_t kept = HELD_SLICES - SLICES_PER_HOP;
    memmove(lookout->slices, lookout->slices + SLICES_PER_HOP, kept * sizeof *lookout->slices);
    memmove(lookout->rises, lookout->rises + SLICES_PER_HOP, kept * sizeof *lookout->rises);
    for (size_t s = kept; s < HELD_SLICES; s++)
        onset_slice(lookout->meter, samples + slice_start(lookout, s), lookout->slices[s], &lookout->level, LEVEL_KEEP);
    onset_calibrate(lookout->meter, lookout->level, noise);
    /* The start of the stream is no rise. */
    const bool started = ++lookout->hops > SLICES_BEFORE / SLICES_PER_HOP;
    for (size_t s = kept - SLICES_RISING; s < HELD_SLICES - SLICES_RISING; s++)
        lookout->rises[s] = started ? onset_rise(lookout->meter, lookout->slices[s]) : 0;
}

/* Looks at the hop of slices that now have so many after them. Peaks are further apart than that, so there is one at
 * most. */
static bool look(struct lookout *lookout, const float *samples, size_t slices_after, struct sighting *sighting)
{
    const size_t end = HELD_SLICES - slices_after;
    size_t slice = end - SLICES_PER_HOP;
    while (slice < end && !onset_is_peak(lookout->rises + slice, SLICES_SOON - SLICES_RISING))
        slice++;
    if (slice == end)
        return false;
    struct onset onset = {.frame = slice_start(lookout, slice) + lookout->meter->framing.hop / 2};
    cues_describe(lookout->meter, samples + onset.frame, lookout->slices[slice], slices_after, &onset);
    *sighting = (struct sighting){onset.frame, onset.evidence, .early = slices_after == SLICES_SOON};
    if (lookout->examples) {
        const struct likeness likeness = examples_compare(lookout->examples, &onset);
        sighting->log_odds += EXAMPLES_ODDS - MISFIT_WEIGHT * likeness.log_misfit;
        sighting->kind = likeness.kind;
    }
    if (!sighting->early && sighting->log_odds > ALARM_ODDS)
        lookout->calm_from_hops = lookout->hops + ALARM_HOPS;
    if (lookout->hops >= lookout->calm_from_hops)
        sighting->log_odds += CALM_ODDS;
    return true;
}

size_t lookout_watch(struct lookout *lookout, const float *samples, const float *noise, struct sighting sightings[2])
{
    take_slices(lookout, samples, noise);
    const size_t count = look(lookout, samples, SLICES_AGAIN, sightings);
    return count + look(lookout, samples, SLICES_SOON, sightings + count);
}
