/* The microphone, the loudspeaker and the turntable together. */
#ifndef ACQUIRE_SWEEP_RIG_H
#define ACQUIRE_SWEEP_RIG_H

#include "acquire/session.h"
#include "acquire/sweep/recorder.h"
#include "acquire/turntable/turntable.h"

struct rig_config {
    const char *mic, *speaker;
    double arm_m;   /* 0 if not known */
    bool trust_arm; /* a resumed sweep takes the table to be at the start, and the room to be unchanged */
    struct recorder_config recorder;
    struct turntable_config turntable;
};

struct rig {
    struct rig_config config;
    const struct attendant *attendant;
    struct pcm *mic, *speaker;
    struct recorder *recorder;
    struct turntable *table;
    struct random random; /* of the probes */
    bool has_taken;
    uint64_t deaf; /* the channels that are known to have missed a probe */
};

/* Close the rig even after a failure. */
bool rig_open(struct rig *rig, const struct rig_config *config, struct error *err);

/* Readies it to add to a sweep that has begun. */
bool rig_join(struct rig *rig, const struct session *session, struct error *err);

/* Records where the table stands, trying again after a flaw. A take is good only if the table has kept its place. */
enum take_verdict rig_take(struct rig *rig, struct recording *recording, struct error *err);

/* Adds a good recording to the sweep, with the take's labels. */
bool rig_store(const struct rig *rig, struct session *session, struct take take, const struct recording *recording,
               struct error *err);

void rig_close(struct rig *rig);

#endif
