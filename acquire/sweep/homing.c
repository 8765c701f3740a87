#include "acquire/sweep/homing.h"

#include "sound/resample.h"

#include <math.h>
#include <stdlib.h>

/* As shares of the likeness of two takes at one place. On a 2 m arm in a room, likeness falls to 0.9 at a quarter of a
 * degree and to 0.5 at one degree, and reaches 0.66 by chance further off. Air that is 1 K warmer leaves 0.9. */
static const double FOUND = 0.8;
static const double SKIRT_DEG = 1, HIGHEST_SKIRT = 0.85; /* of the peak */
static const double SEARCH_STEP_DEG = 0.5, MARGIN_DEG = 3, CENTRED_DEG = 0.03, EXACT_DEG = 0.12;
enum { CENTRING_ROUNDS = 3 };

/* A stored take. */
struct landmark {
    double azimuth_deg;
    struct gauge_ripple ripple;
};

struct home_search {
    struct rig *rig;
    const struct plan *plan;
    struct landmark first, last;
    double back_deg;           /* to the last from where the arm was to go next */
    struct gauge_ripple heard; /* where the arm stands */
    double own_likeness;
    /* The best match so far. Turns count from where the table stood at first. */
    double likeness, turn_deg;
    const struct landmark *landmark;
};

static bool ripple_of(struct probe *probe, struct sound take, struct gauge_ripple *ripple, struct error *err)
{
    struct sound converted;
    if (!resample(take, PROBE_RATE_HZ, &converted, err))
        return false;
    sound_keep_channels(converted, UINT64_C(1) << channel_survey_reference(converted), converted.samples);
    *ripple = gauge_ripple(probe, converted.samples, converted.frames);
    free(converted.samples);
    return true;
}

/* Is given the sweep's first take, and then its last if that is another. */
static bool note_landmark(void *context, const struct take *take, struct error *err)
{
    struct home_search *search = context;
    const struct plan *plan = search->plan;
    search->back_deg = 0;
    for (size_t i = 0; i + 1 < plan_stops(plan); i++)
        if (plan_stop(plan, i).pass == take->pass && plan_stop(plan, i).azimuth_deg == take->azimuth_deg)
            search->back_deg = take->azimuth_deg - plan_stop(plan, i + 1).azimuth_deg;
    search->last.azimuth_deg = take->azimuth_deg;
    const bool measured = ripple_of(search->rig->probe, take->sound, &search->last.ripple, err);
    if (isnan(search->first.azimuth_deg))
        search->first = search->last;
    return measured;
}

static bool listen_at(struct home_search *search, double azimuth_deg, struct error *err)
{
    struct rig *rig = search->rig;
    return turntable_move(&rig->table, azimuth_deg, err) && rig_take(rig, err) == TAKE_GOOD &&
           ripple_of(rig->probe, rig->recording.sound, &search->heard, err);
}

static double likeness_to(const struct home_search *search, const struct landmark *landmark)
{
    return ripple_correlation(&search->heard, &landmark->ripple) / search->own_likeness;
}

static void compare(struct home_search *search, double turn_deg)
{
    const struct landmark *both[] = {&search->last, &search->first};
    for (size_t i = 0; i < 2; i++)
        if (likeness_to(search, both[i]) > search->likeness) {
            search->likeness = likeness_to(search, both[i]);
            search->turn_deg = turn_deg;
            search->landmark = both[i];
        }
}

/* Does nothing once a match has been found. */
static bool try_turn(struct home_search *search, double turn_deg, struct error *err)
{
    if (search->likeness >= FOUND)
        return true;
    if (!listen_at(search, turn_deg, err))
        return false;
    compare(search, turn_deg);
    return true;
}

/* Two takes at one place show how alike takes can be, given their length and the background. The floor keeps chance
 * from passing for a match where there is no ripple. */
static bool begin(struct home_search *search, double azimuth_deg, struct error *err)
{
    if (!listen_at(search, azimuth_deg, err))
        return false;
    const struct gauge_ripple earlier = search->heard;
    if (!listen_at(search, azimuth_deg, err))
        return false;
    search->own_likeness = fmax(ripple_correlation(&earlier, &search->heard), 0.5);
    compare(search, azimuth_deg);
    return true;
}

