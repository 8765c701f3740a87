/* From an array's sound to snapshots: in each bin, the channels' pattern of the sound that came most directly.
 * Only snapshots_new allocates. */
#ifndef CORE_ARRAY_SNAPSHOTS_H
#define CORE_ARRAY_SNAPSHOTS_H

#include "core/array/steering.h"

enum {
    ARRAY_HOP_FRAMES = 64,
    ONSET_LAG_HOPS = 5, /* the past ends this long ago, so that an onset is not part of its own */
    STEADY_STEPS = 4,   /* from one snapshot of the steady sound to the next */
};

/* How sharply each bin has just risen. Start from {0}. */
struct onsets {
    size_t hops;
    pack recent[ONSET_LAG_HOPS][ARRAY_PACKS], past[ARRAY_PACKS], floor[ARRAY_PACKS];
    pack power[ARRAY_PACKS]; /* of the latest hop, averaged over three bins */
};

/* Takes the power of the next hop. The weight is near 1 where that is so far above its recent past that the direct
 * sound must outweigh the room's. masker is NULL, or a further power that does not count as an onset. */
void onsets_weigh(struct onsets *onsets, const pack *power, const pack *masker, pack *weight);

struct snapshot {
    cpack x[ARRAY_PACKS * ARRAY_MOST_CHANNELS]; /* whitened, notched, and of length 1 in each bin */
    struct notch notch;                         /* against a steady source, such as a fan */
    pack weight[ARRAY_PACKS];
    bool steady;            /* it is of the sound that goes on unchanged, such as a fan's, and not of onsets */
    double age_s;           /* of that sound, at the end of the step */
    pack rise[ARRAY_PACKS]; /* the logarithm of each bin's power over its past's */
    double height;          /* the mean logarithm of that past over the floor: how much was still ringing */
};

/* Fills a snapshot's patterns with what stands out most from sound from everywhere, by the power method. */
void snapshot_from_covariance(struct snapshot *snapshot, const struct steering *steering, const cpack *covariance);

struct snapshots;

/* Borrows the steering. The sound has as many channels as its model. The pool owns them; ask pool_ok before use. */
struct snapshots *snapshots_new(struct pool *pool, const struct steering *steering);

/* Forgets all sound. What follows holds nothing above bandwidth_hz. This comes before the first step. */
void snapshots_restart(struct snapshots *snapshots, double bandwidth_hz);

/* Hears a step of interleaved samples, and returns how many snapshots it gave: that of its onsets, and now and then a
 * steady one. masker is as for onsets_weigh, as a share of each bin's power in the step. */
size_t snapshots_take(struct snapshots *snapshots, const float *samples, const pack *masker, struct snapshot taken[2]);

#endif
