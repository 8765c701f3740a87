#include "acquire/sweep/sweep.h"

#include "acquire/sweep/homing.h"
#include "acquire/sweep/plan.h"
#include "core/clock.h"
#include "core/memory.h"

#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>
#include <sys/statvfs.h>

enum {
    ROUNDS = 2,               /* the second is for what the first had to skip */
    MOST_SKIPS_IN_A_ROW = 10, /* past that, the cause will not go away by itself */
};

struct sweep_run {
    struct session *session;
    const struct plan *plan;
    struct rig *rig;
    size_t skips_in_a_row;
    size_t stops_made; /* since started_s */
    double started_s;
};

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

static bool find_arm(const struct sweep_run *run, struct error *err)
{
    if (run->session->sweep_id && !run->rig->config.trust_arm)
        return homing_find_arm(run->rig, run->session, run->plan, err);
    if (run->rig->config.turntable.kind == TURNTABLE_GCODE) {
        turntable_declare(&run->rig->table, run->plan->first_deg);
        run->rig->attendant->tell("Where the arm stands now is %g degrees", run->plan->first_deg);
    }
    return true;
}

static size_t takes_to_go(const struct sweep_run *run)
{
    return plan_stops(run->plan) - MIN(run->session->takes, plan_stops(run->plan));
}

static void tell_progress(const struct sweep_run *run, struct take take)
{
    const struct recording *recording = &run->rig->recording;
    const double each_s = (clock_now_s() - run->started_s) / (double)run->stops_made;
    run->rig->attendant->tell(
        "Stored take %zu of %zu: %g degrees, pass %d, %.0f dB above the background; %.0f min left", run->session->takes,
        plan_stops(run->plan), take.azimuth_deg, take.pass, recording->level_dbfs - recording->background_dbfs,
        ceil(each_s * (double)takes_to_go(run) / 60));
}

/* A sweep that cannot make its very first take stops there, so that the arm is still at the start for the next try. */
static bool skip(struct sweep_run *run, struct take take, struct error *err)
{
    if (!run->session->takes)
        return error_prefix(err, "no first take");
    if (++run->skips_in_a_row == MOST_SKIPS_IN_A_ROW)
        return error_prefix(err, "%d takes in a row have failed", MOST_SKIPS_IN_A_ROW);
    run->rig->attendant->tell("Skipping %g degrees, pass %d: %s", take.azimuth_deg, take.pass, err->message);
    return true;
}

static bool make_stop(struct sweep_run *run, struct stop stop, struct error *err)
{
    const struct take take = {.azimuth_deg = stop.azimuth_deg, .pass = stop.pass};
    bool stored;
    if (!session_has(run->session, take, &stored, err))
        return false;
    if (stored)
        return true;
    if (!turntable_move(&run->rig->table, stop.azimuth_deg, err))
        return false;
    const enum take_verdict verdict = rig_take(run->rig, err);
    run->stops_made++;
    if (verdict != TAKE_GOOD)
        return verdict == TAKE_FLAWED && skip(run, take, err);
    if (!rig_store(run->rig, run->session, take, err))
        return false;
    run->skips_in_a_row = 0;
    tell_progress(run, take);
    return true;
}

static bool make_stops(struct sweep_run *run, struct error *err)
{
    run->started_s = clock_now_s();
    for (int round = 0; round < ROUNDS; round++) {
        run->skips_in_a_row = 0;
        for (size_t i = 0; i < plan_stops(run->plan); i++)
            if (!make_stop(run, plan_stop(run->plan, i), err))
                return false;
    }
    return true;
}

