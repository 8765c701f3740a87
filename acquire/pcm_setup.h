/* Opening an ALSA device and agreeing with it on a format, for acquire/pcm.c. */
#ifndef ACQUIRE_PCM_SETUP_H
#define ACQUIRE_PCM_SETUP_H

#include "acquire/pcm.h"
#include "acquire/pcm_format.h"

/* The device is non-blocking and prepared. On failure *handle may still be set, and is the caller's to close. */
bool pcm_setup(const struct pcm_config *config, snd_pcm_t **handle, snd_pcm_format_t *format, struct pcm_info *info,
               struct error *err);

#endif
