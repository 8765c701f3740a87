/* A microphone's capsules, and what holds them. All zeroes is one bare capsule. */
#ifndef SIM_BODY_H
#define SIM_BODY_H

#include <stdbool.h>
#include <stddef.h>

enum { BODY_MOST_CAPSULES = 16 };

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

#endif
