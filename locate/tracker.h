/* The sources that have been heard, each with an id that it keeps through pauses and crossings. Every fix counts once:
 * towards a track, towards a new one, or as a stray. Nothing here allocates. */
#ifndef LOCATE_TRACKER_H
#define LOCATE_TRACKER_H

#include "core/fix.h"
#include "core/kind.h"
#include "locate/motion.h"

enum { MOST_TRACKS = 16 };

struct track {
    uint32_t serial; /* 0 if the place is free */
    uint32_t id;     /* 0 until it is believed */
    struct motion motion;
    double log_odds; /* that it is a source, and no echo */
    double first_s, heard_s, sounding_until_s;
    double support, sudden_support; /* the nats that its fixes have lately given, and those that were sudden */
    double steadiness;              /* about how many sure fixes its steady sound has lately given */
    bool on_device;                 /* it turns with the microphone, and its azimuth is in the microphone's frame */

    /* Means over its fixes, lately. */
    const char *cue;
    struct fix_traits traits;
    double mirror_turn_deg, mirror_probability; /* from its azimuth to another that sounds the same */
    double scatter_deg;                         /* their distance from it */
    double noise_deg;                           /* the mean of what its fixes own to */
    double weight;

    /* From its own share of the sound. */
    double kind_s[SOURCE_KINDS]; /* for how long it has sounded like each */
    double speech;               /* the probability that it is speech just now */
    double power_share;          /* of all the sound */
    double prominence;           /* the most that this has lately been of the loudest source's */
};

/* Start from {whole}. */
struct tracker {
    bool whole; /* it is to sum up a recording, whose sources stand still and are never forgotten */
    uint32_t last_serial, last_id;
    struct track tracks[MOST_TRACKS];
};

/* Takes a fix whose azimuths are in the tracks' frame. Returns its track, or NULL if it is a stray. */
struct track *tracker_add(struct tracker *tracker, double now_s, const struct fix *fix, bool on_device);

/* After the fixes of each step. */
void tracker_tidy(struct tracker *tracker, double now_s);

/* Ids are not used again. */
void tracker_forget(struct tracker *tracker);

static inline bool track_is_sounding(const struct track *track, double now_s)
{
    return track->serial && now_s <= track->sounding_until_s;
}

bool track_is_believed(const struct track *track);

/* Whether it sounds on and on, with no onsets of its own. */
bool track_is_steady(const struct track *track);

/* Also before that is sure, a source that is heard without any sudden onset is likely to be steady. */
double track_steady_probability(const struct track *track);

/* The deviation that more sound would not lessen. Fixes that scatter show that echoes are pulling at them. */
double track_bias_deg(const struct track *track);

/* Where it is now. The sigma is that of its motion alone. */
struct position tracker_position(const struct tracker *tracker, const struct track *track, double now_s);

/* Over all of its life. */
enum source_kind track_kind(const struct track *track);

#endif
