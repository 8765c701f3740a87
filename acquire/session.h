/* Which sweep of the store a run of the rig, or a walk, adds to: the unfinished one, or a new one. */
#ifndef ACQUIRE_SESSION_H
#define ACQUIRE_SESSION_H

#include "acquire/attendant.h"
#include "db/takes.h"
#include "sound/pcm.h"

/* Start with the first five members set. They are borrowed. */
struct session {
    struct store *store;
    const struct attendant *attendant;
    const char *plan; /* describes all that the takes of one sweep must share */
    const char *mic_name;
    bool start_over; /* even if the newest sweep is unfinished */
    const struct pcm_info *mic;
    struct channel_layout layout; /* of the takes; {0} before the first */
    int64_t sweep_id;             /* 0 until there is a take, so that a false start leaves nothing behind */
    size_t takes;                 /* in the sweep */
    int64_t last_take_id;
    bool can_resume; /* in a later run */
    size_t restarts; /* of the microphone, at the last take */
};

/* Resumes the newest sweep if it is unfinished, unless start_over is set. Refuses to do so with another plan or
 * another microphone, or with one that may have turned its channels round unheard. */
bool session_begin(struct session *session, const struct pcm_info *mic, struct error *err);

/* Whether the sweep has the take. Only its cloud, azimuth and pass need be set, here and below. */
bool session_has(const struct session *session, struct take take, bool *has, struct error *err);

/* Raises the take's pass to the next that its cloud lacks. */
bool session_next_pass(const struct session *session, struct take *take, struct error *err);

/* The take is on the disk when this returns. */
bool session_add(struct session *session, struct take take, struct error *err);

/* Says so. The next run then starts a new sweep. */
bool session_finish(struct session *session, struct error *err);

#endif
