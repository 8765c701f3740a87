/* Impulse responses of a shoebox room by the image method (Allen and Berkley 1979). One thread at a time. */
#ifndef SIM_ROOM_H
#define SIM_ROOM_H

#include "core/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { BODY_MOST_CAPSULES = 16 };

/* A microphone's capsules, and what holds them. All zeroes is one bare capsule. */
struct body {
    size_t capsules;
    double at_m[BODY_MOST_CAPSULES][2]; /* x and y from the middle; all are level with it */
    bool sphere;                        /* they lie on a rigid sphere about the middle, which shadows them */
};

/* Evenly round a circle, the first at 0 degrees. Four on 0.046 m are a usual board; a head is a sphere of 0.085 m. */
struct body body_ring(size_t capsules, double radius_m, bool sphere);

/* Evenly along the y axis, so that 0 degrees is broadside. */
struct body body_line(size_t capsules, double spacing_m);

static inline size_t body_channels(const struct body *body)
{
    return body->capsules ? body->capsules : 1;
}

enum { ROOM_WALLS = 6 };

struct room;

/* Places are x, y and height, from a corner of the floor. */
struct room_config {
    double rate_hz;
    double size_m[3];
    double mic_m[3];
    double absorption[ROOM_WALLS]; /* of energy, 0 to 1: at x = 0, at the far x, likewise for y, floor, ceiling */
    double speed_m_s;
    struct body body; /* about mic_m */
};

/* An office of about 6.5 by 6 m that rings for about 0.35 s, with the microphone a little off its centre. */
struct room_config room_draw(uint64_t seed, double rate_hz);

/* Makes every allocation. Returns NULL and fills err on failure. */
struct room *room_create(const struct room_config *config, struct error *err);

/* The length of a response: 0.375 s. */
size_t room_taps(const struct room *room);

/* A length that holds a response and a third more, and is quick to transform. */
size_t room_transform_frames(const struct room *room);

/* The sum over all paths of (the walls' reflection factors / length in metres) delta(t - length / speed), heard from
 * 80 Hz to 95% of half the rate by one of the capsules. A sphere delays and shadows each path as in Brown and Duda's
 * model of the head (1998). The source must be inside the room. response takes room_taps() values. */
void room_response(struct room *room, const double source_m[3], size_t capsule, float *response);

void room_destroy(struct room *room);

#endif
