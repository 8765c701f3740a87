/* Trains the echo cue: takes become rows of lags, the rows give the room, and cross-validation judges it. */
#include "train/cue_trainer.h"

#include "core/angle.h"
#include "train/echo/survey.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    LEAST_CLOUDS = 18,
    LEAST_MIRRORS = 3,
    ENOUGH_WINDOWS = 128, /* 4 s, after which a cloud's lags show the room and not the noise */
    MOST_ROWS_OF_MAIN_CIRCLE = 180,
};

static const double LEAST_ARC_DEG = 85;

struct cloud_sums {
    struct echo_sum first_take, all_takes;
};

struct echo_trainer {
    struct cue_trainer trainer;
    struct pool pool;
    struct echo_listener *listener;
    struct cloud_sums *clouds;
    size_t cloud_count;

    struct echo_sweep sweep, surveyed;
    size_t cloud_of_row[ECHO_MOST_ROWS];
    struct lags lags[ECHO_MOST_ROWS], left[ECHO_MOST_ROWS], takes[ECHO_MOST_ROWS];
};

static void destroy(struct cue_trainer *base)
{
    struct echo_trainer *trainer = (struct echo_trainer *)base;
    pool_release(&trainer->pool);
    free(trainer);
}

static struct cue_trainer *create(const struct take_plan *plan, struct error *err)
{
    struct echo_trainer *trainer = NEW(struct echo_trainer, 1, err);
    if (!trainer)
        return NULL;
    trainer->trainer.kind = &echo_trainer_kind;
    trainer->cloud_count = plan->clouds;
    trainer->listener = echo_listener_new(&trainer->pool, true);
    trainer->clouds = POOL_NEW(&trainer->pool, struct cloud_sums, plan->clouds);
    if (pool_ok(&trainer->pool, err))
        return &trainer->trainer;
    destroy(&trainer->trainer);
    return NULL;
}

static bool add_take(struct cue_trainer *base, const struct training_take *take, struct error *err)
{
    (void)err;
    struct echo_trainer *trainer = (struct echo_trainer *)base;
    struct cloud_sums *cloud = &trainer->clouds[take->cloud];
    const bool first = cloud->all_takes.windows == 0;
    echo_listener_restart(trainer->listener);
    for (size_t at = 0; at < take->frames && cloud->all_takes.windows < ENOUGH_WINDOWS; at += CUE_RATE_HZ) {
        echo_listener_feed(trainer->listener, take->samples + at, MIN(take->frames - at, CUE_RATE_HZ),
                           &cloud->all_takes);
        if (first && at == 0)
            cloud->first_take = cloud->all_takes;
    }
    return true;
}

static void add_row(struct echo_trainer *trainer, const struct placement *placement, size_t cloud, double azimuth_deg)
{
    struct echo_sweep *sweep = &trainer->sweep;
    const size_t r = sweep->count;
    const struct cloud_sums *sums = &trainer->clouds[cloud];
    if (!echo_listener_lags(trainer->listener, &sums->all_takes, placement->bandwidth_hz, &trainer->lags[r]) ||
        !echo_listener_lags(trainer->listener, &sums->first_take, placement->bandwidth_hz, &trainer->takes[r]))
        return;
    trainer->cloud_of_row[r] = cloud;
    sweep->rows[sweep->count++] =
        (struct echo_row){&trainer->lags[r], &trainer->left[r], azimuth_deg, sweep->circle_count - 1, {0}};
}

static void add_circle(struct echo_sweep *sweep, const struct cloud_place *place)
{
    const double radius_m =
        place->distance_m * (isnan(place->elevation_deg) ? 1 : cos(place->elevation_deg * RAD_PER_DEG));
    sweep->circles[sweep->circle_count++].radius_m = radius_m > 0.2 && radius_m < 8 ? (float)radius_m : 0;
}

