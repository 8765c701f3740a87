/* What one channel of sound is doing, moment by moment: how loud it is, and whether it is speech, steady or transient.
 * Only create allocates. */
#ifndef LOCATE_ACTIVITY_H
#define LOCATE_ACTIVITY_H

#include "core/cue.h"
#include "core/kind.h"

enum { ACTIVITY_MOMENTS = 1024 }; /* 16 s are remembered */

/* A stretch of sound's power, divided by how it behaves. Tallies can be scaled and added. */
struct tally {
    double total;
    double changing; /* above the floor; the next two are parts of this */
    double voiced;   /* has a pitch, and is not dying away */
    double sudden;   /* is gone within a few moments */
};

struct activity;

struct activity *activity_create(struct error *err);
void activity_destroy(struct activity *activity);

void activity_restart(struct activity *activity);

/* Samples at CUE_RATE_HZ. */
void activity_feed(struct activity *activity, const float *samples, size_t frames);

/* The RMS level without DC, at least -200, of the newest span_s seconds; INFINITY stands for all since the restart. */
double activity_level_dbfs(const struct activity *activity, double span_s);

/* How many of the newest moments a span has, of those remembered. */
size_t activity_moments(const struct activity *activity, double span_s);

/* shares is NULL, or says for each of the span's moments how much of its changing power to count; NaN counts all. */
struct tally activity_tally(struct activity *activity, double span_s, const float *shares);

/* tally = keep tally + more */
void tally_add(struct tally *tally, double keep, struct tally more);

/* What a cue heard rising above the floor is not steady. */
enum source_kind tally_kind(struct tally tally, enum component component);

/* Whether it is transient, and could not be speech whose pitch is hard to hear. */
bool tally_is_clatter(struct tally tally);

/* Whether it is speech, and could not be blows that ring. */
bool tally_is_plain_speech(struct tally tally);

#endif
