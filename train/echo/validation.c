#include "train/echo/validation.h"

#include "core/angle.h"
#include "core/echo/search.h"
#include "core/memory.h"
#include "core/quantile.h"
#include "train/echo/survey.h"

#include <stdlib.h>

enum { MOST_TRIALS = 36, FEW_ROWS = 60 };

static const double STRETCH_DEG = 30;
static const float LEAST_CONFIDENCE = 1.5F; /* which one stranger in some hundreds reaches, in simulated rooms */

/* What a search made of a take, and of a stranger. */
struct outcome {
    float confidence, stranger_confidence;
    double error_deg;
};

struct trial {
    size_t row;
    struct outcome on_circle, anywhere;
    bool found_by_walls;
};

struct examiner {
    struct echo_sweep kept;
    struct echo_room room;
    struct echo_search *search;
    struct lags stranger;
    struct trial trials[MOST_TRIALS];
    size_t count;
};

/* A short sweep can spare less of itself, and is quicker to survey. */
static size_t fold_count(const struct echo_sweep *sweep)
{
    return sweep->count < FEW_ROWS ? 6 : 3;
}

static size_t fold_of(const struct echo_sweep *sweep, size_t row)
{
    size_t last = 0;
    while (last + 1 < sweep->count && sweep->rows[last + 1].circle == 0)
        last++;
    const double first_deg = sweep->rows[0].azimuth_deg, arc_deg = sweep->rows[last].azimuth_deg - first_deg;
    const double stretch_deg = fmin(STRETCH_DEG, (arc_deg + 1) / 6);
    return (size_t)(angle_from(0, sweep->rows[row].azimuth_deg - first_deg) / stretch_deg) % fold_count(sweep);
}

/* The take as it would be in a room of another size, with a floor and ceiling that some place here can match. */
static void make_stranger(const struct lags *take, size_t number, struct lags *stranger)
{
    const float scale = 1 + (number % 2 ? 1.F : -1.F) * (0.07F + 0.02F * (float)(number % 5));
    for (size_t i = 0; i < ECHO_LAGS; i++)
        stranger->height[i] = take->height[lag_of((float)i * scale / ECHO_LAGS_PER_M)];
}

static float confidence_in(const struct finds *finds)
{
    return finds->count ? finds_confidence(finds, &finds->items[0]) : -INFINITY;
}

static double error_deg(const struct finds *finds, double azimuth_deg)
{
    return finds->count ? fabs(angle_turn(azimuth_deg, finds->items[0].azimuth_deg)) : 180;
}

static void try_take(struct examiner *examiner, const struct lags *take, double azimuth_deg, struct trial *trial)
{
    const struct stretches none = {0, 0};
    struct finds circle = {.count = 0}, anywhere = {.count = 0};
    echo_search_set_sound(examiner->search, take);
    echo_search_circle(examiner->search, none, &circle);
    echo_search_room(examiner->search, none, &anywhere);
    trial->found_by_walls = confidence_in(&anywhere) > LEAST_CONFIDENCE && find_is_at(anywhere.items, azimuth_deg);
    echo_search_circle(examiner->search, none, &anywhere);
    trial->on_circle = (struct outcome){confidence_in(&circle), 0, error_deg(&circle, azimuth_deg)};
    trial->anywhere = (struct outcome){confidence_in(&anywhere), 0, error_deg(&anywhere, azimuth_deg)};

    make_stranger(take, examiner->count, &examiner->stranger);
    echo_search_set_sound(examiner->search, &examiner->stranger);
    anywhere.count = 0;
    echo_search_circle(examiner->search, none, &anywhere);
    trial->on_circle.stranger_confidence = confidence_in(&anywhere);
    echo_search_room(examiner->search, none, &anywhere);
    trial->anywhere.stranger_confidence = confidence_in(&anywhere);
}

