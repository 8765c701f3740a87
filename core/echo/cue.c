/* The echo cue: one microphone places a source anywhere in the calibrated room, by the delays of the walls' echoes.
 * Its part of a model is a struct echo_room. docs/method/echo.md explains the method. */
#include "core/cue.h"

#include "core/angle.h"
#include "core/echo/search.h"

enum {
    MEMORY_S = 6,
    BRIEF_FRAMES = 11 * ECHO_WINDOW_FRAMES / 4,
    PIECE_FRAMES = ECHO_WINDOW_FRAMES,
    PIECES = MEMORY_S * CUE_RATE_HZ / PIECE_FRAMES + 2,
    MOST_WAITING_FRAMES = 2 * MEMORY_S * CUE_RATE_HZ,
};

static const double SWAY_M = 0.007; /* of a talker's mouth about its mean place */
static const double MOST_SIGMA_DEG = 4;
static const float SURE_LEAD_NATS = 4;

struct echo_state {
    struct cue cue;
    const struct echo_room *room;
    const struct calibration *calibration;
    struct echo_listener *listener;
    struct echo_search *search;
    bool live;
    double bandwidth_hz;
    float stretch; /* of the last source that was surely found, if live */

    /* Sound waits until it is asked about, since most sounds are placed by another cue. It is then kept in pieces if
     * live, and otherwise all in the first. */
    float waiting[MOST_WAITING_FRAMES];
    size_t waiting_frames;
    uint64_t heard_frames;
    struct echo_sum pieces[PIECES], total;

    double span_s;  /* that the search has been given; NaN if sound has come since */
    double seconds; /* that it covers; 0 if it holds no sound */
    struct lags lags;
};

static bool check(struct part part, struct error *err)
{
    return (part.size == sizeof(struct echo_room) && echo_room_is_sound(part.bytes)) || part_is_damaged(err);
}

static struct cue *create(struct pool *pool, const struct cue_config *config, struct error *err)
{
    struct echo_state *state = POOL_NEW(pool, struct echo_state, 1);
    if (!pool_ok(pool, err))
        return NULL;
    state->cue.kind = &echo_cue;
    state->room = config->part.bytes;
    state->live = config->live;
    state->calibration = config->calibration;
    state->listener = echo_listener_new(pool, false);
    state->search = echo_search_new(pool, state->room);
    return pool_ok(pool, err) ? &state->cue : NULL;
}

static void restart(struct cue *cue, double bandwidth_hz)
{
    struct echo_state *state = (struct echo_state *)cue;
    echo_listener_restart(state->listener);
    state->bandwidth_hz = bandwidth_hz;
    state->heard_frames = state->waiting_frames = 0;
    state->span_s = NAN;
    state->stretch = 0;
}

static uint64_t piece_of(const struct echo_state *state, uint64_t frame)
{
    return state->live ? frame / PIECE_FRAMES : 0;
}

static void hear_waiting(struct echo_state *state)
{
    for (size_t at = 0, frames; at < state->waiting_frames; at += frames) {
        const uint64_t heard = state->heard_frames, piece = piece_of(state, heard);
        if (!heard || piece != piece_of(state, heard - 1))
            memset(&state->pieces[piece % PIECES], 0, sizeof(struct echo_sum));
        frames = MIN(state->waiting_frames - at, PIECE_FRAMES - heard % PIECE_FRAMES);
        echo_listener_feed(state->listener, state->waiting + at, frames, &state->pieces[piece % PIECES]);
        state->heard_frames += frames;
    }
    state->waiting_frames = 0;
}

static void feed(struct cue *cue, const float *samples, size_t frames)
{
    struct echo_state *state = (struct echo_state *)cue;
    for (size_t at = 0, taken; at < frames; at += taken) {
        if (state->waiting_frames == MOST_WAITING_FRAMES)
            hear_waiting(state);
        taken = MIN(frames - at, MOST_WAITING_FRAMES - state->waiting_frames);
        memcpy(state->waiting + state->waiting_frames, samples + at, taken * sizeof *samples);
        state->waiting_frames += taken;
    }
    state->span_s = NAN;
}

/* Gives the search the sound of about the newest span_s. False if there is none. */
static bool recall(struct echo_state *state, double span_s)
{
    if (state->span_s == span_s)
        return state->seconds > 0;
    hear_waiting(state);
    const uint64_t heard = state->heard_frames, wanted = (uint64_t)(fmin(span_s, MEMORY_S) * CUE_RATE_HZ) + 1;
    const uint64_t first = piece_of(state, heard - MIN(wanted, heard));
    memset(&state->total, 0, sizeof state->total);
    for (uint64_t piece = first; heard && piece <= piece_of(state, heard - 1); piece++)
        echo_sum_add(&state->total, &state->pieces[piece % PIECES]);
    state->span_s = span_s;
    state->seconds = 0;
    if (!echo_listener_lags(state->listener, &state->total, state->bandwidth_hz, &state->lags))
        return false;
    state->seconds = (double)(heard - first * PIECE_FRAMES) / CUE_RATE_HZ;
    echo_search_set_sound(state->search, &state->lags);
    return true;
}

