/* Whether the microphone has been moved since the sweep.
 *
 * Moved straight towards one wall, it keeps the echoes of all the walls alongside, and a wrong place may match those
 * and one more. The same place, or its mirror image, then matches better still once the move is allowed for. */
#ifndef CORE_ECHO_MOVED_H
#define CORE_ECHO_MOVED_H

#include "core/echo/odds.h"

/* The log odds that the microphone has moved by 4 to 60 cm across an upright wall, against its being where it was,
 * for a source that seems to be at spot. */
float moved_log_odds(const struct odds *odds, const struct echo_room *room, const struct echo_spot *spot);

#endif
