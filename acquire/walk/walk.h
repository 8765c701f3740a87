/* Calibration by a person who talks: first from four named directions, which become the pivots, and then while walking
 * round the microphone. Each second with speech is stored at once; those of the walk are clouds without a label. */
#ifndef ACQUIRE_WALK_WALK_H
#define ACQUIRE_WALK_WALK_H

#include "acquire/session.h"

enum { WALK_SECTORS = 12 };

/* Counts the stored seconds of speech that came from about 0, 30, 60... degrees. SIZE_MAX stands
 * for a direction from which a line of capsules needs none. False while that cannot be told. */
typedef bool walk_counter(struct store *store, const struct model *array, size_t seconds[WALK_SECTORS],
                          struct error *err);

/* Opens a microphone as a walk needs it, and refuses one with a single channel. channels is a mask, or 0 for all. */
struct pcm *walk_open_microphone(const char *name, uint64_t channels, struct error *err);

/* Goes on from where the session's walk was left, until no direction is thin or the talker has long been silent. The
 * sweep stays unfinished, so that a walk which does not train can be added to. Unless keep_all is set, channels that
 * are constant or copies in the first second are left out. With the model of an array to start from, which may
 * be NULL, one round is enough. */
bool walk_run(struct pcm *mic, bool keep_all, struct session *session, const struct model *array, walk_counter *count,
              struct error *err);

#endif
