#include "train/array/walk.h"

#include "core/angle.h"
#include "core/quantile.h"

enum { FEWEST_DIRECTIONS = 3, ROUNDS = 12, FEWEST_PLACED = 20, SECTORS = 24 };

#define CLEAR_SHARE 0.5     /* of the clarity that a quarter of the clouds exceed */
#define STRAY_MISFITS 3     /* times the median */
#define OVERHEAD 0.5        /* the length of a vector's level part, under which its azimuth is of no use */
#define PIVOT_SHARE 0.2     /* of the other clouds' weight, that all the pivots have */
#define PIVOT_SIGMA_DEG 3.5 /* people find a named direction no better, and an error that all share cannot be heard */
#define WORST_PIVOT_DEG 20.0
#define DISTINCT_PIVOTS_DEG 20.0
#define LINE_SIGMA_DEG 4.0 /* a shell and a talker's elevation cannot be heard on a line */
#define LEAST_ARC_DEG 90
#define WIDEST_GAP_DEG 45

struct walk_state {
    const struct array_clouds *clouds;
    const double *label_deg;
    size_t count;
    struct sighting *sightings;
    struct round_body body;
    bool *clear;
    struct sighting *fitted; /* what the geometry is next fitted to */
    double *misfit_m, *scratch;
    double misfit; /* the median, as a share of the leads' size */
};

static double level_length(const struct sighting *sighting)
{
    return hypotf(sighting->s[0], sighting->s[1]);
}

static bool is_pivot(const struct walk_state *state, size_t n)
{
    return state->clear[n] && !isnan(state->label_deg[n]);
}

static void find_clear(struct walk_state *state)
{
    const struct array_cloud *clouds = state->clouds->each;
    for (size_t n = 0; n < state->count; n++)
        state->scratch[n] = clouds[n].clarity;
    const double least = CLEAR_SHARE * quantile(state->scratch, state->count, 0.75);
    for (size_t n = 0; n < state->count; n++)
        state->clear[n] = clouds[n].clarity > least;
}

/* Lists the pivots at their labels, with so much weight in all, and returns how many they are. */
static size_t list_pivots(struct walk_state *state, double weight)
{
    size_t count = 0;
    for (size_t n = 0; n < state->count; n++)
        if (is_pivot(state, n))
            state->fitted[count++] = sighting_of(state->clouds, n, state->label_deg[n], 0);
    for (size_t i = 0; i < count; i++)
        state->fitted[i].weight = (float)(weight / (double)count);
    return count;
}

static size_t count_directions(const struct walk_state *state)
{
    size_t count = 0;
    for (size_t n = 0; n < state->count; n++) {
        bool is_new = is_pivot(state, n);
        for (size_t earlier = 0; is_new && earlier < n; earlier++)
            is_new = !is_pivot(state, earlier) ||
                     fabs(angle_turn(state->label_deg[earlier], state->label_deg[n])) >= DISTINCT_PIVOTS_DEG;
        count += is_new;
    }
    return count;
}

static double lead_size_m(const struct sighting *sightings, size_t count, size_t channels)
{
    double squares_m2 = 1e-12;
    for (size_t n = 0; n < count; n++)
        squares_m2 += vector_dot(sightings[n].cloud->lead_m, sightings[n].cloud->lead_m, channels);
    return sqrt(squares_m2 / (double)(count * channels));
}

static bool start_from_pivots(struct walk_state *state, struct geometry given, struct error *err)
{
    const size_t directions = count_directions(state);
    if (directions < FEWEST_DIRECTIONS)
        return error_set(err,
                         "only %zu of the named directions could be heard clearly, and %d are needed; speak from 0, "
                         "90, 180 and 270 degrees, about 1 m away",
                         directions, FEWEST_DIRECTIONS);
    const size_t pivots = list_pivots(state, (double)directions);
    state->body = round_body_assume(given, state->fitted, pivots);
    if (state->body.is_known)
        return true;
    if (!round_body_fit(&state->body, state->fitted, pivots, err))
        return false;
    return state->body.deviation_m <= MOST_LEAD_MISFIT * lead_size_m(state->fitted, pivots, state->clouds->channels) ||
           error_set(err, "the named directions do not sound in the order of their labels; check that the angles grow "
                          "steadily round the device, and speak from them again");
}

