#include "acquire/sweep/sweep.h"

#include "acquire/sweep/homing.h"
#include "acquire/sweep/plan.h"
#include "core/clock.h"
#include "core/memory.h"

#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/statvfs.h>

enum {
    ROUNDS = 2,               /* the second is for what the first had to skip */
    MOST_SKIPS_IN_A_ROW = 10, /* past that, the cause will not go away by itself */
};

enum answer { PLACE, DONE, NO_ANSWER };

struct sweep_run {
    struct session *session;
    const struct plan *plan;
    struct rig *rig;
    bool *stored; /* by stop */
    size_t skips_in_a_row;
    size_t stops_made; /* since started_s */
    double started_s;
};

static struct take take_at(struct stop stop)
{
    return (struct take){.azimuth_deg = stop.azimuth_deg, .pass = stop.pass};
}

bool sweep_check_disk(const char *path, double seconds, double samples_per_s, double *free_mb, struct error *err)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    struct statvfs disk;
    if (statvfs(dirname(folder), &disk) != 0)
        return error_set_errno(err, "the folder of %s", path);
    *free_mb = (double)disk.f_bavail * (double)disk.f_frsize / 1e6;
    const double needed_mb =
        10 + seconds * samples_per_s * sizeof(float) / 1e6; /* 10 for the store's log and a model */
    return *free_mb >= needed_mb || error_set(err,
                                              "the disk of %s has %.0f MB free and the sweep may need %.0f MB; make "
                                              "room, or give --db a path on another disk",
                                              path, *free_mb, needed_mb);
}

static bool take_stock(struct sweep_run *run, struct error *err)
{
    size_t lacking = 0;
    for (size_t i = 0; i < plan_stops(run->plan); i++) {
        if (!session_has(run->session, take_at(plan_stop(run->plan, i)), &run->stored[i], err))
            return false;
        lacking += !run->stored[i];
    }
    const struct pcm_info *mic = pcm_info(run->rig->mic);
    double free_mb;
    return sweep_check_disk(store_path(run->session->store), (double)lacking * run->rig->config.recorder.seconds,
                            mic->rate_hz * mic->channels, &free_mb, err);
}

struct landmark_search {
    const struct sweep_run *run;
    struct landmarks landmarks;
    bool has_first;
};

/* The angle of the stop that follows a take's in the plan, or its own at the end. */
static double angle_after(const struct plan *plan, const struct take *take)
{
    for (size_t i = 0; i + 1 < plan_stops(plan); i++)
        if (plan_stop(plan, i).pass == take->pass && plan_stop(plan, i).azimuth_deg == take->azimuth_deg)
            return plan_stop(plan, i + 1).azimuth_deg;
    return take->azimuth_deg;
}

static bool note_landmark(void *context, const struct take *take, struct error *err)
{
    struct landmark_search *search = context;
    struct landmarks *landmarks = &search->landmarks;
    landmarks->last.azimuth_deg = take->azimuth_deg;
    landmarks->next_deg = angle_after(search->run->plan, take);
    if (!recorder_ripple_of(search->run->rig->recorder, take->sound, &landmarks->last.ripple, err))
        return false;
    if (!search->has_first)
        landmarks->first = landmarks->last;
    return search->has_first = true;
}

static bool find_arm(const struct sweep_run *run, struct error *err)
{
    struct landmark_search search = {.run = run};
    if (run->session->sweep_id && !run->rig->config.trust_arm)
        return takes_visit_ends(run->session->store, run->session->sweep_id, note_landmark, &search, err) &&
               homing_find_arm(run->rig, &search.landmarks, err);
    if (turntable_kind(run->rig->table) == TURNTABLE_GCODE) {
        turntable_declare(run->rig->table, run->plan->first_deg);
        run->rig->attendant->tell("Where the arm stands now is %g degrees", run->plan->first_deg);
    }
    return true;
}

static void tell_progress(const struct sweep_run *run, struct stop stop, const struct recording *recording)
{
    const size_t takes = run->session->takes, planned = plan_stops(run->plan);
    const double each_s = (clock_now_s() - run->started_s) / (double)run->stops_made;
    run->rig->attendant->tell(
        "Stored take %zu of %zu: %g degrees, pass %d, %.0f dB above the background; %.0f min left", takes, planned,
        stop.azimuth_deg, stop.pass, recording->level_dbfs - recording->background_dbfs,
        ceil(each_s * (double)(planned - MIN(takes, planned)) / 60));
}

/* A sweep that cannot make its very first take stops there, so that the arm is still at the start for the next try. */
static bool skip(struct sweep_run *run, struct stop stop, struct error *err)
{
    if (!run->session->takes)
        return error_prefix(err, "no first take");
    if (++run->skips_in_a_row == MOST_SKIPS_IN_A_ROW)
        return error_prefix(err, "%d takes in a row have failed", MOST_SKIPS_IN_A_ROW);
    run->rig->attendant->tell("Skipping %g degrees, pass %d: %s", stop.azimuth_deg, stop.pass, err->message);
    return true;
}

