#include "core/echo/cue.h"

#include "core/angle.h"
#include "core/echo/history.h"
#include "core/echo/search.h"

#include <stdlib.h>

static const float STRETCH_REACH = 0.016F; /* 9 degrees Celsius either way */
static const double SWAY_M = 0.007;        /* of a talker's mouth about its mean place */
static const double MOST_SIGMA_DEG = 4;

struct echo_state {
    struct cue cue;
    const struct echo_room *room;
    bool live, closed;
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
    state->closed = config->calibration->header->closed;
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

/* The last tenth of a second is not worth a window that the sound's end would cut. */
static void finish(struct cue *cue)
{
    (void)cue;
}

/* Gives the search the sound of a span. False if there is none. */
static bool recall(struct echo_state *state, double span_s)
{
    if (state->heard_span_s != span_s) {
        state->heard_span_s = span_s;
        if ((state->has_sound = echo_history_recall(state->history, span_s, &state->heard)))
            echo_search_set_sound(state->search, &state->heard.lags);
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
    peak.calibrated = true;
    peak.fit = confidence / room->usual_confidence;
    peak.stretch = find->spot.stretch;
    peak.age_s = state->heard.seconds / 2;
    return peak;
}

/* A peak without a distance is another cue's, and so on the circle. */
static struct spot spot_of(const struct echo_state *state, const struct peak *peak)
{
    struct circle circle = state->room->circle;
    if (isfinite(peak->distance_m + peak->height_m)) {
        circle.radius_m = (float)sqrt(fmax(peak->distance_m * peak->distance_m - peak->height_m * peak->height_m, 0));
        circle.centre_m[2] = (float)peak->height_m;
    }
    struct spot spot = {.stretch = isfinite(peak->stretch) ? (float)peak->stretch : state->stretch};
    circle_place(&circle, peak->azimuth_deg, spot.place_m);
    return spot;
}

static float best_confidence(const struct finds *finds)
{
    return finds->count ? finds_confidence(finds, &finds->items[0]) : -INFINITY;
}

static void search_everywhere(struct echo_state *state, float stretch_reach, struct finds *finds)
{
    finds->count = 0;
    echo_search_circle(state->search, (struct stretches){state->stretch, stretch_reach}, finds);
    echo_search_room(state->search, (struct stretches){state->stretch, stretch_reach}, finds);
}

static void weigh_near(struct echo_state *state, const struct peak *near, struct evidence *evidence)
{
    const struct spot earlier = spot_of(state, near);
    struct finds finds = {.count = 0};
    echo_search_near(state->search, &earlier, &finds);
    echo_search_circle(state->search, (struct stretches){earlier.stretch, 0}, &finds);
    for (const struct find *find = finds.items; find < finds.items + finds.count && !evidence->count; find++)
        if (vector_squared_distance(find->spot.place_m, earlier.place_m, 3) < 0.4F * 0.4F)
            evidence->peaks[evidence->count++] = peak_of(state, find, finds_confidence(&finds, find));
}

/* Rivals are not listed: a stranger has them too, so they lower the one peak's odds. */
static void weigh(struct cue *cue, const struct question *question, struct evidence *evidence)
{
    struct echo_state *state = (struct echo_state *)cue;
    evidence->rival_nats = 1;
    if (question->known_count || !recall(state, question->span_s))
        return;
    if (question->span_s <= echo_cue.brief_s && state->heard.has_ended)
        return;
    if (question->near) {
        weigh_near(state, question->near, evidence);
        return;
    }
    struct finds finds;
    search_everywhere(state, 0, &finds);
    if (question->thorough && best_confidence(&finds) < 2 * state->room->least_confidence) {
        struct finds stretched;
        search_everywhere(state, STRETCH_REACH, &stretched);
        if (stretched.count && finds.count && stretched.items[0].spot.log_odds > finds.items[0].spot.log_odds + 1)
            finds = stretched;
    }
    if (!finds.count)
        return;
    evidence->peaks[evidence->count++] = peak_of(state, &finds.items[0], best_confidence(&finds));
    if (state->live && best_confidence(&finds) > 2 * state->room->least_confidence)
        state->stretch = finds.items[0].spot.stretch;
}

const struct cue_kind echo_cue = {
    .name = "echo",
    .costly = true,
    .brief_s = 1.5,
    .memory_s = ECHO_MEMORY_S,
    .check = check,
    .create = create,
    .destroy = destroy,
    .restart = restart,
    .feed = feed,
    .finish = finish,
    .weigh = weigh,
};
