/* What a moved microphone leaves beside a match.
 *
 * When it moves across the line to a source, the echoes that have met the side walls an even number of times are those
 * of a place to one side of the source, and the others those of a place as far to the other side. The stronger match
 * looks like any source under noise, but for its faint twin. */
#ifndef CORE_RIPPLE_TWIN_H
#define CORE_RIPPLE_TWIN_H

#include "core/ripple/observation.h"

/* Looks for the twin of a class in the rest of a sound, from which that class has been removed. Returns false if there
 * is none. */
bool twin_find(const struct observation *sound, const struct observation *rest, size_t class_index, size_t *twin);

#endif
