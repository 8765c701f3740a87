/* Fixes from the cues that need only one microphone. These take a good part of a second to hear a source, and seconds
 * to hear a faint one. So they are asked about the last fraction of a second, where sources may be moving, and about
 * the last few seconds, whose sources count only while the former bears them out. Only create allocates. */
#ifndef LOCATE_ONE_MICROPHONE_H
#define LOCATE_ONE_MICROPHONE_H

#include "core/cue.h"
#include "core/fix.h"
#include "core/kind.h"
#include "core/model/model.h"

/* A fix, and what an array would learn from the source's own share of the sound. */
struct mono_fix {
    struct fix fix;
    double kinds[SOURCE_KINDS]; /* probabilities */
    double power_share;
    float coordinates[MAP_COORDINATES];
};

struct one_microphone;

/* Borrows the model. If whole, it gives no fixes until it is finished, and the sound may be of any length. */
struct one_microphone *one_microphone_create(const struct model *model, bool whole, struct error *err);
void one_microphone_destroy(struct one_microphone *listener);

/* Forgets all sound. This comes first. Beside an array, only the cues that can sharpen its answers listen. Returns
 * whether any cue does. */
bool one_microphone_restart(struct one_microphone *listener, double bandwidth_hz, bool beside_array);

void one_microphone_hear(struct one_microphone *listener, const float *samples, size_t frames);

/* After each step, or at the end of a whole sound. Returns how many fixes there are. is_faint says that the sound is
 * too quiet to be worth a costly search. */
size_t one_microphone_ask(struct one_microphone *listener, bool is_faint, struct mono_fix fixes[CUE_MOST_SOURCES]);

/* At the end of a whole sound: whether a cue finds a source of its own at another's azimuth. */
bool one_microphone_confirm(struct one_microphone *listener, double azimuth_deg, double sigma_deg,
                            struct mono_fix *fix);

/* Of the first cue's last best match, believed or not; NaN if it had none. */
double one_microphone_fit(const struct one_microphone *listener);

/* NULL, or a sentence about why sound is not being located. */
const char *one_microphone_complaint(const struct one_microphone *listener);

#endif
