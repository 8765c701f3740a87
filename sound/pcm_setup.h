/* Opening an ALSA device and agreeing with it on a format. For sound/ only. */
#ifndef SOUND_PCM_SETUP_H
#define SOUND_PCM_SETUP_H

#include "sound/pcm.h"
#include "sound/pcm_format.h"

/* Keeps ALSA from printing its own account of each failure; ours go through struct error. */
void pcm_setup_silence(void);

/* Opens the device, non-blocking, and no more. The message does not name it. */
bool pcm_setup_open(const char *name, enum pcm_direction direction, snd_pcm_t **handle, struct error *err);

/* The device is non-blocking and prepared. On failure *handle may still be set, and is the caller's to close. */
bool pcm_setup(const struct pcm_config *config, snd_pcm_t **handle, snd_pcm_format_t *format, struct pcm_info *info,
               struct error *err);

#endif
