/* The array cue: fixes from how a device's channels differ. docs/method/array.md explains it. Only create allocates. */
#ifndef CORE_ARRAY_CUE_H
#define CORE_ARRAY_CUE_H

#include "core/array/order.h"
#include "core/fix.h"

enum { ARRAY_MOST_FIXES = 4, ARRAY_FEATURES = 24, ARRAY_EARLIER_STEPS = 4 };

struct array_fix {
    struct fix fix;
    float features[ARRAY_FEATURES]; /* from which its odds and its noise were judged; fit/array/ fits that to them */
    double sigma_deg;               /* that the noise is a multiple of */
    double evidence;                /* of its match */
};

/* A small network gives a fix's log odds, and the logarithms of its noise and its bias over its sigma_deg. */
enum { JUDGED_LOG_ODDS, JUDGED_NOISE, JUDGED_BIAS, ARRAY_JUDGEMENTS = 4 };
void array_judge(const float features[ARRAY_FEATURES], float judgements[ARRAY_JUDGEMENTS]);

struct array_cue {
    struct steering steering;
    struct order_test order;
    bool hears_elevation; /* if not, the fixes' elevations serve only to steer the same model */

    struct array_search search;
    struct snapshots *snapshots;
    struct snapshot taken[2];
    uint32_t capsules;
    double span_m, clipped_share;
    bool is_flat, is_line, is_planar, is_bare; /* a line is flat, but not planar */
    /* The best match of each earlier step's onsets, the newest first. Its echoes come next. */
    struct earlier_match {
        double azimuth_deg, evidence;
    } earlier[ARRAY_EARLIER_STEPS];
};

/* Borrows the model. The pool owns the cue. */
struct array_cue *array_cue_create(struct pool *pool, const struct array_model *model, struct error *err);

/* Forgets all sound. What follows holds nothing above bandwidth_hz, and only the capsules whose bits are set are to be
 * believed, of which there are at least two. This comes before the first step. */
void array_cue_restart(struct array_cue *cue, double bandwidth_hz, uint32_t capsules);

/* Hears a step of the model's channels, interleaved, and returns how many fixes it gave. masker is as for
 * snapshots_take. */
size_t array_cue_hear(struct array_cue *cue, const float *samples, const pack *masker,
                      struct array_fix fixes[ARRAY_MOST_FIXES]);

#endif