static bool is_same(double a, double b, double tolerance)
{
    return isnan(a) ? isnan(b) : fabs(a - b) <= tolerance;
}

static bool is_on_same_circle(const struct cloud_place *a, const struct cloud_place *b)
{
    return is_same(a->distance_m, b->distance_m, 0.005) && is_same(a->elevation_deg, b->elevation_deg, 0.2);
}

/* Lists the clouds off the main circle that share a circle with the given one, unless an earlier cloud does. */
static size_t list_circle(const struct echo_trainer *trainer, const struct placement *placement, size_t cloud,
                          size_t *members)
{
    size_t count = 0;
    for (size_t other = 0; other < trainer->cloud_count; other++)
        if (placement->site_of[other] == NO_SITE && isfinite(placement->clouds[other].azimuth_deg) &&
            is_on_same_circle(&placement->clouds[cloud], &placement->clouds[other]))
            members[count++] = other;
    return count && members[0] == cloud ? count : 0;
}

/* Spreads the rows that there is room for evenly over each circle's clouds. members has room for every cloud. */
static void gather_rows(struct echo_trainer *trainer, const struct placement *placement, size_t *members)
{
    struct echo_sweep *sweep = &trainer->sweep;
    const struct sites *sites = placement->sites;
    add_circle(sweep, &placement->clouds[sites->sites[0].cloud]);
    for (size_t i = 0, rows = MIN(sites->count, MOST_ROWS_OF_MAIN_CIRCLE); i < rows; i++) {
        const struct site *site = &sites->sites[i * sites->count / rows];
        add_row(trainer, placement, site->cloud, site->azimuth_deg);
    }
    const size_t rows_each = (ECHO_MOST_ROWS - sweep->count) / 4;
    for (size_t cloud = 0; cloud < trainer->cloud_count && sweep->circle_count < ECHO_MOST_CIRCLES; cloud++) {
        const size_t count = list_circle(trainer, placement, cloud, members);
        const size_t rows = MIN(MIN(count, rows_each), ECHO_MOST_ROWS - sweep->count);
        if (rows < 6)
            continue;
        add_circle(sweep, &placement->clouds[cloud]);
        for (size_t i = 0; i < rows; i++)
            add_row(trainer, placement, members[i * count / rows],
                    placement->clouds[members[i * count / rows]].azimuth_deg);
    }
}

/* Returns true, since a cue that stays off is no failure. */
static bool stay_off(struct model_cue *result, const char *reason)
{
    snprintf(result->note, sizeof result->note, "%s", reason);
    return true;
}

static void describe(const struct echo_room *room, const struct echo_validation *validation, struct model_cue *result)
{
    if (echo_room_is_symmetric(room))
        snprintf(result->note, sizeof result->note,
                 "It has found the walls, but can only guard against wrong answers.");
    else if (echo_room_has_walls(room))
        snprintf(result->note, sizeof result->note,
                 "It finds a talker anywhere in this room, with the distance, by %u echoes from %u "
                 "surfaces. With whole stretches of the sweep left out, it found %zu of %zu takes from them.",
                 room->mirror_count, room->wall_count, validation->found, validation->asked);
    else
        snprintf(result->note, sizeof result->note,
                 "The %u echoes that were heard do not show where the walls are, so they find a source only on the "
                 "loudspeaker's circle, between its stops too: %zu of %zu takes, with whole stretches of the sweep "
                 "left out. A full circle in steps of 2 degrees shows the walls best.",
                 room->mirror_count, validation->found, validation->asked);
}

/* Says which way to move a microphone that is too near a centre line. */
static void advise(const struct echo_room *room, struct model_cue *result)
{
    if (!echo_room_has_walls(room))
        return;
    const size_t wall = echo_room_most_centred(room), used = strlen(result->note);
    const float off_m = echo_room_off_centre_m(room, wall), *wall_m = room->walls_m[wall];
    if (off_m < ECHO_CENTRE_LINE_M)
        snprintf(result->note + used, sizeof result->note - used,
                 " The microphone is %.0f cm from the room's centre line, so a source and its mirror image sound %s. "
                 "Move the microphone at least 20 cm towards %.0f degrees, and sweep again.",
                 100 * off_m, off_m < ECHO_ON_CENTRE_LINE_M ? "the same, and neither is answered" : "nearly alike",
                 wall_azimuth_deg(wall_m));
}

