#include "acquire/sweep/session.h"

#include "db/sweeps.h"

#include <stdio.h>
#include <string.h>

static bool resume(struct session *session, const struct unfinished_sweep *sweep, struct error *err)
{
    const struct pcm_info *mic = pcm_info(session->rig->mic);
    const long long id = sweep->id;
    if (strcmp(sweep->plan, session->plan) != 0)
        return error_set(err,
                         "sweep %lld is unfinished, and was begun with other settings (%s); give those to "
                         "resume it, or add --new",
                         id, sweep->plan);
    if (strcmp(sweep->microphone, mic->card) != 0 || sweep->rate_hz != mic->rate_hz)
        return error_set(err,
                         "sweep %lld is unfinished, and was begun with another microphone ('%s' at %d Hz, not "
                         "'%s' at %d Hz); use that to resume it, or add --new",
                         id, sweep->microphone, sweep->rate_hz, mic->card, mic->rate_hz);
    session->sweep_id = sweep->id;
    session->takes = sweep->takes;
    session->last_take_id = sweep->last_take_id;
    session->rig->attendant->tell("Resuming sweep %lld after take %zu; --new would start another", id, sweep->takes);
    return true;
}

bool session_begin(struct session *session, struct store *store, struct rig *rig, const char *plan, bool start_over,
                   struct error *err)
{
    *session = (struct session){.store = store, .rig = rig};
    snprintf(session->plan, sizeof session->plan, "%s", plan);
    struct unfinished_sweep sweep;
    if (!sweeps_find_unfinished(store, &sweep, err))
        return false;
    rig->random.state = (uint64_t)sweep.id << 32 | sweep.takes; /* so that a resumed sweep does not repeat probes */
    return start_over || !sweep.id || resume(session, &sweep, err);
}

bool session_has(const struct session *session, struct take take, bool *has, struct error *err)
{
    take.sweep_id = session->sweep_id;
    return takes_has_pass(session->store, &take, has, err);
}

bool session_add(struct session *session, struct take take, struct sound sound, struct error *err)
{
    const struct pcm_info *mic = pcm_info(session->rig->mic);
    const struct sweep sweep = {
        .plan = session->plan, .microphone = mic->card, .mixer = mic->mixer.settings, .rate_hz = mic->rate_hz};
    take.sweep_id = session->sweep_id;
    take.origin = session->rig->config.mic;
    take.sound = sound;
    if (!store_begin_writing(session->store, err))
        return false;
    const bool added = (take.sweep_id || sweeps_add(session->store, &sweep, &take.sweep_id, err)) &&
                       takes_add(session->store, &take, err);
    if (!store_end(session->store, added, err))
        return false;
    session->sweep_id = take.sweep_id;
    session->last_take_id = take.id;
    session->takes++;
    return true;
}

bool session_finish(struct session *session, struct error *err)
{
    return sweeps_finish(session->store, session->sweep_id, err);
}
