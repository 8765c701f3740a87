#include "train/echo/validation.h"

#include "core/angle.h"
#include "core/echo/search.h"
#include "core/memory.h"
#include "core/quantile.h"
#include "train/echo/survey.h"

#include <stdlib.h>

enum { MOST_TRIALS = 30, FEW_ROWS = 60 };

static const double STRETCH_DEG = 30;

struct echo_trial {
    size_t row;
    float confidence;
    double error_deg;
};

struct examiner {
    bool with_walls;
    float usual_unexplained;
    struct echo_sweep kept;
    struct echo_room room;
    struct echo_search *search;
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
        *trial = (struct echo_trial){row, -INFINITY, 180};
        if (examiner->with_walls != echo_room_has_walls(&examiner->room))
            continue; /* the walls were not borne out */
        echo_search_set_sound(examiner->search, &takes[row]);
        const struct find find = echo_search_everywhere(examiner->search, 0, false);
        trial->confidence = find.confidence;
        trial->error_deg = fabs(angle_turn(sweep->rows[row].azimuth_deg, find.azimuth_deg));
    }
    return true;
}

static void conclude(const struct examiner *examiner, struct echo_room *room, struct echo_validation *validation)
{
    double errors_deg[MOST_TRIALS], confidences[MOST_TRIALS];
    for (size_t t = 0; t < examiner->count; t++) {
        const struct echo_trial *trial = &examiner->trials[t];
        const bool answered = trial->confidence >= CUE_LEAST_LOG_ODDS;
        validation->errors_deg[trial->row] = answered ? (float)trial->error_deg : INFINITY;
        if (answered && trial->error_deg > 10) {
            validation->wrong++;
        } else if (answered) {
            confidences[validation->found] = trial->confidence;
            errors_deg[validation->found++] = trial->error_deg;
        }
    }
    room->usual_confidence = CUE_LEAST_LOG_ODDS;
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
