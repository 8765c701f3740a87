#include "core/echo/room.h"

#include "core/angle.h"
#include "core/model/part.h"

static bool mirror_is_sound(const struct echo_room *room, const struct mirror *mirror)
{
    if (!all_within(mirror->place_m, 3, -100, 100) || !within(mirror->strength_m, 0, 1e4) ||
        !all_within(mirror->shape, 2 * ECHO_SHAPE_REACH + 1, -1.01F, 1.01F) || mirror->shape[ECHO_SHAPE_REACH] < 0.1F ||
        mirror->bounces > ECHO_MOST_BOUNCES)
        return false;
    for (size_t i = 0; i < mirror->bounces; i++)
        if (mirror->walls[i] >= room->wall_count)
            return false;
    return true;
}

bool echo_room_is_sound(const struct echo_room *room)
{
    bool sound = room->wall_count <= ECHO_MOST_WALLS && room->mirror_count <= ECHO_MOST_MIRRORS &&
                 all_within(room->circle.centre_m, 3, -10, 10) && within(room->circle.radius_m, 0.1, 10) &&
                 within(room->usual_confidence, 0.1, 1e4) && within(room->bias_deg, 0, 180) &&
                 within(room->usual_unexplained, 0, 1e4);
    for (size_t w = 0; sound && w < room->wall_count; w++)
        sound = all_within(room->walls_m[w], 3, -100, 100) && length_of(room->walls_m[w]) > 0.01F;
    for (size_t m = 0; sound && m < room->mirror_count; m++)
        sound = mirror_is_sound(room, &room->mirrors[m]);
    return sound;
}

float echo_room_off_centre_m(const struct echo_room *room, size_t wall)
{
    const float *wall_m = room->walls_m[wall];
    float off_m = INFINITY;
    for (size_t w = 0; w < room->wall_count && wall_is_upright(wall_m); w++) {
        const float *other_m = room->walls_m[w];
        if (vector_dot(wall_m, other_m, 3) < -0.999F * length_of(wall_m) * length_of(other_m))
            off_m = smaller(off_m, fabsf(length_of(wall_m) - length_of(other_m)) / 4);
    }
    return off_m;
}

size_t echo_room_most_centred(const struct echo_room *room)
{
    size_t best = 0;
    for (size_t w = 1; w < room->wall_count; w++)
        best = echo_room_off_centre_m(room, w) < echo_room_off_centre_m(room, best) ? w : best;
    return best;
}

bool echo_room_is_symmetric(const struct echo_room *room)
{
    return room->wall_count && echo_room_off_centre_m(room, echo_room_most_centred(room)) < ECHO_ON_CENTRE_LINE_M;
}

bool echo_room_has_walls(const struct echo_room *room)
{
    for (size_t w = 0; w < room->wall_count; w++)
        if (wall_is_upright(room->walls_m[w]))
            return room->wall_count >= 3;
    return false;
}

/* 0 on the wall, and -1/2 at the microphone: the distance past the wall, as a share of the image's. */
static float past_wall(const float wall_m[3], const float place_m[3])
{
    const float along = wall_m[0] * place_m[0] + wall_m[1] * place_m[1] + wall_m[2] * place_m[2];
    return along / (wall_m[0] * wall_m[0] + wall_m[1] * wall_m[1] + wall_m[2] * wall_m[2]) - 0.5F;
}

size_t echo_room_walls_before(const struct echo_room *room, const float place_m[3])
{
    size_t count = 0;
    for (size_t w = 0; w < room->wall_count; w++)
        count += past_wall(room->walls_m[w], place_m) > 0;
    return count;
}

double wall_azimuth_deg(const float wall_m[3])
{
    return angle_from(0, round(atan2f(wall_m[1], wall_m[0]) / RAD_PER_DEG) + 0.0);
}

void wall_reflect(const float wall_m[3], float place_m[3])
{
    vector_add(place_m, -2 * past_wall(wall_m, place_m), wall_m, 3);
}

void wall_reflect_at_microphone(const float wall_m[3], float place_m[3])
{
    vector_add(place_m, -2 * past_wall(wall_m, place_m) - 1, wall_m, 3);
}

void mirror_place(const struct echo_room *room, const struct mirror *mirror, const float microphone_m[3],
                  float place_m[3])
{
    memcpy(place_m, microphone_m, 3 * sizeof(float));
    for (size_t i = 0; i < mirror->bounces; i++)
        wall_reflect(room->walls_m[mirror->walls[i]], place_m);
}

void circle_place(const struct circle *circle, double azimuth_deg, float place_m[3])
{
    place_m[0] = circle->centre_m[0] + circle->radius_m * (float)cos(azimuth_deg * RAD_PER_DEG);
    place_m[1] = circle->centre_m[1] + circle->radius_m * (float)sin(azimuth_deg * RAD_PER_DEG);
    place_m[2] = circle->centre_m[2];
}

double circle_azimuth_deg(const struct circle *circle, const float place_m[3])
{
    return atan2f(place_m[1] - circle->centre_m[1], place_m[0] - circle->centre_m[0]) / RAD_PER_DEG;
}
