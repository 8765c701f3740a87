/* The microphone, the loudspeaker and the turntable together. To make a take, the rig plays the probe, records it, cuts
 * out its steady part and checks it. */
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

struct rig_config {
    const char *mic, *speaker;
    uint64_t channels; /* to keep, as a mask; 0 for those that hear the first take and are no copies */
    double seconds;    /* of a take; at least 0.2 */
    double settle_s;   /* of silence before the probe; at least 0.25. The background is measured in the last 0.2 s */
    double level_dbfs; /* of the probe, RMS */
    double least_snr_db;
    double arm_m;   /* 0 if not known */
    bool trust_arm; /* a resumed sweep takes the table to be at the start, and the room to be unchanged */
    struct turntable_config turntable;
};

enum take_verdict {
    TAKE_GOOD,
    TAKE_FLAWED, /* another try may do */
    TAKE_FAILED, /* a device is lost, or a halt was called */
};

struct recording {
    struct sound sound; /* as the microphone gave it */
    struct channel_layout layout;
    struct channel_survey survey;
    double level_dbfs, background_dbfs, latency_s; /* on the reference channel; NaN where a flaw kept them unmeasured */
};

/* Start with the first two members set. */
struct rig {
    struct rig_config config;
    const struct attendant *attendant;
    struct pcm *mic, *speaker;
    struct turntable table;
    struct probe *probe;
    struct random random;       /* of the probes */
    struct recording recording; /* the last */

    size_t probe_frames;   /* at PROBE_RATE_HZ */
    struct sound played;   /* the probe at the loudspeaker's rate */
    size_t queued;         /* all the frames that the loudspeaker has been given */
    struct sound heard;    /* from a quarter of a second before the probe is due */
    struct sound analysed; /* the same at PROBE_RATE_HZ */
    float *reference;      /* one channel of that */
    uint64_t kept;         /* of heard's channels; 0 until the first good take has settled it */
    bool single;           /* it is to settle on the first that hears */
    bool on_board_clock;   /* the probe is played as fast as a board's own clock is said to run */
    bool has_taken;
    uint64_t deaf; /* the channels that are known to have missed a probe */
};

/* Close the rig even after a failure. */
bool rig_open(struct rig *rig, struct error *err);

/* The same in steps, without the table: open both devices, and then prepare the rig. channels is as in the config. */
struct pcm *rig_open_device(const char *name, enum pcm_direction direction, uint64_t channels, struct error *err);
bool rig_prepare(struct rig *rig, struct error *err);

/* Readies it to add to a sweep that has begun. Fails if the microphone cannot give that sweep's channels. */
bool rig_join(struct rig *rig, const struct session *session, struct error *err);

/* Records once. The loudspeaker is silent afterwards. Unless the take is good, err says what was wrong and what to do.
 */
enum take_verdict rig_try_take(struct rig *rig, struct error *err);

/* Records where the table stands, trying again after a flaw. A take is good only if the table has kept its place. */
enum take_verdict rig_take(struct rig *rig, struct error *err);

/* Adds the last recording, which was good, to the sweep with the take's labels. */
bool rig_store(const struct rig *rig, struct session *session, struct take take, struct error *err);

void rig_close(struct rig *rig);

#endif
