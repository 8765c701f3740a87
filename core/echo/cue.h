/* The echo cue: one microphone places a source anywhere in the calibrated room, by the delays of the walls' echoes.
 * Its part of a model is a struct echo_room. docs/method/echo.md explains the method. */
#ifndef CORE_ECHO_CUE_H
#define CORE_ECHO_CUE_H

#include "core/cue.h"

extern const struct cue_kind echo_cue;

#endif
