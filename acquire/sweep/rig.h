/* The microphone, the loudspeaker and the turntable together. The rig's recorder makes one take: it plays the probe,
 * records it, cuts out its steady part and checks it. */
#ifndef ACQUIRE_SWEEP_RIG_H
#define ACQUIRE_SWEEP_RIG_H

#include "acquire/attendant.h"
#include "acquire/session.h"
#include "acquire/sweep/channel_survey.h"
#include "acquire/sweep/probe.h"
#include "acquire/turntable/turntable.h"
#include "core/random.h"
#include "core/sound.h"
#include "sound/pcm.h"

struct recorder_config {
    double seconds;    /* of a take; at least 0.2 */
    double settle_s;   /* of silence before the probe. The background is measured in the last 0.2 s of at least 0.25. */
    double level_dbfs; /* of the probe, RMS */
    double least_snr_db;
    uint64_t channels; /* to keep, as a mask; 0 for those that hear the first take and are no copies */
    const struct attendant *attendant;
};

enum take_verdict {
    TAKE_GOOD,
    TAKE_FLAWED, /* another try may do */
    TAKE_FAILED, /* a device is lost, or a halt was called */
};

struct recording {
    struct sound sound; /* as the microphone gave it; the recorder's, and valid until its next call */
    struct channel_layout layout;
    struct channel_survey survey;
    struct gauge_ripple ripple;                    /* this and the next line are of the survey's reference channel */
    double level_dbfs, background_dbfs, latency_s; /* NaN where a flaw kept them from being measured */
};

struct recorder;

/* Opens a device as the recorder needs it. channels is as in the config. */
struct pcm *recorder_open_device(const char *name, enum pcm_direction direction, uint64_t channels, struct error *err);

/* Borrows the devices. */
struct recorder *recorder_create(const struct recorder_config *config, struct pcm *mic, struct pcm *speaker,
                                 struct error *err);

/* Has all takes hold the channels that a sweep's earlier ones do. Fails if the microphone cannot give those. */
bool recorder_keep_to(struct recorder *recorder, struct channel_layout layout, struct error *err);

/* The loudspeaker is silent when this returns. Unless the take is good, err says what was wrong and what to do. */
enum take_verdict recorder_take(struct recorder *recorder, struct random *random, struct recording *recording,
                                struct error *err);

/* The ripple of a stored take, to compare with a recording's. */
bool recorder_ripple_of(struct recorder *recorder, struct sound sound, struct gauge_ripple *ripple, struct error *err);

void recorder_destroy(struct recorder *recorder);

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