/* Gives weight to the clouds that the geometry explains. */
static void locate_clouds(struct walk_state *state)
{
    struct sighting *sightings = state->sightings;
    size_t clear = 0;
    for (size_t n = 0; n < state->count; n++) {
        sightings[n] = (struct sighting){n, &state->clouds->each[n], .trust = 1};
        state->misfit_m[n] = round_body_locate(&state->body, sightings[n].cloud, sightings[n].s);
        if (state->clear[n])
            state->scratch[clear++] = state->misfit_m[n];
    }
    const double size_m = lead_size_m(sightings, state->count, state->clouds->channels);
    state->misfit = quantile(state->scratch, clear, 0.5) / size_m;
    for (size_t n = 0; n < state->count; n++)
        sightings[n].weight =
            is_pivot(state, n) || (state->clear[n] && level_length(&sightings[n]) < 1 / OVERHEAD - 0.5 &&
                                   state->misfit_m[n] < STRAY_MISFITS * (state->misfit + 0.03) * size_m);
}

/* The length of the level part that a share of the placed clouds stay under. */
static double usual_length(struct walk_state *state, double share)
{
    size_t count = 0;
    for (size_t n = 0; n < state->count; n++)
        if (state->sightings[n].weight > 0)
            state->scratch[count++] = level_length(&state->sightings[n]);
    return quantile(state->scratch, count, share);
}

static bool fit_to_ring(struct walk_state *state, struct error *err)
{
    struct sighting *sightings = state->sightings;
    const double usual = usual_length(state, 0.5);
    size_t count = list_pivots(state, fmax(PIVOT_SHARE * (double)state->count, 4));
    for (size_t n = 0; n < state->count; n++)
        if (sightings[n].weight > 0 && !is_pivot(state, n) && level_length(&sightings[n]) > OVERHEAD * usual)
            state->fitted[count++] = sighting_of(state->clouds, n, sighting_azimuth_deg(&sightings[n]), 0);
    return round_body_fit(&state->body, state->fitted, count, err);
}

/* The ring can be turned at no cost, so the pivots alone decide that. Then they give the sigma. */
static bool turn_to_pivots(struct walk_state *state, double *sigma_deg, struct error *err)
{
    double sum_deg = 0, squares_deg2 = 0, worst_deg = 0, worst_label_deg = 0, count = 0;
    for (size_t n = 0; n < state->count; n++)
        if (is_pivot(state, n)) {
            sum_deg += angle_turn(sighting_azimuth_deg(&state->sightings[n]), state->label_deg[n]);
            count++;
        }
    const double turn_deg = sum_deg / count, scale = 1 / usual_length(state, 0.8);
    for (size_t n = 0; n < state->count; n++) {
        struct sighting *sighting = &state->sightings[n];
        const double length = fmin(scale * level_length(sighting), 1);
        direction_vector(sighting_azimuth_deg(sighting) + turn_deg, acos(length) / RAD_PER_DEG, sighting->s);
        sighting->s[2] = 0; /* a guess at it would say nothing of the capsules' heights */
        sighting->weight *= (float)(length > OVERHEAD);
        const double miss_deg =
            is_pivot(state, n) ? angle_turn(sighting_azimuth_deg(sighting), state->label_deg[n]) : 0;
        squares_deg2 += miss_deg * miss_deg / count;
        worst_label_deg = fabs(miss_deg) > worst_deg ? state->label_deg[n] : worst_label_deg;
        worst_deg = fmax(fabs(miss_deg), worst_deg);
    }
    /* The pivots fix which way the device faces and, in part, how the ring is stretched. */
    const double directions = (double)count_directions(state);
    const double variance_deg2 = fmax(PIVOT_SIGMA_DEG * PIVOT_SIGMA_DEG, squares_deg2 * directions / (directions - 1));
    *sigma_deg = hypot(sqrt(2 * variance_deg2 / directions), state->misfit / 2 / RAD_PER_DEG);
    return worst_deg <= WORST_PIVOT_DEG ||
           error_set(err,
                     "the direction named %g degrees sounds %.0f degrees away from where the others put it; speak from "
                     "it again, or correct its label",
                     worst_label_deg, worst_deg);
}

/* A line hears a talker and their mirror image alike, so all are taken to have been on the side where 0 degrees is; or
 * 90, if the line points ahead. Returns that side. */
