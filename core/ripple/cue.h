/* The ripple cue: the room's fine spectrum, which tells places on the calibrated circle apart. */
#ifndef CORE_RIPPLE_CUE_H
#define CORE_RIPPLE_CUE_H

#include "core/cue.h"

extern const struct cue_kind ripple_cue;

#endif
