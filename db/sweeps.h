/* Sweeps. A sweep is a set of takes made in one room with one microphone: a run of the rig, or an import.
 * Training uses the newest sweep alone, unless others have been chosen since it was added. */
#ifndef DB_SWEEPS_H
#define DB_SWEEPS_H

#include "core/channel_layout.h"
#include "db/store.h"

#include <limits.h>

#include <stddef.h>

/* A plan may end with this mark and the array that training is to start from. */
#define SWEEP_ARRAY_MARK ", array "
enum { SWEEP_PLAN_BYTES = 160 + PATH_MAX };

struct sweep {
    bool imported;
    const char *plan;       /* the settings that a resumed sweep must share, or the manifest's name */
    const char *microphone; /* NULL if not known; so too the mixer */
    const char *mixer;
    int rate_hz; /* the card's; 0 if not known */
};

bool sweeps_add(struct store *store, const struct sweep *sweep, int64_t *id, struct error *err);
bool sweeps_finish(struct store *store, int64_t id, struct error *err);

/* The channels that the sweep's takes hold, or {0} if it has no takes. */
bool sweeps_layout(struct store *store, int64_t id, struct channel_layout *layout, struct error *err);

struct unfinished_sweep {
    int64_t id, last_take_id;
    size_t takes;
    char plan[SWEEP_PLAN_BYTES], microphone[80];
    int rate_hz;
};

/* The newest sweep of the rig's, or all zeros if that is finished or there is none. */
bool sweeps_find_unfinished(struct store *store, struct unfinished_sweep *sweep, struct error *err);

/* Has training use exactly these sweeps. */
bool sweeps_choose(struct store *store, const int64_t *ids, size_t count, struct error *err);

/* The array of the newest sweep that training would use and that has one, or "". */
bool sweeps_training_array(struct store *store, char name[PATH_MAX], struct error *err);

/* What training would use. */
struct training_set {
    size_t takes, clouds, pivots;
    size_t sweeps_left_out;       /* that have takes */
    char sweeps[1024];            /* their numbers, as in "1, 3" */
    char microphone[256];         /* the newest one known, or "" */
    struct channel_layout layout; /* of the newest sweep; that of every take agrees with it */
};

/* Fails if the set is past the limits on takes or clouds, or its sweeps hold different channels. */
bool sweeps_training_set(struct store *store, struct training_set *set, struct error *err);

#endif
