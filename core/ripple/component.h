/* Which part of a sound a source was heard in, and how much of the sound it makes. Nothing here allocates. */
#ifndef CORE_RIPPLE_COMPONENT_H
#define CORE_RIPPLE_COMPONENT_H

#include "core/ripple/observation.h"

/* Whether a source at a class is in the sound's steady floor, from one sound under both emphases. */
bool component_is_steady(const struct spectrum_sum *sum, const struct observation *loud,
                         const struct observation *quiet, size_t class_index);

/* The share of the sound's power that comes from a class. The sound is observed under the emphasis given, which must be
 * the quiet one for a steady source among others that change. */
double component_share(const struct spectrum_sum *sum, enum emphasis emphasis, const struct observation *observation,
                       size_t class_index);

#endif