/* First a whole step back, for an arm that had arrived at its next angle; then outwards from where it stood. */
static bool look_around(struct home_search *search, struct error *err)
{
    const double back_deg = search->back_deg, spacing_deg = copysign(SEARCH_STEP_DEG, back_deg);
    bool heard = back_deg == 0 || try_turn(search, back_deg, err);
    for (int i = 1; heard && i * SEARCH_STEP_DEG <= fabs(back_deg) + MARGIN_DEG; i++)
        heard = try_turn(search, i * spacing_deg, err) &&
                (i * SEARCH_STEP_DEG > MARGIN_DEG || try_turn(search, -i * spacing_deg, err));
    return heard;
}

/* The likeness so far before the best turn, and so far past it. */
static bool listen_aside(struct home_search *search, double aside_deg, double likeness[2], struct error *err)
{
    for (int side = 0; side < 2; side++) {
        if (!listen_at(search, search->turn_deg + (side ? aside_deg : -aside_deg), err))
            return false;
        likeness[side] = likeness_to(search, search->landmark);
    }
    return true;
}

/* Moves the best turn to the top of a parabola through it and its flanks, which are steep where the peak is flat. */
static bool centre(struct home_search *search, struct error *err)
{
    for (int round = 0; round < CENTRING_ROUNDS; round++) {
        double flanks[2];
        if (!listen_aside(search, SEARCH_STEP_DEG, flanks, err))
            return false;
        const double rise = flanks[1] - flanks[0], bend = 2 * search->likeness - flanks[0] - flanks[1];
        const double shift_deg = SEARCH_STEP_DEG * rise / fmax(2 * bend, fabs(rise) + 1e-9);
        if (fabs(shift_deg) < CENTRED_DEG)
            return true;
        search->turn_deg += shift_deg;
        if (!listen_at(search, search->turn_deg, err))
            return false;
        search->likeness = likeness_to(search, search->landmark);
    }
    return true;
}

/* An arm that is this close to an angle of the sweep stood on it: the rest is the error of the takes. */
static double exact_turn_deg(const struct home_search *search)
{
    const double back_deg = search->back_deg, turn_deg = search->turn_deg;
    return fabs(turn_deg) < EXACT_DEG ? 0 : fabs(turn_deg - back_deg) < EXACT_DEG ? back_deg : turn_deg;
}

/* Where a circle's ends meet, an arm that needed searching for may have come from either side. */
static bool check_winding(const struct home_search *search, struct error *err)
{
    const double gap_deg = 360 - fabs(search->last.azimuth_deg - search->first.azimuth_deg);
    const double turn_deg = exact_turn_deg(search);
    if (gap_deg > 2 * MARGIN_DEG + SKIRT_DEG || turn_deg == 0 || turn_deg == search->back_deg)
        return true;
    return error_set(err,
                     "the arm is where the circle's ends meet, and its cable may be wound or not. Unwind it, put "
                     "the arm exactly at %g degrees and add --trust-arm",
                     search->first.azimuth_deg);
}

/* Without reflections, neighbouring angles sound alike, and a match says too little: so its skirts must fall off. */
static bool seek(struct home_search *search, struct error *err)
{
    double skirts[2];
    if (!begin(search, 0, err) || !look_around(search, err) || !centre(search, err) ||
        !listen_aside(search, SKIRT_DEG, skirts, err))
        return false;
    if (!(search->likeness >= FOUND && fmax(skirts[0], skirts[1]) <= HIGHEST_SKIRT * search->likeness))
        return error_set(err,
                         "the arm is not where the sweep left it, or the room has changed. Turn the arm "
                         "back to %g degrees by hand and try again; if you are sure of both, add --trust-arm",
                         search->first.azimuth_deg);
    return check_winding(search, err);
}

static bool find_unzeroed(struct home_search *search, struct error *err)
{
    struct turntable *table = &search->rig->table;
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

bool homing_find_arm(struct rig *rig, const struct session *session, const struct plan *plan, struct error *err)
{
    struct home_search search = {rig, plan, .first.azimuth_deg = NAN, .likeness = -INFINITY, .landmark = &search.last};
    const enum turntable_kind kind = rig->config.turntable.kind;
    if (kind == TURNTABLE_MANUAL)
        return true;
    rig->attendant->tell("Listening whether the arm and the room are as they were");
    if (!takes_visit_ends(session->store, session->sweep_id, note_landmark, &search, err))
        return false;
    if (kind == TURNTABLE_GCODE)
        return find_unzeroed(&search, err);
    const double last_deg = search.last.azimuth_deg;
    return begin(&search, last_deg, err) &&
           ((search.likeness >= FOUND && search.landmark->azimuth_deg == last_deg) ||
            error_set(err,
                      "%g degrees sounds different now: the table has lost its zero, or the room has changed. "
                      "Restore it and try again, or add --trust-arm if you are sure of both",
                      last_deg));
}
