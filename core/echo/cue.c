#include "core/echo/cue.h"

#include "core/angle.h"
#include "core/echo/history.h"
#include "core/echo/search.h"

#include <stdlib.h>

static const float STRETCH_REACH = 0.016F; /* 9 degrees Celsius either way */
static const double SWAY_M = 0.007;        /* of a talker's mouth about its mean place */
static const double MOST_SIGMA_DEG = 4;
static const double DOUBTFUL_FIT = 0.5, BESIDE_DEG = 25;
static const float SAME_PLACE_M = 0.08F;
static const float SURE_LEAD_NATS = 4;

struct echo_state {
    struct cue cue;
    const struct echo_room *room;
    const struct calibration *calibration;
    bool live;
    float stretch; /* of the last source that was surely found, if live */
    struct echo_history *history;
    struct echo_search *search;
    struct recollection heard;
    double heard_span_s; /* NaN if sound has come since */
    bool has_sound;
};

static bool check(const struct calibration *calibration, struct part part, struct error *err)
{
    (void)calibration;
    return (part.size == sizeof(struct echo_room) && echo_room_is_sound(part.bytes)) || part_is_damaged(err);
}

static void destroy(struct cue *cue)
{
    struct echo_state *state = (struct echo_state *)cue;
    if (!state)
        return;
    echo_history_destroy(state->history);
    echo_search_destroy(state->search);
    free(state);
}

static struct cue *create(const struct cue_config *config, struct error *err)
{
    struct echo_state *state = NEW(struct echo_state, 1, err);
    if (!state)
        return NULL;
    state->cue.kind = &echo_cue;
    state->room = config->part.bytes;
    state->live = config->live;
    state->calibration = config->calibration;
    if (!(state->history = echo_history_create(config->live, err)) || !(state->search = echo_search_create(err))) {
        destroy(&state->cue);
        return NULL;
    }
    echo_search_set_room(state->search, state->room);
    return &state->cue;
}

static void restart(struct cue *cue, double bandwidth_hz)
{
    struct echo_state *state = (struct echo_state *)cue;
    echo_history_restart(state->history, bandwidth_hz);
    state->heard_span_s = NAN;
    state->stretch = 0;
}

static void feed(struct cue *cue, const float *samples, size_t frames)
{
    struct echo_state *state = (struct echo_state *)cue;
    echo_history_feed(state->history, samples, frames);
    state->heard_span_s = NAN;
}

/* Peaks grow with the root of a sound's length, until the room's own scattering limits them. */
static float clarity_of(const struct recollection *heard)
{
    return (float)sqrt(fmin(heard->seconds / (heard->steady ? 0.6 : 1.5), 1));
}

/* Gives the search the sound of a span. False if there is none. */
static bool recall(struct echo_state *state, double span_s)
{
    if (state->heard_span_s != span_s) {
        state->heard_span_s = span_s;
        state->has_sound = echo_history_recall(state->history, span_s, &state->heard);
        if (state->has_sound)
            echo_search_set_sound(state->search, &state->heard.lags, clarity_of(&state->heard));
    }
    return state->has_sound;
}

static struct peak peak_of(const struct echo_state *state, const struct find *find, float confidence)
{
    const struct echo_room *room = state->room;
    const float *place_m = find->spot.place_m;
    struct peak peak = peak_blank();
    peak.azimuth_deg = find->azimuth_deg;
    peak.distance_m = length_of(place_m);
    peak.height_m = place_m[2];
    const double sway_deg = state->heard.steady ? 0 : SWAY_M / peak.distance_m / RAD_PER_DEG;
    peak.noise_deg = hypot(echo_search_sigma_deg(state->search, find), sway_deg);
    peak.bias_deg = room->bias_deg * fmax(room->circle.radius_m / peak.distance_m, 1);
    peak.log_odds = confidence;
    peak.least_log_odds = room->least_confidence;
    peak.most_sigma_deg = MOST_SIGMA_DEG;
    peak.calibrated = !echo_room_is_symmetric(room);
    peak.fit = confidence / room->usual_confidence;
    peak.stretch = find->spot.stretch;
    peak.age_s = state->heard.seconds / 2;
    return peak;
}

