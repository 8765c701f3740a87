/* Locating a sound file or a pipe, whole or as a track, in constant memory. */
#ifndef LOCATE_RECORDING_H
#define LOCATE_RECORDING_H

#include "core/model/model.h"
#include "core/sound.h"
#include "locate/estimate.h"

struct recordings;

/* Borrows the model. channels is a mask of those to use in each file, or 0 for the calibration's own. */
struct recordings *recordings_create(const struct model *model, uint64_t channels, struct frame frame,
                                     struct error *err);
void recordings_destroy(struct recordings *recordings);

/* One estimate for all of a file; "-" is standard input. */
bool recordings_locate(struct recordings *recordings, const char *path, struct estimate *estimate, struct error *err);

/* The same for a sound in memory. Messages call it by the name. */
bool recordings_locate_sound(struct recordings *recordings, const char *name, struct sound sound,
                             struct estimate *estimate, struct error *err);

/* Returning false, with err filled, ends the track. */
typedef bool track_visitor(void *context, double time_s, const struct estimate *estimate, struct error *err);

/* The tracker's estimate after each every_s seconds of a file. */
bool recordings_track(struct recordings *recordings, const char *path, double every_s, track_visitor *visit,
                      void *context, struct error *err);

#endif
