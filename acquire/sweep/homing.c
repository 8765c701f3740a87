#include "acquire/sweep/homing.h"

#include <math.h>

/* As shares of the likeness of two takes at one place. On a 2 m arm in a room, likeness falls to 0.9 at a quarter of a
 * degree and to 0.5 at one degree, and reaches 0.66 by chance further off. Air that is 1 K warmer leaves 0.9. */
static const double FOUND = 0.8;
static const double SKIRT_DEG = 1, HIGHEST_SKIRT = 0.85; /* of the peak */
static const double SEARCH_STEP_DEG = 0.5, MARGIN_DEG = 3, CENTRED_DEG = 0.03, EXACT_DEG = 0.12;
enum { CENTRING_ROUNDS = 3 };

struct home_search {
    struct rig *rig;
    const struct landmarks *landmarks;
    double own_likeness;
    /* The best match so far. Turns count from where the table stood at first. */
    double likeness, turn_deg;
    const struct landmark *landmark;
};

static bool listen_at(struct rig *rig, double azimuth_deg, struct gauge_ripple *ripple, struct error *err)
{
    struct recording recording;
    if (!turntable_move(rig->table, azimuth_deg, err) || rig_take(rig, &recording, err) != TAKE_GOOD)
        return false;
    *ripple = recording.ripple;
    return true;
}

static double likeness_to(const struct home_search *search, const struct gauge_ripple *ripple,
                          const struct landmark *landmark)
{
    return ripple_correlation(ripple, &landmark->ripple) / search->own_likeness;
}

static void compare(struct home_search *search, const struct gauge_ripple *ripple, double turn_deg)
{
    const struct landmark *both[] = {&search->landmarks->last, &search->landmarks->first};
    for (size_t i = 0; i < 2; i++) {
        const double likeness = likeness_to(search, ripple, both[i]);
        if (likeness > search->likeness) {
            search->likeness = likeness;
            search->turn_deg = turn_deg;
            search->landmark = both[i];
        }
    }
}

static bool try_turn(struct home_search *search, double turn_deg, struct error *err)
{
    struct gauge_ripple ripple;
    if (!listen_at(search->rig, turn_deg, &ripple, err))
        return false;
    compare(search, &ripple, turn_deg);
    return true;
}

/* Two takes at one place show how alike takes can be, given their length and the background. The floor keeps chance
 * from passing for a match where there is no ripple. */
static bool begin(struct home_search *search, double azimuth_deg, struct error *err)
{
    struct gauge_ripple ripples[2];
    if (!listen_at(search->rig, azimuth_deg, &ripples[0], err) ||
        !listen_at(search->rig, azimuth_deg, &ripples[1], err))
        return false;
    search->own_likeness = fmax(ripple_correlation(&ripples[0], &ripples[1]), 0.5);
    compare(search, &ripples[1], azimuth_deg);
    return true;
}

static double step_back_deg(const struct landmarks *landmarks)
{
    return landmarks->last.azimuth_deg - landmarks->next_deg;
}

/* First a whole step back, for an arm that had arrived at its next angle; then outwards from where it stood. */
static bool look_around(struct home_search *search, struct error *err)
{
    const double back_deg = step_back_deg(search->landmarks);
    const double spacing_deg = copysign(SEARCH_STEP_DEG, back_deg);
    if (search->likeness < FOUND && back_deg != 0 && !try_turn(search, back_deg, err))
        return false;
    for (int i = 1; search->likeness < FOUND && i * SEARCH_STEP_DEG <= fabs(back_deg) + MARGIN_DEG; i++) {
        if (!try_turn(search, i * spacing_deg, err))
            return false;
        if (search->likeness < FOUND && i * SEARCH_STEP_DEG <= MARGIN_DEG && !try_turn(search, -i * spacing_deg, err))
            return false;
    }
    return true;
}

/* The likeness so far before the best turn, and so far past it. */
static bool listen_aside(struct home_search *search, double aside_deg, double likeness[2], struct error *err)
{
    for (int side = 0; side < 2; side++) {
        struct gauge_ripple ripple;
        if (!listen_at(search->rig, search->turn_deg + (side ? aside_deg : -aside_deg), &ripple, err))
            return false;
        likeness[side] = likeness_to(search, &ripple, search->landmark);
    }
    return true;
}

