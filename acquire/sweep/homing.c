#include "acquire/sweep/homing.h"

#include <math.h>

/* On a 2 m arm, likeness falls to about 0.85 at a quarter of a degree, 0.55 at half a degree and under 0.3 from one
 * degree on, as shares of the likeness of two takes at one place. */
static const double FOUND = 0.6, CLEARLY_BETTER = 0.03;
static const double SEARCH_STEP_DEG = 0.5, FINE_STEP_DEG = 0.2, MARGIN_DEG = 3;

struct search {
    struct rig *rig;
    const struct landmarks *landmarks;
    double own_likeness;
    /* The best match so far. Turns count from where the table stood at first. */
    double likeness, turn_deg;
    const struct landmark *landmark;
};

static bool listen_at(struct rig *rig, double azimuth_deg, struct ripple *ripple, struct error *err)
{
    struct recording recording;
    if (!turntable_move(rig->table, azimuth_deg, err) || rig_take(rig, &recording, err) != TAKE_GOOD)
        return false;
    *ripple = recording.ripple;
    return true;
}

static void compare(struct search *search, const struct ripple *ripple, double turn_deg, double lead)
{
    const struct landmark *both[] = {&search->landmarks->last, &search->landmarks->first};
    const double to_beat = search->likeness + lead;
    for (size_t i = 0; i < 2; i++) {
        const double likeness = ripple_likeness(ripple, &both[i]->ripple) / search->own_likeness;
        if (likeness > to_beat && likeness > search->likeness) {
            search->likeness = likeness;
            search->turn_deg = turn_deg;
            search->landmark = both[i];
        }
    }
}

/* A turn becomes the best only by the given lead. */
static bool try_turn(struct search *search, double turn_deg, double lead, struct error *err)
{
    struct ripple ripple;
    if (!listen_at(search->rig, turn_deg, &ripple, err))
        return false;
    compare(search, &ripple, turn_deg, lead);
    return true;
}

/* Two takes at one place show how alike takes can be, given their length and the background. */
static bool begin(struct search *search, double azimuth_deg, struct error *err)
{
    struct ripple ripples[2];
    if (!listen_at(search->rig, azimuth_deg, &ripples[0], err) ||
        !listen_at(search->rig, azimuth_deg, &ripples[1], err))
        return false;
    search->own_likeness = fmax(ripple_likeness(&ripples[0], &ripples[1]), 0.5);
    compare(search, &ripples[1], azimuth_deg, 0);
    return true;
}

static double step_back_deg(const struct landmarks *landmarks)
{
    return landmarks->last.azimuth_deg - landmarks->next_deg;
}

/* First a whole step back, for an arm that had arrived at its next angle; then outwards from where it stood. */
static bool look_around(struct search *search, struct error *err)
{
    const double back_deg = step_back_deg(search->landmarks);
    const double spacing_deg = copysign(SEARCH_STEP_DEG, back_deg);
    const bool at_first = search->likeness >= FOUND && search->landmark == &search->landmarks->first;
    if (!at_first && back_deg != 0 && !try_turn(search, back_deg, 0, err))
        return false;
    for (int i = 1; search->likeness < FOUND && i * SEARCH_STEP_DEG <= fabs(back_deg) + MARGIN_DEG; i++) {
        if (!try_turn(search, i * spacing_deg, 0, err))
            return false;
        if (search->likeness < FOUND && i * SEARCH_STEP_DEG <= MARGIN_DEG &&
            !try_turn(search, -i * spacing_deg, 0, err))
            return false;
    }
    return true;
}

static bool climb(struct search *search, double step_deg, double lead, struct error *err)
{
    const double start_deg = search->turn_deg;
    for (int side = -1; side <= 1 && search->turn_deg == start_deg; side += 2)
        for (int i = 1; i * step_deg <= MARGIN_DEG; i++) {
            const double turn_deg = start_deg + side * i * step_deg;
            if (!try_turn(search, turn_deg, lead, err))
                return false;
            if (search->turn_deg != turn_deg)
                break;
        }
    return true;
}

/* An arm that stood exactly on an angle of the sweep is not to be shifted by noise, so a neighbour must clearly win. */
static bool refine(struct search *search, struct error *err)
{
    if (!climb(search, FINE_STEP_DEG, CLEARLY_BETTER, err))
        return false;
    const bool stood_exactly = search->turn_deg == 0 || search->turn_deg == step_back_deg(search->landmarks);
    return stood_exactly || climb(search, FINE_STEP_DEG / 2, 0, err);
}

static bool find_unzeroed(struct search *search, struct error *err)
{
    struct turntable *table = search->rig->table;
    const bool searched =
        begin(search, 0, err) && look_around(search, err) && (search->likeness < FOUND || refine(search, err));
    if (searched && search->likeness >= FOUND) {
        if (!turntable_move(table, search->turn_deg, err))
            return false;
        turntable_declare(table, search->landmark->azimuth_deg);
        search->rig->attendant->tell("Found the arm: it stood at %.1f degrees",
                                     search->landmark->azimuth_deg - search->turn_deg);
        return true;
    }
    struct error ignored;
    turntable_move(table, 0, &ignored);
    return searched && error_set(err,
                                 "the arm is not where the sweep left it, or the room has changed. Turn the arm "
                                 "back to %g degrees by hand and try again, or start over with --new",
                                 search->landmarks->first.azimuth_deg);
}

bool homing_find_arm(struct rig *rig, const struct landmarks *landmarks, struct error *err)
{
    struct search search = {.rig = rig, .landmarks = landmarks, .likeness = -INFINITY, .landmark = &landmarks->last};
    const enum turntable_kind kind = turntable_kind(rig->table);
    if (kind == TURNTABLE_MANUAL)
        return true;
    rig->attendant->tell("Listening whether the arm and the room are as they were");
    if (kind == TURNTABLE_GCODE)
        return find_unzeroed(&search, err);
    const double last_deg = landmarks->last.azimuth_deg;
    return begin(&search, last_deg, err) &&
           ((search.likeness >= FOUND && search.landmark->azimuth_deg == last_deg) ||
            error_set(err,
                      "%g degrees sounds different now: the table has lost its zero, or the room has changed. "
                      "Restore it and try again, or start over with --new",
                      last_deg));
}
