#include "acquire/session.h"

#include "db/sweeps.h"

#include <string.h>

/* Where every slot has a capsule, a rotation sounds just like a source on the other side. */
static bool may_turn_round(const struct pcm_info *mic)
{
    return mic->board && mic->board->may_rotate && mic->board->capsules == mic->board->channels;
}

static bool refuse_restart(const struct session *session, int64_t sweep_id, struct error *err)
{
    return error_set(err,
                     "sweep %lld cannot be added to, since capture has stopped meanwhile and the %s may then exchange "
                     "its channels; train on what it has, or add --new",
                     (long long)sweep_id, session->mic->board->title);
}

static bool resume(struct session *session, const struct unfinished_sweep *sweep, struct error *err)
{
    const struct pcm_info *mic = session->mic;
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
    if (!session->can_resume)
        return refuse_restart(session, id, err);
    session->sweep_id = sweep->id;
    session->takes = sweep->takes;
    session->last_take_id = sweep->last_take_id;
    session->attendant->tell("Resuming sweep %lld after take %zu; --new would start another", id, sweep->takes);
    return sweeps_layout(session->store, sweep->id, &session->layout, err);
}

bool session_begin(struct session *session, const struct pcm_info *mic, struct error *err)
{
    struct unfinished_sweep sweep;
    session->mic = mic;
    session->can_resume = !may_turn_round(mic);
    return sweeps_find_unfinished(session->store, &sweep, err) &&
           (session->start_over || !sweep.id || resume(session, &sweep, err));
}

bool session_has(const struct session *session, struct take take, bool *has, struct error *err)
{
    take.sweep_id = session->sweep_id;
    return takes_has_pass(session->store, &take, has, err);
}

bool session_next_pass(const struct session *session, struct take *take, struct error *err)
{
    for (bool has = true; has;) {
        take->pass++;
        if (!session_has(session, *take, &has, err))
            return false;
    }
    return true;
}

bool session_add(struct session *session, struct take take, struct error *err)
{
    const struct pcm_info *mic = session->mic;
    const struct sweep sweep = {
        .plan = session->plan, .microphone = mic->card, .mixer = mic->mixer.settings, .rate_hz = mic->rate_hz};
    if (session->takes && session->restarts != mic->restarts && !session->can_resume)
        return refuse_restart(session, session->sweep_id, err);
    session->restarts = mic->restarts;
    take.sweep_id = session->sweep_id;
    take.origin = session->mic_name;
    if (!store_begin_writing(session->store, err))
        return false;
    const bool added = (take.sweep_id || sweeps_add(session->store, &sweep, &take.sweep_id, err)) &&
                       takes_add(session->store, &take, err);
    if (!store_end(session->store, added, err))
        return false;
    session->sweep_id = take.sweep_id;
    session->last_take_id = take.id;
    session->layout = take.layout;
    session->takes++;
    return true;
}

bool session_finish(struct session *session, struct error *err)
{
    if (!session->takes)
        return error_set(err, "nothing was recorded");
    if (!sweeps_finish(session->store, session->sweep_id, err))
        return false;
    session->attendant->tell("Sweep %lld is complete, with %zu takes", (long long)session->sweep_id, session->takes);
    return true;
}
