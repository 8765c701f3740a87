/* Floats from or to an ALSA device, in whatever format, rate and channel count the device has.
 * Use an object from one thread at a time. Reading and writing do not allocate. */
#ifndef SOUND_PCM_H
#define SOUND_PCM_H

#include "core/array/presets.h"
#include "core/error.h"
#include "core/sample_format.h"
#include "sound/channel.h"

#include <time.h>

/* Automatic gain control would change the level within a take. Worst last. */
enum gain_control { GAIN_CONTROL_NONE, GAIN_CONTROL_OFF, GAIN_CONTROL_SWITCHED_OFF, GAIN_CONTROL_STUCK_ON };

struct mixer_state {
    enum gain_control gain_control;
    char settings[400]; /* such as "Mic 12 of 16, Auto Gain Control off" */
};

struct pcm;

enum pcm_direction { PCM_CAPTURE, PCM_PLAYBACK };

struct pcm_config {
    const char *name; /* as ALSA knows it, such as hw:CARD=Mic */
    enum pcm_direction direction;
    int rate_hz;     /* the device runs at its lowest rate from this one up, or else at its highest */
    int channel;     /* to capture, or CHANNEL_LIVE; playback goes to all channels */
    double buffer_s; /* 0 for 0.5 s. Playback starts once half of it is filled, and is late by up to all of it. */
    bool several;    /* captures interleaved frames in place of one channel, and only from a true microphone */
    uint64_t chosen; /* the channels of those frames, as a mask; 0 for all that the device has */
};

/* What the device granted. */
struct pcm_info {
    char card[80];   /* the same on every port and after every boot; the device's name if it has no card */
    char usb_id[10]; /* such as "2886:0018", or empty */
    const struct array_preset *board; /* NULL unless it is one that pinna knows, with whatever firmware */
    const char *server; /* "PulseAudio" or "PipeWire" if a microphone is reached through one, or else NULL */
    int server_source;  /* its number there; -1 if that cannot be told */
    bool remixed;       /* the server gives other channels than the microphone's own, or those in another order */
    enum sample_format encoding;
    const char *format; /* ALSA's name for that */
    int rate_hz;
    int channels;                 /* in each frame that is read or written */
    struct channel_layout layout; /* which of the device's they are; for CHANNEL_LIVE, the first */
    size_t run_on_frames;         /* the size of the buffer if capture runs on when that is full, and otherwise 0 */
    size_t restarts;              /* since it was opened */
    struct mixer_state mixer;     /* of a capture device */
};

enum pcm_result {
    PCM_OK,
    PCM_GAP,  /* sound was lost, in an overrun, an underrun or a suspend; the next call starts afresh */
    PCM_LOST, /* the device is gone, or has been stuck for two seconds: close it */
};

/* Fails at once if the device is absent or busy. Switches a capture device's automatic gain control off. */
struct pcm *pcm_open(const struct pcm_config *config, struct error *err);

const struct pcm_info *pcm_info(const struct pcm *pcm);

/* Whether the channels are the capsules' own and in their order, as an array that was not calibrated needs them. It is
 * not so behind a sound server that remixes them, or with a known board's other firmware. The message has the cure. */
bool pcm_check_raw(const struct pcm_info *info, struct error *err);

/* Both start the stream if need be, and wait until all frames have passed. They fill err unless the result is PCM_OK;
 * nothing of such a block is to be used. Full scale is 1; playback clips there. */
enum pcm_result pcm_read(struct pcm *pcm, float *samples, size_t frames, struct error *err);
enum pcm_result pcm_write(struct pcm *pcm, const float *samples, size_t frames, struct error *err);

/* When its microphone goes, a sound server records something else without notice. pcm_read learns of that within a few
 * seconds. This asks now, for sound that is to be stored, and so allocates and may take seconds. */
bool pcm_confirm_source(const struct pcm *pcm, struct error *err);

/* How many frames can be read or written without waiting. After a fault it is 1, so that the next call reports it. */
size_t pcm_ready_frames(struct pcm *pcm);

/* When the sound that was read last reached the microphone, by CLOCK_REALTIME. */
struct timespec pcm_capture_time(struct pcm *pcm);

/* Discards what is buffered, and what comes until the next transfer. A loudspeaker stops at once. An array runs on, as
 * it does after an overrun, since some rotate their channels whenever capture starts. */
void pcm_stop(struct pcm *pcm);

/* For a board that may rotate its channels, and has slots without a capsule to show it. Judges the sound that was read
 * since the last call, and undoes its rotation from now on. Returns whether that sound was in order. */
bool pcm_undo_rotation(struct pcm *pcm);

/* Also stops at once. */
void pcm_close(struct pcm *pcm);

struct device {
    const char *name; /* by the card's name, which a reboot does not change as it may its number */
    const char *description;
    enum pcm_direction direction;
    const char *offer;                /* such as "S16_LE S24_3LE, 48000 Hz, 2 channels", or why that is not known */
    int channels;                     /* the most that it offers; 0 if that is not known */
    const struct array_preset *board; /* of a microphone, as in struct pcm_info */
};

/* Visits each device once per direction that it has. Changes nothing. The device is borrowed. */
void devices_visit(void (*visit)(void *context, const struct device *device), void *context);

/* Gives the name of the first microphone that is a known board, also if it is busy. False if none is plugged in. */
enum { DEVICE_NAME_BYTES = 128 };
bool devices_find_board(char name[DEVICE_NAME_BYTES]);

#endif
