/* The room as one microphone hears it: the echo cue's part of a model.
 *
 * A flat surface reflects sound as if a second microphone stood at the first one's mirror image, and two surfaces
 * mirror each other's images in turn. Places are in metres from the microphone: x towards azimuth 0, y towards 90
 * degrees, and z up. */
#ifndef CORE_ECHO_ROOM_H
#define CORE_ECHO_ROOM_H

#include "core/echo/lags.h"
#include "core/vector.h"

#include <math.h>
#include <stdint.h>

enum { ECHO_MOST_WALLS = 12, ECHO_MOST_MIRRORS = 160, ECHO_MOST_BOUNCES = 6, ECHO_SHAPE_REACH = 4 };

/* Sources are looked for between these distances from the microphone, as seen from above. */
#define ECHO_NEAREST_M 0.4F
#define ECHO_FARTHEST_M 4.F

#define ECHO_FINE_STEP_M 0.008F   /* between places that are tried: a search that takes longer ones misses peaks */
#define ECHO_MIRROR_SIGMA_M 0.005 /* to which even a tall peak gives a mirror's path */

struct mirror {
    float place_m[3];
    float strength_m; /* its echo's height in the lags, times its path, from a source that faces it */

    /* Real walls and microphones colour an echo, which spreads its peak. This is the peak at whole frames about its
     * top, scaled to a length of 1. */
    float shape[2 * ECHO_SHAPE_REACH + 1];

    /* The walls that mirror the microphone to here, in order. In a room without walls the mirrors are loose, and have
     * no bounces: their echoes were heard in the sweep, and are known to hold only on its circle. */
    uint8_t bounces, walls[ECHO_MOST_BOUNCES + 1];
};

struct circle {
    float centre_m[3], radius_m;
};

struct echo_room {
    uint32_t wall_count, mirror_count;
    float walls_m[ECHO_MOST_WALLS][3];        /* the microphone's image in each; floors and ceilings are walls too */
    struct mirror mirrors[ECHO_MOST_MIRRORS]; /* the strongest first */
    struct circle circle;                     /* the loudspeaker's. Azimuth is taken about its centre */

    /* From cross-validation. */
    float unused;            /* holds a place in stored models */
    float usual_confidence;  /* that the sweep's own takes reach */
    float usual_unexplained; /* in them, by the furniture's echoes among others: see odds.h */
    float bias_deg;
};

/* Whether every count and number is one that training could have written. */
bool echo_room_is_sound(const struct echo_room *room);

/* Whether there are walls enough to give a place: one upright wall and two more surfaces. */
bool echo_room_has_walls(const struct echo_room *room);

/* How far the microphone is from the centre line between an upright wall and the one opposite; INFINITY if there is no
 * such line. Within ECHO_CENTRE_LINE_M of it, a source and its mirror image in the line sound nearly alike. */
float echo_room_off_centre_m(const struct echo_room *room, size_t wall);
#define ECHO_CENTRE_LINE_M 0.06F
#define ECHO_ON_CENTRE_LINE_M 0.008F /* within which the delays cannot tell them apart at all */

/* The wall across which the microphone is nearest to a centre line. The room must have a wall. */
size_t echo_room_most_centred(const struct echo_room *room);

/* Whether the microphone is on a centre line. Then the cue places nothing, and only vetoes. */
bool echo_room_is_symmetric(const struct echo_room *room);

/* How many walls stand between the microphone and a place. */
size_t echo_room_walls_before(const struct echo_room *room, const float place_m[3]);

/* In whole degrees, from 0 to 359. */
double wall_azimuth_deg(const float wall_m[3]);

/* Moves a place to its mirror image. */
void wall_reflect(const float wall_m[3], float place_m[3]);

/* The same in a plane through the microphone that is parallel to the wall. */
void wall_reflect_at_microphone(const float wall_m[3], float place_m[3]);

/* Where a mirror is when the microphone is at microphone_m. */
void mirror_place(const struct echo_room *room, const struct mirror *mirror, const float microphone_m[3],
                  float place_m[3]);

void circle_place(const struct circle *circle, double azimuth_deg, float place_m[3]);
double circle_azimuth_deg(const struct circle *circle, const float place_m[3]);

static inline float length_of(const float v[3])
{
    return sqrtf(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
}

static inline bool wall_is_upright(const float wall_m[3])
{
    return fabsf(wall_m[2]) < 0.3F * length_of(wall_m);
}

/* One echo of a source. */
struct echo {
    float delay_m; /* after the direct sound */
    float gain;    /* times a mirror's strength, this is the height to expect */
};

/* The source is at x, y, z and range_m from the microphone. Mouths and loudspeakers send about 10 dB less backwards,
 * and are taken to face the microphone, though loosely: see odds.h. */
static inline struct echo echo_from(const float mirror_m[3], float x, float y, float z, float range_m)
{
    const float dx = mirror_m[0] - x, dy = mirror_m[1] - y, dz = mirror_m[2] - z;
    const float path_m = sqrtf(dx * dx + dy * dy + dz * dz), inverse = 1 / (path_m * range_m + 1e-6F);
    const float behind = 0.5F + 0.5F * (dx * x + dy * y + dz * z) * inverse, root = 1 - 0.45F * behind;
    return (struct echo){path_m - range_m, root * root * range_m * inverse};
}

static inline struct echo echo_at(const float mirror_m[3], const float source_m[3])
{
    return echo_from(mirror_m, source_m[0], source_m[1], source_m[2], length_of(source_m));
}

/* The nearest lag, or one of the two ends, where nothing is ever heard. */
static inline int32_t lag_of(float delay_m)
{
    return (int32_t)smaller(larger(delay_m * ECHO_LAGS_PER_M + 0.5F, 0), ECHO_LAGS - 1);
}

#endif
