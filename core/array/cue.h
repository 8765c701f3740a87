/* The array cue: the azimuth from how a device's channels differ. docs/array.md explains it. */
#ifndef CORE_ARRAY_CUE_H
#define CORE_ARRAY_CUE_H

#include "core/cue.h"

extern const struct cue_kind array_cue;

#endif
