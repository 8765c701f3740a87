/* One take: plays the probe, records it, cuts out its steady part and checks it. */
#ifndef ACQUIRE_SWEEP_RECORDER_H
#define ACQUIRE_SWEEP_RECORDER_H

#include "acquire/attendant.h"
#include "acquire/sweep/channel_survey.h"
#include "acquire/sweep/probe.h"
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

#endif
