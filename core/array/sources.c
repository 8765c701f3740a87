#include "core/array/sources.h"

#include "core/angle.h"
#include "core/vector.h"

#define APART_DEG 12.0 /* closer sources are taken for one */

#define PROMISING_SHARE 0.1 /* of the least support, at a place of the grid */

/* A second peak of the tally is tried as a rival if it is this high beside the first. */
#define RIVAL_TALLY 0.75F

/* Those who calibrate one side of a line of capsules expect their sources there. So a calibrated reading prevails
 * over one from outside if it has this share of its support. */
#define CALIBRATED_PREVAILS 0.75

bool sources_create(struct pool *pool, const struct ballot *ballot, const struct grid *grid, size_t most_votes,
                    enum component component, struct sources *sources, struct error *err)
{
    const size_t seats = ballot_most_seats(most_votes);
    *sources =
        (struct sources){ballot, grid, .rest = POOL_NEW(pool, float, seats), .scratch = POOL_NEW(pool, float, seats)};
    for (size_t i = 0; i < CUE_MOST_SOURCES; i++)
        sources->list[i].odds = POOL_NEW(pool, float, seats);
    return support_create(pool, ballot, most_votes, component, &sources->support, err);
}

static bool are_near(struct direction a, struct direction b)
{
    if (a.spread < OVERHEAD_SPREAD || b.spread < OVERHEAD_SPREAD)
        return fabs(a.spread - b.spread) < 0.35 && fmax(a.spread, b.spread) < 1.3 * OVERHEAD_SPREAD;
    return fabs(angle_turn(a.azimuth_deg, b.azimuth_deg)) <= APART_DEG;
}

bool source_is_at(const struct array_source *source, struct direction direction)
{
    for (size_t i = 0; i < source->reading_count; i++)
        if (are_near(direction, source->readings[i].summit.direction))
            return true;
    return false;
}

static bool is_new(const struct sources *sources, struct direction direction)
{
    for (size_t i = 0; i < sources->count; i++)
        if (source_is_at(&sources->list[i], direction))
            return false;
    return true;
}

/* Sets rest to the background and the odds of all sources but one. */
static void leave_out(struct sources *sources, size_t left_out)
{
    const size_t seats = ballot_seats(sources->ballot);
    memcpy(sources->rest, sources->ballot->background, seats * sizeof *sources->rest);
    for (size_t i = 0; i < sources->count; i++)
        if (i != left_out)
            vector_add(sources->rest, 1, sources->list[i].odds, seats);
}

static void tally_unexplained(struct sources *sources, float *tally)
{
    const struct ballot *ballot = sources->ballot;
    for (size_t seat = 0; seat < ballot_seats(ballot); seat++) {
        const struct vote *vote = ballot->votes[seat];
        sources->scratch[seat] = vote ? vote->weight * vote->background / sources->rest[seat] : 0;
    }
    ballot_tally(ballot, sources->scratch, tally);
}

/* The highest place that belongs to no source yet, or GRID_PLACES if there is none. */
static size_t highest_new_place(const struct sources *sources, const float *tally)
{
    size_t best = GRID_PLACES;
    for (size_t place = 0; place < GRID_PLACES; place++)
        if (tally[place] > (best < GRID_PLACES ? tally[best] : 0) && is_new(sources, sources->grid->directions[place]))
            best = place;
    return best;
}

static struct bearing read_from(struct sources *sources, struct direction start, float *odds)
{
    const struct summit summit = climb(sources->ballot, sources->rest, start);
    ballot_odds(sources->ballot, summit.direction, odds);
    return (struct bearing){summit, support_weigh(&sources->support, odds)};
}

struct bearing sources_try(struct sources *sources, struct direction start)
{
    return read_from(sources, start, sources->scratch);
}

static void add_reading(struct sources *sources, struct array_source *source, struct direction start)
{
    const struct bearing reading = sources_try(sources, start);
    const struct summit *first = &source->readings[0].summit;
    if (fabs(angle_turn(first->direction.azimuth_deg, reading.summit.direction.azimuth_deg)) > first->sigma_deg + 1)
        source->readings[source->reading_count++] = reading;
}

/* A sound with few frequencies can fit two directions. Looks in the plane for a second peak of the source's own votes.
 */
static void seek_alias(struct sources *sources, struct array_source *source)
{
    const struct ballot *ballot = sources->ballot;
    const size_t places = sources->grid->level_places;
    float *tally = source->tally, lowest = INFINITY, second = 0;
    for (size_t seat = 0; seat < ballot_seats(ballot); seat++)
        sources->scratch[seat] = ballot->weight[seat] * source->odds[seat] / (source->odds[seat] + sources->rest[seat]);
    ballot_tally(ballot, sources->scratch, tally);
    struct direction start = {0};
    for (size_t place = 0; place < places; place++) {
        const struct direction direction = sources->grid->directions[place];
        const struct direction mirror = {array_model_mirror_deg(ballot->model, direction.azimuth_deg), 1};
        lowest = smaller(lowest, tally[place]);
        if (tally[place] > larger(second, larger(tally[(place + 1) % places], tally[(place + places - 1) % places])) &&
            !source_is_at(source, direction) && !(ballot->model->header->line && source_is_at(source, mirror))) {
            second = tally[place];
            start = direction;
        }
    }
    if (second - lowest > RIVAL_TALLY * (tally[vector_largest(tally, GRID_PLACES)] - lowest))
        add_reading(sources, source, start);
}