static bool make_stop(struct sweep_run *run, size_t index, struct error *err)
{
    const struct stop stop = plan_stop(run->plan, index);
    struct recording recording;
    if (!turntable_move(run->rig->table, stop.azimuth_deg, err))
        return false;
    const enum take_verdict verdict = rig_take(run->rig, &recording, err);
    run->stops_made++;
    if (verdict != TAKE_GOOD)
        return verdict == TAKE_FLAWED && skip(run, stop, err);
    if (!rig_store(run->rig, run->session, take_at(stop), &recording, err))
        return false;
    run->stored[index] = true;
    run->skips_in_a_row = 0;
    tell_progress(run, stop, &recording);
    return true;
}

static bool make_stops(struct sweep_run *run, struct error *err)
{
    run->started_s = clock_now_s();
    for (int round = 0; round < ROUNDS; round++) {
        run->skips_in_a_row = 0;
        for (size_t i = 0; i < plan_stops(run->plan); i++)
            if (!run->stored[i] && !make_stop(run, i, err))
                return false;
    }
    return true;
}

static bool return_to_start(const struct sweep_run *run, struct error *err)
{
    return turntable_kind(run->rig->table) == TURNTABLE_MANUAL ||
           turntable_move(run->rig->table, run->plan->first_deg, err);
}

static void list_missing(const struct sweep_run *run, struct sweep_outcome *outcome)
{
    const struct plan *plan = run->plan;
    for (size_t angle = 0; angle < plan->angles; angle++) {
        size_t missing = 0;
        for (size_t pass = 0; pass < plan->passes; pass++) {
            const size_t index = plan_index(plan, angle, pass);
            missing += !run->stored[index];
            if (!run->stored[index])
                run->rig->attendant->tell("Missing: %g degrees, pass %zu", plan_stop(plan, index).azimuth_deg,
                                          pass + 1);
        }
        outcome->missing_takes += missing;
        outcome->missing_angles += missing == plan->passes;
    }
}

static bool sweep_and_return(struct sweep_run *run, struct sweep_outcome *outcome, struct error *err)
{
    if (!make_stops(run, err)) {
        struct error ignored; /* the first failure is the one to report */
        return_to_start(run, &ignored);
        return false;
    }
    list_missing(run, outcome);
    return return_to_start(run, err) && (outcome->missing_takes || session_finish(run->session, err));
}

bool sweep_run(struct rig *rig, struct session *session, const struct plan *plan, struct sweep_outcome *outcome,
               struct error *err)
{
    *outcome = (struct sweep_outcome){0};
    struct sweep_run run = {.session = session, .plan = plan, .rig = rig, .stored = NEW(bool, plan_stops(plan), err)};
    const bool swept =
        run.stored && take_stock(&run, err) && find_arm(&run, err) && sweep_and_return(&run, outcome, err);
    free(run.stored);
    return swept;
}

static enum answer ask_for_place(const struct attendant *attendant, double *azimuth_deg, struct error *err)
{
    char answer[64];
    while (attendant->ask(
        "Move the loudspeaker and step back. Type its angle, nothing if you do not know it, or 'done':", answer,
        sizeof answer, err)) {
        *azimuth_deg = NAN;
        if (strcasecmp(answer, "done") == 0)
            return DONE;
        if (!*answer || plan_parse_angle(answer, azimuth_deg))
            return PLACE;
        attendant->tell("'%s' is not an angle from -360 to 360 degrees", answer);
    }
    return NO_ANSWER;
}

/* A pivot that is visited again goes on from its last pass. */
static bool find_next_pass(struct session *session, struct take *take, struct error *err)
{
    for (bool has = true; has;) {
        take->pass++;
        if (!session_has(session, *take, &has, err))
            return false;
    }
    return true;
}

/* A cloud shows how the sound varies with small errors of place, so the loudspeaker is set down anew for each take. */
static bool record_place(struct rig *rig, struct session *session, struct take take, size_t takes, struct error *err)
{
    const struct attendant *attendant = rig->attendant;
    const char *question = NULL;
    for (size_t made = 0; made < takes;) {
        char answer[8];
        struct recording recording;
        if (question && !attendant->ask(question, answer, sizeof answer, err))
            return false;
        const enum take_verdict verdict = rig_take(rig, &recording, err);
        if (verdict == TAKE_FLAWED) {
            attendant->tell("No take: %s", err->message);
            question = "Press Enter to try again:";
            continue;
        }
        if (verdict == TAKE_FAILED || !find_next_pass(session, &take, err) ||
            !rig_store(rig, session, take, &recording, err))
            return false;
        attendant->tell("Stored take %zu of %zu at this place, %zu in all", ++made, takes, session->takes);
        question = "Lift the loudspeaker, set it down in the same place, step back and press Enter:";
    }
    return true;
}

bool by_hand_run(struct rig *rig, struct session *session, size_t takes_per_place, struct error *err)
{
    struct take take = {0};
    enum answer answer;
    while ((answer = ask_for_place(rig->attendant, &take.azimuth_deg, err)) == PLACE) {
        char name[32]; /* new even if clouds have been dropped, as takes never share a number */
        snprintf(name, sizeof name, "place%lld", (long long)session->last_take_id + 1);
        take.cloud = isnan(take.azimuth_deg) ? name : NULL;
        if (!record_place(rig, session, take, takes_per_place, err))
            return false;
    }
    return answer == DONE && session_finish(session, err);
}
