#include "train/echo/validation.h"

#include "core/angle.h"
#include "core/echo/search.h"
#include "core/memory.h"
#include "core/quantile.h"
#include "train/echo/survey.h"

#include <stdlib.h>

enum { MOST_TRIALS = 30, FEW_ROWS = 60 };

static const double STRETCH_DEG = 30;
static const float LEAST_CONFIDENCE = 0.5F; /* which one stranger in some hundreds reaches, in simulated rooms */

/* What the search made of a take, and of a stranger. */
struct echo_trial {
    size_t row;
    float confidence, stranger_confidence;
    double error_deg;
};

struct examiner {
    bool with_walls;
    float usual_unexplained;
    struct echo_sweep kept;
    struct echo_room room;
    struct echo_search *search;
    struct lags stranger;
    struct echo_trial trials[MOST_TRIALS];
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

static void search_for(struct examiner *examiner, const struct lags *lags, struct finds *finds)
{
    echo_search_set_sound(examiner->search, lags, 1);
    echo_search_everywhere(examiner->search, (struct stretches){0}, finds);
}

static void try_take(struct examiner *examiner, const struct lags *take, double azimuth_deg, struct echo_trial *trial)
{
    struct finds finds;
    search_for(examiner, take, &finds);
    trial->confidence = echo_search_confidence(examiner->search, &finds, finds.items);
    trial->error_deg = fabs(angle_turn(azimuth_deg, finds.items[0].azimuth_deg));
    make_stranger(take, examiner->count, &examiner->stranger);
    search_for(examiner, &examiner->stranger, &finds);
    trial->stranger_confidence = echo_search_confidence(examiner->search, &finds, finds.items);
}

float echo_usual_unexplained(const struct echo_sweep *sweep, const struct lags *takes, const struct echo_room *room)
{
    double values[MOST_TRIALS];
    const size_t count = MIN(sweep->count, MOST_TRIALS);
    for (size_t t = 0; t < count; t++) {
        const size_t row = t * sweep->count / count;
        struct echo_spot spot = {.stretch = 0};
        memcpy(spot.place_m, sweep->rows[row].place_m, sizeof spot.place_m);
        values[t] = odds_unexplained(&takes[row], (struct mirrors){room->mirrors, room->mirror_count}, &spot);
    }
    return (float)quantile(values, count, 0.5);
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
    if (!survey_room(kept, examiner->with_walls, &examiner->room, err))
        return false;
    examiner->room.usual_unexplained = examiner->usual_unexplained;
    echo_search_set_room(examiner->search, &examiner->room);
    const size_t trials = MIN(sweep->count, MOST_TRIALS);
    for (size_t t = 0; t < trials; t++) {
        const size_t row = (2 * t + 1) * sweep->count / (2 * trials);
        if (fold_of(sweep, row) != fold)
            continue;
        struct echo_trial *trial = &examiner->trials[examiner->count++];
        *trial = (struct echo_trial){row, -INFINITY, -INFINITY, 180};
        if (examiner->with_walls == echo_room_has_walls(&examiner->room)) /* or else the walls were not borne out */
            try_take(examiner, &takes[row], sweep->rows[row].azimuth_deg, trial);
    }
    return true;
}

/* Some dozens of strangers do not show how high one in hundreds gets, so the bar is put well beyond most of them.
 * Where echoes are plain, a room that is partly alike gets further, and the bar can be higher at little cost. */
static float least_confidence(const struct examiner *examiner)
{
    double own[MOST_TRIALS], strangers[MOST_TRIALS];
    for (size_t t = 0; t < examiner->count; t++) {
        own[t] = fmax(examiner->trials[t].confidence, -10);
        strangers[t] = fmax(examiner->trials[t].stranger_confidence, -10);
    }
    const double median = quantile(strangers, examiner->count, 0.5), high = quantile(strangers, examiner->count, 0.85);
    const double usual = quantile(own, examiner->count, 0.5);
    return (float)fmax(fmax(median + 2 * (high - median), usual / 7), LEAST_CONFIDENCE);
}

static void conclude(const struct examiner *examiner, struct echo_room *room, struct echo_validation *validation)
{
    room->least_confidence = least_confidence(examiner);
    double errors_deg[MOST_TRIALS], confidences[MOST_TRIALS];
    for (size_t t = 0; t < examiner->count; t++) {
        const struct echo_trial *trial = &examiner->trials[t];
        const bool answered = trial->confidence >= room->least_confidence;
        validation->errors_deg[trial->row] = answered ? (float)trial->error_deg : INFINITY;
        if (answered && trial->error_deg > 10) {
            validation->wrong++;
        } else if (answered) {
            confidences[validation->found] = trial->confidence;
            errors_deg[validation->found++] = trial->error_deg;
        }
    }
    room->usual_confidence = room->least_confidence;
    if (validation->found) {
        /* A Gaussian has 90% within 1.645 deviations, but a few errors show little of its tail. */
        const double doubt = 1 + 4.0 / (double)validation->found;
        room->usual_confidence = (float)quantile(confidences, validation->found, 0.5);
        room->bias_deg = (float)(quantile(errors_deg, validation->found, 0.9) / 1.645 * doubt);
    }
}

bool echo_validate(const struct echo_sweep *sweep, const struct lags *takes, struct echo_room *room,
                   struct echo_validation *validation, struct error *err)
{
    *validation = (struct echo_validation){0};
    for (size_t r = 0; r < ECHO_MOST_ROWS; r++)
        validation->errors_deg[r] = NAN;
    struct examiner *examiner = NEW(struct examiner, 1, err);
    if (!examiner)
        return false;
    examiner->usual_unexplained = room->usual_unexplained = echo_usual_unexplained(sweep, takes, room);
    examiner->with_walls = echo_room_has_walls(room);
    bool ok = (examiner->search = echo_search_create(err));
    for (size_t fold = 0; ok && fold < fold_count(sweep); fold++)
        ok = try_fold(examiner, sweep, takes, fold, err);
    if (ok && (validation->asked = examiner->count))
        conclude(examiner, room, validation);
    echo_search_destroy(examiner->search);
    free(examiner);
    return ok;
}
