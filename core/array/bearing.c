#include "core/array/bearing.h"

#include "core/angle.h"

#include <pthread.h>

enum { LOWEST_RING = -17, RINGS = 35 }; /* of equal elevation, a sector apart */

/* Most talkers are within about 15 degrees of level, and one in twenty is anywhere. */
#define USUAL_ELEVATION_DEG 15.0
#define ANYWHERE_SHARE 0.05
#define COVERED_ELEVATION_DEG 45
#define UNCOVERED_NATS 7.0 /* against a source where nothing was calibrated */
#define PLAUSIBLE_NATS 2.0
/* The deviation of a vector's length, for the air's temperature and for a shell that the model lacks. */
#define LEARNT_LENGTH 0.02
#define ASSUMED_LENGTH 0.1
/* However clear the sound, a room bends the vector by about this much. */
#define ROOM_BEND 0.015
#define HEARD_ELEVATION_DEG 11 /* the deviation under which an elevation is told */

/* A dip in the cost along a ring. */
struct dip {
    double azimuth_deg;
    double misfit; /* in nats */
    double nats;   /* against it: the misfit, and the priors */
    double bend;   /* of the misfit, per square degree */
};

struct ring {
    struct dip dips[2]; /* a quadratic has at most two; one that is absent has infinite nats */
};

static double cosines[ARRAY_SECTORS], sines[ARRAY_SECTORS];

static void tabulate_sectors(void)
{
    for (size_t i = 0; i < ARRAY_SECTORS; i++) {
        cosines[i] = cos((double)i * ARRAY_SECTOR_DEG * RAD_PER_DEG);
        sines[i] = sin((double)i * ARRAY_SECTOR_DEG * RAD_PER_DEG);
    }
}

static double elevation_of(double ring)
{
    return (LOWEST_RING + ring) * ARRAY_SECTOR_DEG;
}

static double elevation_nats(double elevation_deg)
{
    const double usual = exp(-pow(elevation_deg / USUAL_ELEVATION_DEG, 2) / 2);
    return -log(usual + ANYWHERE_SHARE * USUAL_ELEVATION_DEG / 45) + 1e-6 * (elevation_deg < 0);
}

/* Half of (r u - s)' I (r u - s) + stiffness (r - 1)^2 at the best length r, for each sector's unit vector u. */
VECTORISED static void find_misfits(const double information[3][3], const float s[3], double stiffness, size_t ring,
                                    double *misfits)
{
    const size_t sector = (ARRAY_SECTORS + LOWEST_RING + ring) % ARRAY_SECTORS;
    const double level = cosines[sector], z = sines[sector];
    double pulled[3], at_origin = stiffness;
    for (size_t i = 0; i < 3; i++) {
        pulled[i] = information[i][0] * s[0] + information[i][1] * s[1] + information[i][2] * s[2];
        at_origin += pulled[i] * s[i];
    }
#pragma omp simd
    for (size_t i = 0; i < ARRAY_SECTORS; i++) {
        const double x = level * cosines[i], y = level * sines[i];
        const double square = stiffness + x * (information[0][0] * x + 2 * information[0][1] * y) +
                              y * (information[1][1] * y + 2 * information[1][2] * z) +
                              z * (information[2][2] * z + 2 * information[0][2] * x);
        const double linear = stiffness + pulled[0] * x + pulled[1] * y + pulled[2] * z;
        misfits[i] = (at_origin - linear * linear / square) / 2;
    }
}

static struct ring find_dips(const struct array_model *model, double *misfits, double prior_nats)
{
    struct ring ring = {{{.nats = INFINITY}, {.nats = INFINITY}}};
    misfits[-1] = misfits[ARRAY_SECTORS - 1];
    misfits[ARRAY_SECTORS] = misfits[0];
    for (const double *at = misfits; at < misfits + ARRAY_SECTORS; at++) {
        if (!(at[0] < at[-1] && at[0] <= at[1]))
            continue;
        const double bend = at[-1] + at[1] - 2 * at[0], past = (at[-1] - at[1]) / (2 * bend);
        struct dip dip = {((double)(at - misfits) + past) * ARRAY_SECTOR_DEG, at[0] - bend * past * past / 2,
                          .bend = bend / (ARRAY_SECTOR_DEG * ARRAY_SECTOR_DEG)};
        dip.nats = dip.misfit + prior_nats + isinf(array_sector_at(model, dip.azimuth_deg).sigma_deg) * UNCOVERED_NATS;
        struct dip *worse = &ring.dips[ring.dips[1].nats > ring.dips[0].nats];
        if (dip.nats < worse->nats)
            *worse = dip;
    }
    return ring;
}

/* Puts first the dip that is nearer to an azimuth. */
static void face(struct ring *ring, double azimuth_deg)
{
    const struct dip first = ring->dips[0], second = ring->dips[1];
    if (isfinite(second.nats) &&
        fabs(angle_turn(azimuth_deg, second.azimuth_deg)) < fabs(angle_turn(azimuth_deg, first.azimuth_deg)))
        *ring = (struct ring){{second, first}};
}