/* A place that is explained better by a microphone that has been moved is not believed. */
static struct peak peak_among(const struct echo_state *state, const struct finds *finds, const struct find *find)
{
    const float confidence = echo_search_confidence(state->search, finds, find);
    const float moved =
        confidence < state->room->least_confidence ? 0 : echo_search_moved_log_odds(state->search, find);
    return peak_of(state, find, moved > 1 ? -moved : confidence);
}

/* A peak without a distance is another cue's, and so on the circle. */
static struct echo_spot spot_of(const struct echo_state *state, const struct peak *peak)
{
    struct circle circle = state->room->circle;
    if (isfinite(peak->distance_m + peak->height_m)) {
        const double cosine = cos(peak->azimuth_deg * RAD_PER_DEG), sine = sin(peak->azimuth_deg * RAD_PER_DEG);
        const double along_m = circle.centre_m[0] * cosine + circle.centre_m[1] * sine;
        const double aside_m = hypot(circle.centre_m[1] * cosine - circle.centre_m[0] * sine, peak->height_m);
        circle.radius_m = (float)(sqrt(fmax(peak->distance_m * peak->distance_m - aside_m * aside_m, 0)) - along_m);
        circle.centre_m[2] = (float)peak->height_m;
    }
    struct echo_spot spot = {.stretch = isfinite(peak->stretch) ? (float)peak->stretch : state->stretch};
    circle_place(&circle, peak->azimuth_deg, spot.place_m);
    return spot;
}

/* Whether the newest sound still comes from a known place. Much of speech shows no echoes, so its evidence against
 * the place counts for less than its evidence for it. */
static void follow(struct echo_state *state, const struct peak *near, struct evidence *evidence)
{
    const struct echo_spot earlier = spot_of(state, near);
    const struct find find = echo_search_follow(state->search, &earlier);
    struct peak peak = peak_of(state, &find, find.spot.log_odds * (find.spot.log_odds < 0 ? 0.7F : 1));
    peak.noise_deg = fmin(peak.noise_deg, 2 * near->noise_deg);
    peak.fit = near->fit;
    evidence->peaks[evidence->count++] = peak;
}

static void weigh_near(struct echo_state *state, const struct peak *near, struct evidence *evidence)
{
    const struct echo_spot earlier = spot_of(state, near);
    struct finds finds;
    echo_search_near(state->search, &earlier, &finds);
    for (const struct find *find = finds.items; find < finds.items + finds.count && !evidence->count; find++)
        if (vector_squared_distance(find->spot.place_m, earlier.place_m, 3) < 0.4F * 0.4F)
            evidence->peaks[evidence->count++] = peak_among(state, &finds, find);
}

/* Rivals are not listed: a stranger has them too, so they lower the one peak's odds. */
static void weigh(struct cue *cue, const struct question *question, struct evidence *evidence)
{
    struct echo_state *state = (struct echo_state *)cue;
    evidence->rival_nats = 1;
    if (question->known_count || !recall(state, question->span_s))
        return;
    if (question->near && question->span_s <= echo_cue.brief_s) {
        follow(state, question->near, evidence);
        return;
    }
    if (question->near) {
        weigh_near(state, question->near, evidence);
        return;
    }
    struct finds finds;
    echo_search_everywhere(state->search, (struct stretches){state->stretch, 0}, &finds);
    struct peak *best = &evidence->peaks[evidence->count++];
    *best = peak_among(state, &finds, finds.items);
    if (question->thorough && best->log_odds < best->least_log_odds + SURE_LEAD_NATS) {
        const float unstretched = finds.items[0].spot.log_odds;
        echo_search_everywhere(state->search, (struct stretches){state->stretch, STRETCH_REACH}, &finds);
        if (finds.items[0].spot.log_odds > unstretched + 1)
            *best = peak_among(state, &finds, finds.items);
    }
    if (state->live && best->log_odds > best->least_log_odds + SURE_LEAD_NATS)
        state->stretch = (float)best->stretch;
}

static bool was_swept(const struct calibration *calibration, double azimuth_deg)
{
    for (size_t c = 0; c < calibration->header->sizes.clouds; c++)
        if (fabs(angle_turn(calibration->clouds[c].azimuth_deg, azimuth_deg)) <= calibration->header->step_deg)
            return true;
    return false;
}