/* Moves the best turn to the top of a parabola through it and its flanks, which are steep where the peak is flat. */
static bool centre(struct home_search *search, struct error *err)
{
    for (int round = 0; round < CENTRING_ROUNDS; round++) {
        double flanks[2];
        struct gauge_ripple ripple;
        if (!listen_aside(search, SEARCH_STEP_DEG, flanks, err))
            return false;
        const double rise = flanks[1] - flanks[0], bend = 2 * search->likeness - flanks[0] - flanks[1];
        const double shift_deg = SEARCH_STEP_DEG * rise / fmax(2 * bend, fabs(rise) + 1e-9);
        if (fabs(shift_deg) < CENTRED_DEG)
            return true;
        search->turn_deg += shift_deg;
        if (!listen_at(search->rig, search->turn_deg, &ripple, err))
            return false;
        search->likeness = likeness_to(search, &ripple, search->landmark);
    }
    return true;
}

/* Without reflections, neighbouring angles sound alike and a match says too little. */
static bool pin_down(struct home_search *search, bool *found, struct error *err)
{
    double skirts[2];
    if (!centre(search, err) || !listen_aside(search, SKIRT_DEG, skirts, err))
        return false;
    *found = search->likeness >= FOUND && fmax(skirts[0], skirts[1]) <= HIGHEST_SKIRT * search->likeness;
    return true;
}

/* An arm that is this close to an angle of the sweep stood on it: the rest is the error of the takes. */
static double exact_turn_deg(const struct home_search *search)
{
    const double back_deg = step_back_deg(search->landmarks), turn_deg = search->turn_deg;
    return fabs(turn_deg) < EXACT_DEG ? 0 : fabs(turn_deg - back_deg) < EXACT_DEG ? back_deg : turn_deg;
}

/* Where a circle's ends meet, an arm that needed searching for may have come from either side. */
static bool check_winding(const struct home_search *search, struct error *err)
{
    const struct landmarks *landmarks = search->landmarks;
    const double gap_deg = 360 - fabs(landmarks->last.azimuth_deg - landmarks->first.azimuth_deg);
    const double turn_deg = exact_turn_deg(search);
    if (gap_deg > 2 * MARGIN_DEG + SKIRT_DEG || turn_deg == 0 || turn_deg == step_back_deg(landmarks))
        return true;
    return error_set(err,
                     "the arm is where the circle's ends meet, and its cable may be wound or not. Unwind it, put "
                     "the arm exactly at %g degrees and add --trust-arm",
                     landmarks->first.azimuth_deg);
}

static bool seek(struct home_search *search, struct error *err)
{
    bool found = false;
    if (!begin(search, 0, err) || !look_around(search, err) || !pin_down(search, &found, err))
        return false;
    if (!found)
        return error_set(err,
                         "the arm is not where the sweep left it, or the room has changed. Turn the arm "
                         "back to %g degrees by hand and try again; if you are sure of both, add --trust-arm",
                         search->landmarks->first.azimuth_deg);
    return check_winding(search, err);
}

static bool find_unzeroed(struct home_search *search, struct error *err)
{
    struct turntable *table = search->rig->table;
    if (!seek(search, err)) {
        struct error ignored;
        turntable_move(table, 0, &ignored);
        return false;
    }
    const double turn_deg = exact_turn_deg(search);
    if (!turntable_move(table, turn_deg, err))
        return false;
    turntable_declare(table, search->landmark->azimuth_deg);
    search->rig->attendant->tell("Found the arm: it stood at %.1f degrees", search->landmark->azimuth_deg - turn_deg);
    return true;
}

bool homing_find_arm(struct rig *rig, const struct landmarks *landmarks, struct error *err)
{
    struct home_search search = {
        .rig = rig, .landmarks = landmarks, .likeness = -INFINITY, .landmark = &landmarks->last};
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
                      "Restore it and try again, or add --trust-arm if you are sure of both",
                      last_deg));
}
