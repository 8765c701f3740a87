#include "acquire/sweep/by_hand.h"

#include "acquire/sweep/plan.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

enum answer { PLACE, DONE, NO_ANSWER };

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