static float log_odds_near(struct echo_state *state, const struct echo_spot *spot)
{
    struct finds finds;
    echo_search_near(state->search, spot, &finds);
    return finds_best(&finds, circle_azimuth_deg(&state->room->circle, spot->place_m), true);
}

/* A cue that knows only the swept places cannot tell one of them from its mirror image in a centre line, if that image
 * was not swept. Then the echoes must show that the source is on this side. */
static bool may_be_mirror_image(struct echo_state *state, double span_s, const struct echo_spot *spot)
{
    const struct echo_room *room = state->room;
    const struct find here = {.azimuth_deg = circle_azimuth_deg(&room->circle, spot->place_m)};
    for (size_t w = 0; w < room->wall_count; w++) {
        const float off_m = echo_room_off_centre_m(room, w);
        struct echo_spot image = *spot;
        wall_reflect_at_microphone(room->walls_m[w], image.place_m);
        const double image_deg = circle_azimuth_deg(&room->circle, image.place_m);
        if (off_m > ECHO_CENTRE_LINE_M || find_is_at(&here, image_deg) || was_swept(state->calibration, image_deg))
            continue;
        if (off_m < ECHO_ON_CENTRE_LINE_M || !recall(state, span_s) ||
            log_odds_near(state, spot) < log_odds_near(state, &image) + SURE_LEAD_NATS)
            return true;
    }
    return false;
}

/* A microphone that has been moved can fit a swept place nearby, poorly but well enough. */
static bool is_beside(const struct finds *near, double azimuth_deg)
{
    const float here = finds_best(near, azimuth_deg, true);
    for (const struct find *find = near->items; find < near->items + near->count; find++)
        if (fabs(angle_turn(azimuth_deg, find->azimuth_deg)) < BESIDE_DEG &&
            here < smaller(find->spot.log_odds - SURE_LEAD_NATS, find->spot.log_odds / 3))
            return true;
    return false;
}

/* So can a source off the circle, at any azimuth. But one that the echoes place elsewhere may be a second source: a
 * steady fan rules them even under a louder talker. So only a steady sound is judged, by far better evidence. */
static bool is_off_circle(struct echo_state *state, const struct finds *near, const struct echo_spot *spot,
                          double azimuth_deg)
{
    struct finds finds;
    echo_search_everywhere(state->search, (struct stretches){spot->stretch, 0}, &finds);
    const struct find *best = finds.items;
    float on_circle_m[3];
    circle_place(&state->room->circle, best->azimuth_deg, on_circle_m);
    if (echo_search_confidence(state->search, &finds, best) < state->room->least_confidence ||
        vector_squared_distance(best->spot.place_m, on_circle_m, 3) < SAME_PLACE_M * SAME_PLACE_M)
        return false;
    return find_is_at(best, azimuth_deg) ||
           (state->heard.steady && finds_best(near, azimuth_deg, true) < best->spot.log_odds / 3);
}

static bool contradicts(struct cue *cue, double span_s, const struct peak *peak)
{
    struct echo_state *state = (struct echo_state *)cue;
    if (!echo_room_has_walls(state->room))
        return false;
    const struct echo_spot spot = spot_of(state, peak);
    if (may_be_mirror_image(state, span_s, &spot))
        return true;
    if (!(peak->fit < DOUBTFUL_FIT) || !recall(state, span_s))
        return false;
    struct finds near;
    echo_search_near(state->search, &spot, &near);
    return is_beside(&near, peak->azimuth_deg) ||
           (span_s > echo_cue.brief_s && is_off_circle(state, &near, &spot, peak->azimuth_deg));
}

const struct cue_kind echo_cue = {
    .name = "echo",
    .costly = true,
    .brief_s = 0.35,
    .memory_s = ECHO_MEMORY_S,
    .check = check,
    .create = create,
    .destroy = destroy,
    .restart = restart,
    .feed = feed,
    .finish = NULL, /* The last tenth of a second is not worth a window that the sound's end would cut. */
    .weigh = weigh,
    .contradicts = contradicts,
};
