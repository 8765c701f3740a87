/* From a measured response to the recording that white noise would have given at its place. */
#ifndef ACQUIRE_RENDERER_H
#define ACQUIRE_RENDERER_H

#include "core/error.h"
#include "core/sound.h"

enum { RENDERER_SECONDS = 4 };

struct renderer *renderer_create(struct error *err);
void renderer_destroy(struct renderer *renderer);

/* Gives RENDERER_SECONDS of steady sound in 16 bits, which lasts until the next call. All channels hear the same noise
 * and get one gain. The noise is seeded by the response, so equal responses give equal sounds. delay_frames has a
 * further delay for each channel, or is NULL. Fails if the response is silent; the caller names it. */
bool renderer_run(struct renderer *renderer, struct sound response, const float *delay_frames, struct sound *rendered,
                  struct error *err);

#endif