static bool try_fold(struct examiner *examiner, const struct echo_sweep *sweep, const struct lags *takes, size_t fold,
                     struct error *err)
{
    struct echo_sweep *kept = &examiner->kept;
    *kept = *sweep;
    kept->count = 0;
    for (size_t r = 0; r < sweep->count; r++)
        if (fold_of(sweep, r) != fold)
            kept->rows[kept->count++] = sweep->rows[r];
    if (kept->count < SURVEY_LEAST_ROWS || kept->rows[SURVEY_LEAST_ROWS - 1].circle != 0)
        return true;
    if (!survey_room(kept, &examiner->room, err))
        return false;
    echo_search_set_room(examiner->search, &examiner->room);
    const size_t trials = MIN(sweep->count, MOST_TRIALS);
    for (size_t t = 0; t < trials; t++) {
        const size_t row = (2 * t + 1) * sweep->count / (2 * trials);
        if (fold_of(sweep, row) != fold)
            continue;
        struct trial *trial = &examiner->trials[examiner->count++];
        trial->row = row;
        try_take(examiner, &takes[row], sweep->rows[row].azimuth_deg, trial);
    }
    return true;
}

static const struct outcome *outcome_of(const struct examiner *examiner, const struct echo_room *room, size_t trial)
{
    return room->reaches_off_circle ? &examiner->trials[trial].anywhere : &examiner->trials[trial].on_circle;
}

/* Some dozens of strangers do not show how high one in hundreds gets, so the bar is put well beyond most of them.
 * Where echoes are plain, a room that is partly alike gets further, and the bar can be higher at little cost. */
static float least_confidence(const struct examiner *examiner, const struct echo_room *room)
{
    double own[MOST_TRIALS], strangers[MOST_TRIALS];
    for (size_t t = 0; t < examiner->count; t++) {
        own[t] = fmax(outcome_of(examiner, room, t)->confidence, -10);
        strangers[t] = fmax(outcome_of(examiner, room, t)->stranger_confidence, -10);
    }
    const double median = quantile(strangers, examiner->count, 0.5), high = quantile(strangers, examiner->count, 0.85);
    const double usual = quantile(own, examiner->count, 0.5);
    return (float)fmax(fmax(median + 2 * (high - median), usual / 10), LEAST_CONFIDENCE);
}

static void conclude(const struct examiner *examiner, struct echo_room *room, struct echo_validation *validation)
{
    size_t by_walls = 0;
    for (size_t t = 0; t < examiner->count; t++)
        by_walls += examiner->trials[t].found_by_walls;
    room->reaches_off_circle = echo_room_has_walls(room) && 4 * by_walls >= examiner->count;
    room->least_confidence = least_confidence(examiner, room);
    double errors_deg[MOST_TRIALS], confidences[MOST_TRIALS];
    for (size_t t = 0; t < examiner->count; t++) {
        const struct outcome *outcome = outcome_of(examiner, room, t);
        const bool answered = outcome->confidence >= room->least_confidence;
        validation->errors_deg[examiner->trials[t].row] = answered ? (float)outcome->error_deg : INFINITY;
        if (answered && outcome->error_deg > 10) {
            validation->wrong++;
        } else if (answered) {
            confidences[validation->found] = outcome->confidence;
            errors_deg[validation->found++] = outcome->error_deg;
        }
    }
    if (validation->found) {
        room->usual_confidence = (float)quantile(confidences, validation->found, 0.5);
        room->bias_deg = (float)(quantile(errors_deg, validation->found, 0.9) / 1.645); /* as of a Gaussian */
    }
}

bool echo_validate(const struct echo_sweep *sweep, const struct lags *takes, struct echo_room *room,
                   struct echo_validation *validation, struct error *err)
{
    *validation = (struct echo_validation){0};
    for (size_t r = 0; r < sweep->count; r++)
        validation->errors_deg[r] = NAN;
    struct examiner *examiner = NEW(struct examiner, 1, err);
    if (!examiner)
        return false;
    bool ok = (examiner->search = echo_search_create(err));
    for (size_t fold = 0; ok && fold < fold_count(sweep); fold++)
        ok = try_fold(examiner, sweep, takes, fold, err);
    if (ok && (validation->asked = examiner->count))
        conclude(examiner, room, validation);
    echo_search_destroy(examiner->search);
    free(examiner);
    return ok;
}