/* Puts the best reading first, and drops those from outside that a calibrated one prevails over. */
static void rank_readings(const struct array_model *model, struct array_source *source)
{
    struct bearing *readings = source->readings;
    double calibrated_nats = 0;
    size_t kept = 0;
    for (size_t i = 0; i < source->reading_count; i++)
        if (summit_is_calibrated(model, &readings[i].summit))
            calibrated_nats = fmax(calibrated_nats, readings[i].nats);
    for (size_t i = 0; i < source->reading_count; i++) {
        const struct bearing reading = readings[i];
        if (!summit_is_calibrated(model, &reading.summit) && calibrated_nats > CALIBRATED_PREVAILS * fabs(reading.nats))
            continue;
        size_t at = kept++;
        for (; at > 0 && reading.nats > readings[at - 1].nats; at--)
            readings[at] = readings[at - 1];
        readings[at] = reading;
    }
    source->reading_count = kept;
}

static void seek_rivals(struct sources *sources, struct array_source *source)
{
    const struct array_model *model = sources->ballot->model;
    const struct direction found = source->readings[0].summit.direction;
    if (model->header->line)
        add_reading(sources, source, (struct direction){array_model_mirror_deg(model, found.azimuth_deg), 1});
    if (found.spread >= OVERHEAD_SPREAD)
        seek_alias(sources, source);
    rank_readings(model, source);
    if (source->readings[0].summit.direction.azimuth_deg != found.azimuth_deg)
        ballot_odds(sources->ballot, source->readings[0].summit.direction, source->odds);
}

/* Every search ends on a place that holds nothing, and this spares it the climb. */
static bool is_promising(struct sources *sources, struct direction start, double least_nats)
{
    if (sources->count == 0 && sources->support.component == COMPONENT_CHANGING)
        return true;
    ballot_odds(sources->ballot, start, sources->scratch);
    return support_weigh(&sources->support, sources->scratch) > PROMISING_SHARE * least_nats;
}

static bool add_source(struct sources *sources)
{
    struct array_source *source = &sources->list[sources->count];
    float *tally = source->tally;
    leave_out(sources, sources->count);
    tally_unexplained(sources, tally);
    const size_t place = highest_new_place(sources, tally);
    if (place == GRID_PLACES)
        return false;
    const struct direction start = sources->grid->directions[place];
    source->least_nats = support_least(&sources->support, sources->count ? sources->list[0].readings[0].nats : 0);
    if (!is_promising(sources, start, source->least_nats))
        return false;
    source->readings[0] = read_from(sources, start, source->odds);
    source->reading_count = 1;
    if (source->readings[0].nats < source->least_nats || !is_new(sources, source->readings[0].summit.direction))
        return false;
    seek_rivals(sources, source);
    support_accept(&sources->support, source->odds);
    sources->count++;
    return true;
}

/* A source that was found early was drawn towards those that were not yet known. */
static void settle(struct sources *sources)
{
    for (size_t i = 0; i + 1 < sources->count; i++) {
        struct summit *summit = &sources->list[i].readings[0].summit;
        leave_out(sources, i);
        *summit = climb(sources->ballot, sources->rest, summit->direction);
        ballot_odds(sources->ballot, summit->direction, sources->list[i].odds);
    }
    leave_out(sources, sources->count);
}

static void share_out(struct sources *sources)
{
    const struct ballot *ballot = sources->ballot;
    double all_power = 1e-30;
    for (struct array_source *source = sources->list; source < sources->list + sources->count; source++) {
        float weight = 1e-9F, power = 0, hops = 0;
        for (size_t seat = 0; seat < ballot_seats(ballot); seat++) {
            const struct vote *vote = ballot->votes[seat];
            if (!vote)
                continue;
            const float share = vote->weight * sources_allegiance(sources, source, seat);
            weight += share;
            power += share * vote->power;
            hops += share * (float)(int64_t)(vote->hop - ballot->first_hop);
        }
        source->mean_hop = (double)ballot->first_hop + hops / weight;
        all_power += source->power_share = power;
    }
    for (size_t i = 0; i < sources->count; i++)
        sources->list[i].power_share /= all_power;
}

/* What has been discounted is explained too. */
static double share_explained(const struct sources *sources)
{
    float left = 0, all = 1e-9F;
    for (size_t seat = 0; seat < ballot_seats(sources->ballot); seat++) {
        const struct vote *vote = sources->ballot->votes[seat];
        left += vote ? vote->weight * vote->background / sources->rest[seat] : 0;
        all += vote ? vote->weight : 0;
    }
    return 1 - left / all;
}

void sources_find(struct sources *sources)
{
    sources->count = 0;
    support_start(&sources->support);
    while (sources->count < CUE_MOST_SOURCES && add_source(sources))
        continue;
    settle(sources);
    share_out(sources);
    sources->explained = sources->count ? share_explained(sources) : 0;
}
