/* What the public calls share. */
#ifndef LIBRARY_CHECKS_H
#define LIBRARY_CHECKS_H

#include "core/error.h"
#include "library/pinna.h"

#define SOUND_NAME "the sound"

/* Gives the cause to a caller who wants it, and returns false. */
bool fail_publicly(pinna_error *err, const struct error *cause);

/* The messages call the sound by the name. */
bool check_format(const char *name, int rate_hz, int channels, struct error *err);
bool check_samples(const char *name, const float *samples, size_t count, float loudest, struct error *err);

/* The host may plan transforms of its own, in other threads. */
void guard_planner(void);

#endif