/* The mode lies between the best ring and one beside it. */
static void interpolate_mode(const struct ring *rings, size_t best, struct bearing *bearing)
{
    const struct dip *mode = &rings[best].dips[0];
    bearing->azimuth_deg = mode->azimuth_deg;
    bearing->elevation_deg = elevation_of((double)best);
    if (best == 0 || best + 1 == RINGS)
        return;
    const struct dip *below = &rings[best - 1].dips[0], *above = &rings[best + 1].dips[0];
    const double bend = below->nats + above->nats - 2 * mode->nats;
    if (!(bend > 0) || isinf(bend))
        return;
    const double past = (below->nats - above->nats) / (2 * bend);
    bearing->azimuth_deg += fabs(past) * angle_turn(mode->azimuth_deg, (past > 0 ? above : below)->azimuth_deg);
    bearing->elevation_deg = elevation_of((double)best + past);
}

static void sum_over_rings(const struct ring *rings, const struct dip *mode, struct bearing *bearing)
{
    double near = 0, mirrored = 0, sum_deg = 0, likeliest_mirror = 0;
    for (size_t r = 0; r < RINGS; r++) {
        const struct dip *dip = &rings[r].dips[0], *mirror = &rings[r].dips[1];
        const double weight = exp(mode->nats - dip->nats), mirror_weight = exp(mode->nats - mirror->nats);
        const double off_deg = fabs(angle_turn(bearing->azimuth_deg, dip->azimuth_deg));
        near += weight;
        sum_deg += weight * off_deg;
        if (weight > 0 && dip->misfit < mode->misfit + PLAUSIBLE_NATS &&
            fabs(elevation_of((double)r)) <= COVERED_ELEVATION_DEG)
            bearing->reach_deg = fmax(bearing->reach_deg, off_deg);
        mirrored += mirror_weight;
        if (mirror_weight > likeliest_mirror) {
            likeliest_mirror = mirror_weight;
            bearing->mirror_deg = mirror->azimuth_deg;
        }
    }
    bearing->unheard_deg =
        sqrt(M_PI / 2) * sum_deg / near; /* which the few talkers from anywhere sway less than a square */
    bearing->mirror_probability = mirrored / (near + mirrored);
}

/* Where only one side is to be reported, the source is on that side. */
static void add_mirror_image(const struct array_model *model, struct bearing *bearing)
{
    double axis_deg;
    geometry_is_line(&model->header->geometry, &axis_deg);
    if (isinf(array_sector_at(model, bearing->azimuth_deg).sigma_deg))
        bearing->azimuth_deg = 2 * axis_deg - bearing->azimuth_deg;
    bearing->mirror_deg = 2 * axis_deg - bearing->azimuth_deg;
    const bool is_apart = fabs(angle_turn(bearing->azimuth_deg, bearing->mirror_deg)) > 2 * ARRAY_SECTOR_DEG;
    bearing->mirror_probability = is_apart && isfinite(array_sector_at(model, bearing->mirror_deg).sigma_deg) ? 0.5 : 0;
}

struct bearing bearing_resolve(const struct array_model *model, const struct array_match *match)
{
    static pthread_once_t tabulated = PTHREAD_ONCE_INIT;
    pthread_once(&tabulated, tabulate_sectors);
    const double(*sharp)[3] = match->information;
    const double temper = 1 + (sharp[0][0] + sharp[1][1] + sharp[2][2]) * ROOM_BEND * ROOM_BEND;
    const double stiffness = pow(model->header->traits & ARRAY_LEARNT ? LEARNT_LENGTH : ASSUMED_LENGTH, -2);
    double information[3][3];
    for (size_t i = 0; i < 3; i++)
        for (size_t j = 0; j < 3; j++)
            information[i][j] = sharp[i][j] / temper;

    struct ring rings[RINGS];
    struct dip mode = {.nats = INFINITY};
    size_t best = 0;
    for (size_t r = 0; r < RINGS; r++) {
        double misfits[ARRAY_SECTORS + 2];
        find_misfits((const double(*)[3])information, match->s, stiffness, r, misfits + 1);
        rings[r] = find_dips(model, misfits + 1, elevation_nats(elevation_of((double)r)));
        for (const struct dip *dip = rings[r].dips; dip < rings[r].dips + 2; dip++)
            if (dip->nats < mode.nats) {
                mode = *dip;
                best = r;
            }
    }
    if (isinf(mode.nats))
        return (struct bearing){0, NAN, .sigma_deg = INFINITY, .width_deg = INFINITY};
    for (size_t r = 0; r < RINGS; r++)
        face(&rings[r], mode.azimuth_deg);
    struct bearing bearing = {.sigma_deg = 1 / sqrt(mode.bend * temper)};
    bearing.width_deg = bearing.sigma_deg * sqrt(match->pull);
    interpolate_mode(rings, best, &bearing);
    sum_over_rings(rings, &mode, &bearing);
    if (model->header->traits & ARRAY_MIRRORED)
        add_mirror_image(model, &bearing);
    return bearing;
}

struct bearing bearing_of_model(const struct steering *steering, double azimuth_deg)
{
    struct snapshot snapshot = {0};
    float s[3];
    direction_vector(azimuth_deg, 0, s);
    steering_whitened(steering, &snapshot.notch, s, snapshot.x, NULL);
    for (size_t p = 0; p < ARRAY_PACKS; p++)
        snapshot.weight[p] = pack_of(1);
    const struct array_match match = array_search_climb(steering, &snapshot, s);
    return bearing_resolve(steering->model, &match);
}
