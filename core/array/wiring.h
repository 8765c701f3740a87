/* Which of a device's slots each capsule comes in, how loud, which way up, and whether it is alive. A fault is a
 * hypothesis: it is believed only when it explains the sound better than a healthy device does. Where what is left can
 * locate, the fault is undone or gone round. Only create allocates. */
#ifndef CORE_ARRAY_WIRING_H
#define CORE_ARRAY_WIRING_H

#include "core/array/steering.h"

enum { WIRING_MOST_SLOTS = ARRAY_MOST_CHANNELS + 2, WIRING_BANDS = 4 };

/* Masks are of the model's capsules. */
struct wiring {
    size_t slots;                     /* in each frame of the sound */
    size_t home[ARRAY_MOST_CHANNELS]; /* the slot that each capsule should come in */
    bool may_shift;                   /* the sound has all of the device's slots */

    size_t shift;           /* by which all slots have moved on */
    bool half_turn_unknown; /* nothing shows whether they have moved by half, which would turn the device round */
    uint32_t dead, copied, inverted;
    uint32_t long_dead;                 /* for so long that a gust or a tap is not the cause */
    float factor[ARRAY_MOST_CHANNELS];  /* that levels a capsule's sound */
    float gain_db[ARRAY_MOST_CHANNELS]; /* by which it has been louder than the model says, room and all */
};

static inline size_t wiring_slot(const struct wiring *wiring, size_t home)
{
    return (home + wiring->shift) % wiring->slots;
}

static inline uint32_t wiring_usable(const struct wiring *wiring)
{
    return ~(wiring->dead | wiring->copied);
}

struct wiring_monitor;

/* The steering uses all channels, and is not kept. Its model is borrowed. The pool owns the monitor. */
struct wiring_monitor *wiring_monitor_create(struct pool *pool, const struct steering *steering, struct error *err);

/* Forgets all sound, and makes a wiring with its first three members that of a healthy device. Unless the
 * gains may show otherwise, a ring's channels are taken as they come. */
void wiring_monitor_restart(struct wiring_monitor *monitor, struct wiring *wiring);

/* Hears a step of all slots, and brings the wiring up to date. It leaves a bit of inverted as it is for a capsule that
 * is too far from the others to tell. */
void wiring_monitor_hear(struct wiring_monitor *monitor, const float *samples, struct wiring *wiring);

/* Whether the capsules of a ring are so unequal that the sound will show when they come in the opposite slots. */
bool wiring_gains_show_half_turn(const float *gain_db, size_t capsules);

#endif