static struct peak peak_of(const struct echo_state *state, const struct find *find)
{
    const struct echo_room *room = state->room;
    const struct mirrors mirrors = {room->mirrors, room->mirror_count};
    struct peak peak = peak_blank();
    peak.azimuth_deg = find->azimuth_deg;
    peak.distance_m = length_of(find->spot.place_m);
    memcpy(peak.place_m, find->spot.place_m, sizeof peak.place_m);
    const double sway_deg = state->lags.steady ? 0 : SWAY_M / peak.distance_m / RAD_PER_DEG;
    peak.noise_deg = hypot(odds_azimuth_sigma_deg(&state->lags, mirrors, &find->spot), sway_deg);
    peak.bias_deg = room->bias_deg * fmax(room->circle.radius_m / peak.distance_m, 1);
    peak.log_odds = peak.support = find->confidence;
    if (find->confidence >= ECHO_LEAST_LOG_ODDS)
        peak.belief =
            peak_sigma_deg(&peak) <= MOST_SIGMA_DEG && !echo_room_is_symmetric(room) ? BELIEF_SOURCE : BELIEF_UNPLACED;
    peak.fit = find->confidence / room->usual_confidence;
    peak.stretch = find->spot.stretch;
    peak.age_s = state->seconds / 2;
    return peak;
}

/* Of one of this cue's own peaks. */
static struct echo_spot spot_of(const struct peak *peak)
{
    return (struct echo_spot){{peak->place_m[0], peak->place_m[1], peak->place_m[2]}, (float)peak->stretch, 0};
}

/* Whether the newest sound still comes from a known place. Much of speech shows no echoes, so its evidence against
 * the place counts for less than its evidence for it. */
static struct peak follow(struct echo_state *state, const struct peak *near)
{
    const struct find find = echo_search_follow(state->search, spot_of(near));
    struct peak peak = peak_of(state, &find);
    peak.support *= peak.support < 0 ? 0.7 : 1;
    peak.noise_deg = fmin(peak.noise_deg, 2 * near->noise_deg);
    peak.fit = near->fit;
    return peak;
}

/* It gives no rival: a stranger has those too, so they lower the peak's odds. */
static struct peak weigh(struct cue *cue, const struct question *question)
{
    struct echo_state *state = (struct echo_state *)cue;
    if (question->known_count || !recall(state, question->span_s))
        return peak_blank();
    if (question->near && question->span_s <= echo_cue.brief_s)
        return follow(state, question->near);
    const struct find find = question->near ? echo_search_near(state->search, spot_of(question->near))
                                            : echo_search_everywhere(state->search, state->stretch, question->thorough);
    if (state->live && find.confidence > ECHO_SURE_LOG_ODDS)
        state->stretch = find.spot.stretch;
    return isinf(find.confidence) ? peak_blank() : peak_of(state, &find);
}

static bool was_swept(const struct calibration *calibration, double azimuth_deg)
{
    for (size_t c = 0; c < calibration->header->sizes.clouds; c++)
        if (fabs(angle_turn(calibration->clouds[c].azimuth_deg, azimuth_deg)) <= calibration->header->step_deg)
            return true;
    return false;
}

static bool is_one_answer(double one_deg, double other_deg)
{
    return fabs(angle_turn(one_deg, other_deg)) <= ECHO_SAME_ANSWER_DEG;
}

/* A cue that knows only the swept places cannot tell one of them from its mirror image in a centre line, if that image
 * was not swept. Then the echoes must show that the source is on this side. */
static bool may_be_mirror_image(struct echo_state *state, double span_s, const struct peak *peak, struct echo_spot spot)
{
    const struct echo_room *room = state->room;
    for (size_t w = 0; w < room->wall_count; w++) {
        const float off_m = echo_room_off_centre_m(room, w);
        struct echo_spot image = spot;
        wall_reflect_at_microphone(room->walls_m[w], image.place_m);
        const double image_deg = circle_azimuth_deg(&room->circle, image.place_m);
        if (off_m > ECHO_CENTRE_LINE_M || is_one_answer(peak->azimuth_deg, image_deg) ||
            was_swept(state->calibration, image_deg))
            continue;
        if (off_m < ECHO_ON_CENTRE_LINE_M || !recall(state, span_s) ||
            echo_search_near(state->search, spot).spot.log_odds <
                echo_search_near(state->search, image).spot.log_odds + SURE_LEAD_NATS)
            return true;
    }
    return false;
}

/* A source off the circle, or a microphone that has moved, can fit a swept place poorly but well enough. */
static bool is_elsewhere(struct echo_state *state, double span_s, const struct peak *peak, struct echo_spot spot)
{
    if (!(peak->fit < 0.5) || span_s <= echo_cue.brief_s || !recall(state, span_s))
        return false;
    const struct find best = echo_search_everywhere(state->search, spot.stretch, false);
    float on_circle_m[3];
    circle_place(&state->room->circle, best.azimuth_deg, on_circle_m);
    if (best.confidence < ECHO_LEAST_LOG_ODDS ||
        sqrtf(vector_squared_distance(best.spot.place_m, on_circle_m, 3)) < ECHO_CENTRE_LINE_M)
        return false;
    /* One that the echoes place at another azimuth may be a second source: a fan rules them under a louder talker. */
    return is_one_answer(best.azimuth_deg, peak->azimuth_deg) ||
           (state->lags.steady && echo_search_near(state->search, spot).spot.log_odds < best.spot.log_odds / 3);
}

static bool contradicts(struct cue *cue, double span_s, const struct peak *peak)
{
    struct echo_state *state = (struct echo_state *)cue;
    struct echo_spot spot = {.stretch = (float)peak->stretch};
    circle_place(&state->room->circle, peak->azimuth_deg, spot.place_m);
    return echo_room_has_walls(state->room) &&
           (may_be_mirror_image(state, span_s, peak, spot) || is_elsewhere(state, span_s, peak, spot));
}

const struct cue_kind echo_cue = {
    .name = "echo",
    .costly = true,
    .brief_s = (double)BRIEF_FRAMES / CUE_RATE_HZ,
    .memory_s = MEMORY_S,
    .check = check,
    .create = create,
    .restart = restart,
    .feed = feed,
    .weigh = weigh,
    .contradicts = contradicts,
};