static bool conclude(struct session *session, const struct plan *plan, struct error *err)
{
    size_t missing_takes = 0, missing_angles = 0;
    for (size_t angle = 0; angle < plan->angles; angle++) {
        size_t missing = 0;
        for (struct take take = {.azimuth_deg = plan_stop(plan, angle).azimuth_deg};; missing++) {
            if (!session_next_pass(session, &take, err))
                return false;
            if ((size_t)take.pass > plan->passes)
                break;
            session->attendant->tell("Missing: %g degrees, pass %d", take.azimuth_deg, take.pass);
        }
        missing_takes += missing;
        missing_angles += missing == plan->passes;
    }
    if (!missing_takes)
        return session_finish(session, err);
    if (missing_angles)
        return error_set(err, "%zu of the angles have no take", missing_angles);
    session->attendant->tell(
        "Sweep %lld lacks %zu of its takes; the same command tries them again, and --new starts another sweep",
        (long long)session->sweep_id, missing_takes);
    return true;
}

static bool follow_plan(struct rig *rig, struct session *session, const struct plan *plan, struct error *err)
{
    struct sweep_run run = {.session = session, .plan = plan, .rig = rig};
    const double seconds = (double)takes_to_go(&run) * rig->config.seconds;
    double free_mb;
    if (!sweep_check_disk(store_path(session->store), seconds, session->mic->rate_hz * session->mic->channels, &free_mb,
                          err) ||
        !find_arm(&run, err))
        return false;
    struct error ignored; /* the first failure is the one to report */
    const bool swept = make_stops(&run, err);
    const bool returned = rig->config.turntable.kind == TURNTABLE_MANUAL ||
                          turntable_move(&rig->table, plan->first_deg, swept ? err : &ignored);
    return swept && returned && conclude(session, plan, err);
}

/* A cloud shows how the sound varies with small errors of place, so the loudspeaker is set down anew for each take.
 * A pivot that is visited again goes on from its last pass. */
static bool record_place(struct rig *rig, struct session *session, double azimuth_deg, size_t takes, struct error *err)
{
    const struct attendant *attendant = rig->attendant;
    char name[32]; /* new even if clouds have been dropped, as takes never share a number */
    snprintf(name, sizeof name, "place%lld", (long long)session->last_take_id + 1);
    struct take take = {.cloud = isnan(azimuth_deg) ? name : NULL, .azimuth_deg = azimuth_deg};
    size_t made = 0;
    do {
        const enum take_verdict verdict = rig_take(rig, err);
        if (verdict == TAKE_FLAWED) {
            attendant->tell("No take: %s", err->message);
            attendant->tell("Press Enter to try again:");
            continue;
        }
        if (verdict == TAKE_FAILED || !session_next_pass(session, &take, err) || !rig_store(rig, session, take, err))
            return false;
        attendant->tell("Stored take %zu of %zu at this place, %zu in all", ++made, takes, session->takes);
        if (made == takes)
            return true;
        attendant->tell("Lift the loudspeaker, set it down in the same place, step back and press Enter:");
    } while (attendant->hear(err));
    return false;
}

static bool follow_hand(struct rig *rig, struct session *session, size_t takes_per_place, struct error *err)
{
    for (;;) {
        rig->attendant->tell(
            "Move the loudspeaker and step back. Type its angle, nothing if you do not know it, or 'done':");
        const char *answer = rig->attendant->hear(err);
        double azimuth_deg = NAN;
        if (!answer)
            return false;
        if (strcasecmp(answer, "done") == 0)
            return session_finish(session, err);
        if (*answer && !plan_parse_angle(answer, &azimuth_deg))
            rig->attendant->tell("'%s' is not an angle from -360 to 360 degrees", answer);
        else if (!record_place(rig, session, azimuth_deg, takes_per_place, err))
            return false;
    }
}

bool sweep_run(const struct rig_config *config, struct session *session, const struct plan *plan, struct error *err)
{
    struct rig rig = {*config, .attendant = session->attendant};
    const bool swept =
        rig_open(&rig, err) && session_begin(session, pcm_info(rig.mic), err) && rig_join(&rig, session, err) &&
        (plan->angles ? follow_plan(&rig, session, plan, err) : follow_hand(&rig, session, plan->passes, err));
    rig_close(&rig);
    return swept;
}
