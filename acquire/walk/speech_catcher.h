/* Listens to a microphone a second at a time, and tells which seconds have speech. */
#ifndef ACQUIRE_WALK_SPEECH_CATCHER_H
#define ACQUIRE_WALK_SPEECH_CATCHER_H

#include "acquire/attendant.h"
#include "sound/pcm.h"

struct speech_catcher;

struct caught_second {
    struct sound sound; /* with all that the microphone reads; the catcher's, and valid until its next call */
    bool has_speech;
};

/* Borrows the microphone. */
struct speech_catcher *speech_catcher_create(struct pcm *mic, const struct attendant *attendant, struct error *err);

/* A second with a gap in it, or rotated channels, has no speech. Fails if the microphone is lost or a halt is called.
 */
bool speech_catcher_next(struct speech_catcher *catcher, struct caught_second *second, struct error *err);

void speech_catcher_destroy(struct speech_catcher *catcher);

#endif