static double fold_to_front(struct walk_state *state, double axis_deg)
{
    const double front_deg = angle_from(-45, axis_deg + 90) < 135 ? axis_deg + 90 : axis_deg - 90;
    float along[3];
    direction_vector(front_deg + 90, 0, along);
    for (size_t n = 0; n < state->count; n++) {
        const double sine = fmin(fmax(vector_dot(state->sightings[n].s, along, 2), -1), 1);
        direction_vector(front_deg + asin(sine) / RAD_PER_DEG, 0, state->sightings[n].s);
        state->sightings[n].weight = state->clear[n];
    }
    return front_deg;
}

/* Those sectors are empty in which no cloud of the walk itself lies. The widest run of them may be an open side. */
static bool check_gaps(const struct walk_state *state, double widest_gap_deg, struct error *err)
{
    const double sector_deg = 360.0 / SECTORS;
    bool heard[SECTORS] = {0};
    size_t placed = 0;
    for (size_t n = 0; n < state->count; n++) {
        if (state->sightings[n].weight > 0 && isnan(state->label_deg[n]))
            heard[(size_t)(sighting_azimuth_deg(&state->sightings[n]) / sector_deg) % SECTORS] = true;
        placed += state->sightings[n].weight > 0;
    }
    if (placed < FEWEST_PLACED || 3 * placed < state->count)
        return error_set(err,
                         "too few clouds could be placed (%zu of %zu); walk round the device for two minutes, talking "
                         "all the way, in a room that is otherwise quiet",
                         placed, state->count);
    struct {
        size_t first, sectors;
    } widest = {0}, second = {0}, gap;
    for (gap.first = 0; gap.first < SECTORS; gap.first++) {
        for (gap.sectors = 0;
             heard[(gap.first + SECTORS - 1) % SECTORS] && !heard[(gap.first + gap.sectors) % SECTORS];)
            gap.sectors++;
        if (gap.sectors > second.sectors)
            second = gap.sectors > widest.sectors ? widest : gap;
        if (gap.sectors > widest.sectors)
            widest = gap;
    }
    if (360 - (double)widest.sectors * sector_deg < LEAST_ARC_DEG)
        return error_set(err, "all the speech came from about %.0f degrees; walk round the device while you talk",
                         angle_from(0, ((double)widest.first + (double)widest.sectors / 2) * sector_deg + 180));
    return (double)second.sectors * sector_deg <= widest_gap_deg ||
           error_set(
               err, "the walk has no speech from between %.0f and %.0f degrees; walk there too, talking all the way",
               (double)second.first * sector_deg, angle_from(0, (double)(second.first + second.sectors) * sector_deg));
}

bool walk_fit(struct pool *pool, const struct array_clouds *clouds, const double *label_deg, struct geometry given,
              struct walk_fit *walk, struct error *err)
{
    if (clouds->channels < 2)
        return error_set(err, "only one of the channels is a working microphone, and sound from anywhere can be placed "
                              "only with two or more; check the device with 'pinna doctor'");
    const size_t count = clouds->count;
    struct walk_state state = {clouds,
                               label_deg,
                               count,
                               POOL_NEW(pool, struct sighting, count),
                               .clear = POOL_NEW(pool, bool, count),
                               POOL_NEW(pool, struct sighting, count),
                               POOL_NEW(pool, double, count),
                               .scratch = POOL_NEW(pool, double, count)};
    if (!pool_ok(pool, err))
        return false;
    find_clear(&state);
    if (!start_from_pivots(&state, given, err))
        return false;
    locate_clouds(&state);
    *walk = (struct walk_fit){state.sightings, LINE_SIGMA_DEG, NAN};
    double axis_deg;
    if (geometry_is_line(&state.body.geometry, &axis_deg)) {
        walk->front_deg = fold_to_front(&state, axis_deg);
        /* A line hears little change near its ends, so its clouds shun them. */
        return state.body.is_known || check_gaps(&state, 2 * WIDEST_GAP_DEG, err);
    }
    for (size_t round = 0; round < ROUNDS; round++) {
        if (!fit_to_ring(&state, err))
            return false;
        locate_clouds(&state);
    }
    return turn_to_pivots(&state, &walk->sigma_deg, err) &&
           (state.body.is_known || check_gaps(&state, WIDEST_GAP_DEG, err)) &&
           (state.misfit <= MOST_LEAD_MISFIT ||
            error_set(err, "the sounds of the walk do not form a ring round the device; keep the device still and away "
                           "from walls, and walk again, or use a turntable"));
}