static bool is_supported(const struct echo_room *room, const struct echo_validation *validation)
{
    /* Walls must earn their wider search. Loose mirrors cost nothing, and a short sweep can ill spare its stretches. */
    const size_t share = echo_room_has_walls(room) ? 5 : 10;
    const bool finds = share * validation->found > validation->asked && 2 * validation->wrong < validation->found;
    return (finds || echo_room_is_symmetric(room)) && echo_room_is_sound(room);
}

/* Walls that cross-validation does not bear out are dropped, and their echoes kept for the circle alone. */
static bool find_room(struct echo_trainer *trainer, struct echo_room *room, struct echo_validation *validation,
                      struct error *err)
{
    for (int with_walls = 1; with_walls >= 0 && !is_supported(room, validation); with_walls--) {
        trainer->surveyed = trainer->sweep;
        if (!survey_room(&trainer->surveyed, with_walls, room, err))
            return false;
        if (room->mirror_count < LEAST_MIRRORS)
            break;
        with_walls = echo_room_has_walls(room);
        if (!echo_validate(&trainer->surveyed, trainer->takes, room, validation, err))
            return false;
    }
    return true;
}

static bool build(struct cue_trainer *base, struct pool *pool, const struct placement *placement,
                  struct model_cue *result, struct error *err)
{
    struct echo_trainer *trainer = (struct echo_trainer *)base;
    const struct sites *sites = placement->sites;
    if (!placement->on_circle)
        return stay_off(result, "The walls' echoes can be followed only through a sweep along a circle.");
    if (sites->count < LEAST_CLOUDS ||
        sites->sites[sites->count - 1].azimuth_deg - sites->sites[0].azimuth_deg < LEAST_ARC_DEG)
        return stay_off(result, "Following the walls' echoes takes a sweep of at least 18 stops over 90 degrees.");
    progress_report(placement->progress, "Finding the walls", 0, 0);
    size_t *members = POOL_NEW(pool, size_t, trainer->cloud_count);
    struct part part;
    if (!part_new(pool, sizeof(struct echo_room), &part, err))
        return false;
    struct echo_room *room = part.bytes;
    gather_rows(trainer, placement, members);
    struct echo_validation validation = {0};
    const bool has_rows = trainer->sweep.count >= LEAST_CLOUDS && trainer->sweep.rows[LEAST_CLOUDS - 1].circle == 0;
    if (has_rows && !find_room(trainer, room, &validation, err))
        return false;
    if (room->mirror_count < LEAST_MIRRORS)
        return stay_off(result, "Too few echoes could be followed through the sweep. They come from bare, flat walls "
                                "within about 8 m, and the loudspeaker must keep to its circle within a centimetre.");
    if (!is_supported(room, &validation)) {
        snprintf(result->note, sizeof result->note,
                 "The echoes in this room are too faint or too much alike: with whole stretches of the sweep left out, "
                 "they found %zu of %zu takes and misplaced %zu. Bare walls and a full circle of small steps help.",
                 validation.found, validation.asked, validation.wrong);
        advise(room, result);
        return true;
    }
    for (size_t r = 0; r < trainer->sweep.count; r++)
        placement->errors[trainer->cloud_of_row[r]].cloud_deg = validation.errors_deg[r];
    describe(room, &validation, result);
    advise(room, result);
    result->part = part;
    return true;
}

const struct cue_trainer_kind echo_trainer_kind = {
    .name = "echo", .create = create, .add_take = add_take, .build = build, .destroy = destroy};
